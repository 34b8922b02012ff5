"""From scores to valid outputs."""
