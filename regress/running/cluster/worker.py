"""One replica of a job's models, inside a Ray actor."""

import pickle
import platform
import shutil
import tempfile
import threading
import traceback
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from regress.errors import RegressError, writing
from regress.running.cluster.messages import Raised
from regress.running.cluster.shipment import CODE, Shipment
from regress.running.environment import environment_here
from regress.running.workers import Work

_PREFIX = "regress-worker-"


class Worker:
    def __init__(self) -> None:
        _remove_abandoned_folders()
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._in_use = _lock_of(self._folder).acquire()  # until this process ends
        (self._folder / CODE).mkdir()
        self._names = {f"{self._folder / CODE}/": ""}  # what the user calls each path here
        tempfile.tempdir = str(self._folder)  # a patch unpacks its models there
        # As in a local run, a model loads and computes on one thread, and one batch at a time is prepared beside it.
        self._computing, self._preparing = ThreadPoolExecutor(1), threading.Lock()

    def serve(self, request: bytes, chunks: Mapping[str, Iterable[bytes]]) -> bytes:
        """Store the files, then call the method that the request names."""
        try:
            for name, parts in chunks.items():
                with writing(path := self._folder / name):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        file.writelines(parts)
            method, *arguments = pickle.loads(request)
            return pickle.dumps(getattr(self, method)(*arguments))
        except RegressError as error:
            return pickle.dumps(Raised(self._with_users_names(str(error))))
        except (Exception, SystemExit):
            return pickle.dumps(Raised(f"A worker on {platform.node()} failed.\n{traceback.format_exc()}"))

    def greet(self, device: str) -> dict[str, Any]:
        """In plain types, which any version can read."""
        return dict(msgspec.to_builtins(environment_here(device)))

    def receive(self, shipment: Shipment, device: str) -> None:
        self._names |= {str(self._folder / source): name for name, source, _ in shipment.models}
        self._held = shipment.lay_out(self._folder, device)

    def load(self) -> None:
        self._computing.submit(lambda: self._held.models).result()

    def work(self, work: Work[Any], item: Any, prepare: Work[Any] | None) -> Any:
        if prepare:
            with self._preparing:
                item = prepare(self._held, item)
        return self._computing.submit(work, self._held, item).result()

    def tidy(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _with_users_names(self, message: str) -> str:
        for path, name in self._names.items():
            message = message.replace(path, name)
        return message


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "in-use.lock", thread_local=False)


def _remove_abandoned_folders() -> None:
    """A worker that is killed leaves its copy of the models. It makes the code's folder only once it has the lock."""
    for code in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{CODE}"):
        with suppress(OSError), _lock_of(code.parent).acquire(blocking=False):
            shutil.rmtree(code.parent)
