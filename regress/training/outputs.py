"""Where a checkpoint goes."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from regress.errors import InputError


def check_output(output: Path, sources: Iterable[Path], what: str) -> None:
    """Find out now, not after the work, that its result cannot be kept. `what` is a word for the sources."""
    try:
        if output.is_dir():
            raise InputError(output, "this is a folder.", "Give -o the name of a file, such as model.pt.")
        if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
            raise InputError(output, f"the checkpoint would overwrite this {what}.", "Give -o another name.")
        output.parent.mkdir(parents=True, exist_ok=True)
        # A longer name than the output's, as the partial files will have.
        tempfile.NamedTemporaryFile(dir=output.parent, prefix=f".{output.name}.resume.", suffix=".partial").close()
    except OSError as error:
        raise InputError(output, f"cannot be written ({error.strerror}).", "Give -o a path you can write to.") from None
