"""A model as a file."""

from pathlib import Path

from regress.models.checkpoint import write_checkpoint


def saved(model, name: str | Path, **training) -> Path:
    with Path(name).open("wb") as file:
        write_checkpoint(file, model.arch, model, training)
    return Path(name)
