"""A model as a file."""

from pathlib import Path

from regress.models.checkpoint import write_checkpoint


def saved(model, name: str | Path, **training) -> Path:
    write_checkpoint(Path(name), model, training)
    return Path(name)
