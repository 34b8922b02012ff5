"""From a source to its predictions."""
