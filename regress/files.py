"""Reading, hashing and writing files."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from regress.errors import InputError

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
    format: int


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        problem = f"this file has format {found}, and this version of regress reads up to format {known}."
        raise InputError(path, problem, "Upgrade regress.")


def read_versioned(path: Path, kind: type[Stored], known_format: int, remedy: str) -> Stored:
    """A JSON file that regress wrote."""
    text = read_text(path)
    try:
        check_format(path, msgspec.json.decode(text, type=_Versioned).format, known_format)
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(path, f"the file is damaged or of another kind ({error}).", remedy) from None


def hash_bytes(content: bytes | memoryview) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def hash_file(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Check the folder's permissions and free space."
        raise InputError(path, f"cannot be written ({error.strerror}).", remedy) from None


def write_text(path: Path, text: str) -> None:
    with atomic_writer(path) as file:
        file.write(text.encode())
