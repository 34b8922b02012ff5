"""`regress demo`: a synthetic treebank, the recipe for two small parsers, and the story told with them."""
