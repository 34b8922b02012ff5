"""One process at a time writes to a path. The system frees the lock of a process that is killed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from regress.errors import InputError, writing

_QUIET_SECONDS = 0.5


@contextmanager
def locked(path: Path, *, wait: bool = True, inside: bool = False) -> Iterator[None]:
    """The lock is a hidden file beside `path`, or `inside` that folder. A thread may take it again."""
    file = (path / ".regress.lock" if inside else path.parent / f".{path.name}.lock").absolute()
    lock = FileLock(file, is_singleton=True)
    with writing(path):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=_QUIET_SECONDS if wait else 0)
        except Timeout:
            if not wait:
                remedy = "Wait until it ends, or choose another name."
                raise InputError(path, "another run of regress is making this file.", remedy) from None
            print(f"Waiting for another run of regress, which is writing to {path}.", file=sys.stderr)
            lock.acquire()
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                file.unlink()  # while it is still held, so that whoever waits for it sees that it is gone
        lock.release()
