"""What `regress demo` runs on: a synthetic treebank, and the recipe for two small parsers."""
