# An example: release a model only if it passes the gate on a GPU. Copy it to .github/workflows/ after `regress init`.
name: Release

on:
  push:
    tags: ["model-*"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: [self-hosted, linux, gpu]
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: ./.github/actions/regress
        with:
          old: models/production.pt
          new: models/candidate.pt
          device: cuda
          install: ${{ vars.REGRESS_INSTALL }}

  release:
    needs: gate
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: regress-report
          path: regress-report
      - name: Check that these bytes passed
        env:
          INSTALL: ${{ vars.REGRESS_INSTALL }}
        run: |
          python -m pip install --quiet -- "$INSTALL"
          regress verify regress-report/result.json models/candidate.pt --suite suite --checks checks.yaml
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" models/candidate.pt --notes-file regress-report/summary.md
