"""The parsers that `regress train` builds, and their ensembles."""
