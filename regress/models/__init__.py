"""Model families, their checkpoints and their loaders."""
