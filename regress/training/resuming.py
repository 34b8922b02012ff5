"""The state of a training after its last whole epoch, kept beside the output until the checkpoint is written."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from regress.errors import InputError
from regress.locks import locked
from regress.models.torch_files import read_torch_file, write_torch_file


class ResumeFile:
    def __init__(self, output: Path, run: str) -> None:
        """`run` is a hash of all that decides the result, so that no other training's state is taken for this one's."""
        self.path = output.with_name(f"{output.name}.resume")
        self.run = run
        with self.reserved():
            self.saved = self._load()

    def _load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        remedy = "Run that command again to finish it, or delete this file to start afresh."
        try:
            saved = read_torch_file(self.path)
        except InputError:
            raise InputError(self.path, "this training state is damaged.", "Delete it to start afresh.") from None
        if not isinstance(saved, dict) or saved.get("run") != self.run:
            raise InputError(self.path, "this is an unfinished training with other data or options.", remedy)
        print(f"Resuming from {self.path}, after epoch {len(saved['epochs'])}.", file=sys.stderr)
        return saved

    def reserved(self) -> AbstractContextManager[None]:
        """A second training of the same output would overwrite this one's state, and then its checkpoint."""
        return locked(self.path, wait=False)

    def save(self, state: dict[str, Any]) -> None:
        write_torch_file(self.path, {"run": self.run, **state})

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
