"""What the pool and the relay say to each other. A request and its reply cross Ray as plain bytes."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

Resources = dict[str, float]  # by Ray's names: CPU, GPU, memory, accelerator_type:A100


class Start(NamedTuple):
    worker: int
    resources: Resources


class Call(NamedTuple):
    worker: int
    ticket: int
    request: bytes
    files: dict[str, Path]  # to be stored on the worker first


class Nodes(NamedTuple):
    """Those that are alive. It is sent every second, so silence means that the cluster is gone."""

    resources: list[Resources]


class Reply(NamedTuple):
    worker: int
    ticket: int
    content: bytes  # a result or a `Raised`, pickled


class Lost(NamedTuple):
    worker: int
    cause: str
    crashed: bool  # it died on a node that lives on, so the job itself may be to blame


class Broken(NamedTuple):
    cause: str


class Raised(NamedTuple):
    message: str
    of_cluster: bool = False


def write_message(pipe: IO[bytes], message: object) -> None:
    """If the other end has gone, whoever reads from it finds out."""
    with suppress(OSError):
        pickle.dump(message, pipe)
        pipe.flush()


def read_messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
