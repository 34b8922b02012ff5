"""Reading, hashing and writing files."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from regress.errors import InputError, writing
from regress.locks import locked

Stored = TypeVar("Stored")


def shipped(in_wheel: str, in_checkout: str) -> Path:
    """A folder that the wheel has inside the package, and a checkout has beside it."""
    package = Path(__file__).parent
    return package / in_wheel if (package / in_wheel).is_dir() else package.parent / in_checkout


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into a message for the user."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(path, "there is no such file.", "Check the path and the working folder.") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}).", "Check the path and its permissions.") from None
    except UnicodeDecodeError:
        with path.open("rb") as file:
            line = next(
                (number for number, raw in enumerate(file, 1) if raw.decode(errors="ignore").encode() != raw), 0
            )
        raise InputError(path, "this is not UTF-8 text.", "Save the file as UTF-8.", line) from None


def read_text(path: Path) -> str:
    """The file's text without a byte-order mark, every kind of line end turned into a line feed."""
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


class _Versioned(msgspec.Struct):
    format: object


def check_format(path: Path, found: object, known: int) -> None:
    if type(found) is not int or found < 1:
        raise InputError(path, "its format version is damaged.", "Restore the file from a copy.")
    if found > known:
        problem = f"this file has format {found}, and this version of regress reads up to format {known}."
        raise InputError(path, problem, "Upgrade regress.")


def read_versioned(path: Path, kind: type[Stored], known_format: int, remedy: str) -> Stored:
    """A JSON file that regress wrote."""
    text = read_text(path)
    try:
        check_format(path, msgspec.json.decode(text, type=_Versioned).format, known_format)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(path, f"the file is damaged or of another kind ({error}).", remedy) from None


def hash_bytes(content: bytes | memoryview) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def hash_file(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Nothing is at `path` before or after, so what a killed run left there goes too. The caller holds a lock."""

    def remove() -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)

    remove()
    try:
        yield path
    finally:
        remove()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path at which to make a file or a folder. That then appears at `path` whole, or not at all."""
    with writing(path), locked(path), scratch(path.parent / f".{path.name}.partial") as draft:
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("rb+") as written:
                os.fsync(written)  # or a machine that loses power may keep the name, and not the content
        draft.replace(path)


def refuse_unless_file(path: Path) -> None:
    """A draft would take the very place of a device or a pipe, such as /dev/null, and not be written into it."""
    with writing(path):
        if path.parent == Path("/dev") or (path.exists() and not path.is_file()):
            problem = f"this is a {'folder' if path.is_dir() else 'device or a pipe'}."
            raise InputError(path, problem, "Give the name of a file.")


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all. No other writer of it runs meanwhile."""
    refuse_unless_file(path)
    with replacing(path) as draft, draft.open("xb") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with atomic_writer(path) as file:
        file.write(text.encode())
