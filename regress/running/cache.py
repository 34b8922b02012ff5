"""Predictions kept on disk, under a key made from content and never from a name.

Every file starts with the hash of the rest, so one that is damaged or half written reads as a missing one, and runs can
share the folder without locks.
"""

import hashlib
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from platformdirs import user_cache_path

from regress import files

Value = TypeVar("Value")

_OUR_FILE = re.compile(r"[0-9a-f]{64}\.[\w-]+")  # only these are ever deleted, wherever REGRESS_CACHE_DIR points


def cache_folder() -> Path:
    return Path(os.environ.get("REGRESS_CACHE_DIR") or user_cache_path("regress")).expanduser() / "predictions"


def cache_files() -> list[Path]:
    return sorted(file for file in cache_folder().glob("*") if _OUR_FILE.fullmatch(file.name))


def make_key(*parts: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


class Entry:
    """Named values for one model on one suite. With no key, nothing is ever stored or found."""

    def __init__(self, key: str | None) -> None:
        self.key = key
        self._writable = key is not None

    def read(self, name: str, kind: type[Value]) -> Value | None:
        if self.key is None:
            return None
        try:
            checksum, _, content = self._path(name).read_bytes().partition(b"\n")
        except OSError:
            return None
        return msgspec.msgpack.decode(content, type=kind) if checksum == self._checksum(name, content) else None

    def write(self, name: str, value: object) -> None:
        if not self._writable:
            return
        content = msgspec.msgpack.encode(value)
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._path(name).write_bytes(self._checksum(name, content) + b"\n" + content)
        except OSError as error:  # the verdict does not depend on the cache, so the run goes on
            print(f"These predictions will not be cached in {cache_folder()} ({error.strerror}).", file=sys.stderr)
            self.remove(name)
            self._writable = False

    def remove(self, pattern: str) -> None:
        if self._writable:
            for file in cache_folder().glob(f"{self.key}.{pattern}"):
                with suppress(OSError):
                    file.unlink()

    def _path(self, name: str) -> Path:
        return cache_folder() / f"{self.key}.{name}"

    def _checksum(self, name: str, content: bytes) -> bytes:
        """It covers the file's name too, so that one entry copied over another counts as damage."""
        return files.hash_bytes(f"{self.key}.{name}".encode() + content).encode()
