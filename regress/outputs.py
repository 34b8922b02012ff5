"""Find out before the work, not after it, that its result cannot be kept."""

import errno
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from regress.errors import InputError, writing
from regress.files import refuse_unless_file


def check_output(output: Path, sources: Iterable[Path], what: str) -> None:
    """`what` is a word for the sources."""
    refuse_unless_file(output)
    with writing(output):
        if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
            raise InputError(output, f"the output would overwrite this {what}.", "Give -o another name.")
        try_writing(output.parent)
        with suppress(FileNotFoundError):  # the longest name that is made from it may be too long
            (output.parent / f".{output.name}.resume.partial").lstat()


def require_room(output: Path, size: int) -> None:
    with writing(output):
        if (free := shutil.disk_usage(output.parent).free) < size:
            raise OSError(errno.ENOSPC, f"No space left: it takes {size / 1e6:,.2f} MB, and {free / 1e6:,.2f} are free")


def try_writing(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"\0")  # a full disk still has room for an empty file
