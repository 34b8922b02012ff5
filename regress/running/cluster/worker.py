"""One replica of a job's models, inside a Ray actor."""

import pickle
import platform
import shutil
import sys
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

from regress.errors import ClusterError, RegressError, writing
from regress.running.cluster.factories import hash_packages
from regress.running.cluster.guard import Guard
from regress.running.cluster.messages import Raised
from regress.running.cluster.shipment import Shipment
from regress.running.environment import environment_here
from regress.running.workers import Work

_PREFIX, _FILES = "regress-worker-", "files"


class Worker:
    def __init__(self) -> None:
        _remove_abandoned_folders()
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._in_use = _lock_of(self._folder).acquire()  # until this process ends
        self._root = self._working_folder = self._folder / _FILES
        self._root.mkdir()
        tempfile.tempdir = str(self._folder)  # a patch unpacks its models there
        # As in a local run, a model loads and computes on one thread, and one batch at a time is prepared beside it.
        self._computing, self._preparing = ThreadPoolExecutor(1), threading.Lock()
        self._storing, self._is_leaving = threading.Lock(), False
        self._guard: Guard | None = None

    def serve(self, request: bytes, chunks: Mapping[str, Iterable[bytes]]) -> bytes:
        """Store the files, then call the method that the request names."""
        try:
            try:
                self._store(chunks)
                method, *arguments = pickle.loads(request)
                return pickle.dumps(getattr(self, method)(*arguments))
            finally:
                if self._guard:
                    self._guard.check()  # it explains a failure too
        except (Exception, SystemExit) as error:
            message = str(error) if isinstance(error, RegressError) else traceback.format_exc().rstrip()
            message = message.replace(f"{self._working_folder}/", "").replace(str(self._root), "")  # the user's paths
            of_cluster = isinstance(error, ClusterError)
            return pickle.dumps(Raised(f"{message}\nThis was on a Ray worker, on {platform.node()}.", of_cluster))

    def greet(self, device: str) -> dict[str, Any]:
        """In plain types, which any version can read."""
        return dict(msgspec.to_builtins(environment_here(device)))

    def receive(self, shipment: Shipment, device: str) -> None:
        with self._storing:
            if not self._is_leaving:
                self._held = shipment.lay_out(self._root, has_gpu=device == "cuda")
                self._guard = Guard(shipment, self._root)
        self._working_folder = self._root / shipment.working_folder
        self._has_factory, self._modules_before = bool(shipment.packages), set(sys.modules)

    def load(self) -> dict[str, str]:
        """Gives the hash of each package that loading a factory imported."""
        self._computing.submit(lambda: self._held.models).result()
        return hash_packages(set(sys.modules) - self._modules_before, self._root) if self._has_factory else {}

    def work(self, work: Work[Any], item: Any, prepare: Work[Any] | None) -> Any:
        if prepare:
            with self._preparing:
                item = prepare(self._held, item)
        return self._computing.submit(work, self._held, item).result()

    def tidy(self) -> None:
        with self._storing:
            self._is_leaving = True
            shutil.rmtree(self._folder, ignore_errors=True)

    def _store(self, chunks: Mapping[str, Iterable[bytes]]) -> None:
        for name, parts in chunks.items():
            with writing(path := self._root / name):
                with self._storing:  # a worker that came late may still be at this when the job ends
                    if self._is_leaving:
                        return
                    path.parent.mkdir(parents=True, exist_ok=True)
                    file = path.open("wb")
                with file:
                    file.writelines(parts)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "in-use.lock", thread_local=False)


def _remove_abandoned_folders() -> None:
    """A worker that is killed leaves its copy of the models. It makes the files' folder only once it has the lock."""
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_FILES}"):
        with suppress(OSError), _lock_of(root.parent).acquire(blocking=False):
            shutil.rmtree(root.parent)
