name: Model gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    # For a GPU, name your runner here and pass `device: cuda` below.
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      # If the models are not in the repository, fetch them here to the paths in regress.yaml.
      - uses: ./.github/actions/regress
        with:
          install: ${{ vars.REGRESS_INSTALL }}
