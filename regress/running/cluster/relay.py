"""The process that holds the Ray connection: `python -m regress.running.cluster.relay ADDRESS`.

It passes calls from its input to actors, and their replies to its output. It decides nothing.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO, Any

import ray
from ray.exceptions import ActorDiedError, OutOfMemoryError, RayActorError, RayTaskError

from regress.running.cluster.messages import Broken, Call, Lost, Nodes, Reply, Start, read_messages, write_message

CHUNK_BYTES = 16 * 2**20
SECONDS_BETWEEN_BEATS = 1.0
SECONDS_TO_TIDY = 3.0


class RegressWorker:
    """Ray sends this class by value, so it starts even where regress is missing, and the error can say so."""

    worker: Any = None

    def call(self, request: bytes, files: dict[str, list[Any]]) -> tuple[str, bytes]:
        if self.worker is None:
            from regress.running.cluster.worker import Worker

            self.worker = Worker()
        chunks = {name: map(ray.get, references) for name, references in files.items()}
        return ray.get_runtime_context().get_node_id(), self.worker.serve(request, chunks)

    def tidy(self) -> None:
        self.worker.tidy()


class Relay:
    """Each direction has one thread, so neither end of the pipes ever waits for the cluster."""

    def __init__(self, output: IO[bytes]) -> None:
        self.outward, self.inward = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.write_lock, self.output = threading.Lock(), output
        self.actors: dict[int, Any] = {}
        self.node_of: dict[int, str] = {}  # for each worker that has answered
        self.uploaded: dict[Path, list[Any]] = {}

    def say(self, message: object) -> None:
        with self.write_lock:
            write_message(self.output, message)

    def guarded(self, step: Callable[..., None], *arguments: Any) -> None:
        try:
            step(*arguments)
        except Exception as error:  # Ray's, gRPC's and the system's share no class
            self.say(Broken(_cause(error)))

    def connect(self, address: str) -> None:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        self.actor_class: Any = ray.remote(RegressWorker)
        threading.Thread(target=self.guarded, args=[self.beat], daemon=True).start()

    def beat(self) -> None:
        while True:
            self.say(Nodes([node["Resources"] for node in ray.nodes() if node["Alive"]]))
            time.sleep(SECONDS_BETWEEN_BEATS)

    def obey(self, message: Start | Call) -> None:
        if isinstance(message, Start):
            others = dict(message.resources)
            own = {"num_cpus": others.pop("CPU", 0), "num_gpus": others.pop("GPU", 0), "memory": others.pop("memory")}
            # Two calls at once, so that one batch is prepared while another runs, and room for `tidy`.
            self.actors[message.worker] = self.actor_class.options(**own, resources=others, max_concurrency=3).remote()
        elif actor := self.actors.get(message.worker):
            files = {name: self.upload(path) for name, path in message.files.items()}
            pending = actor.call.remote(message.request, files)
            # The callback holds the reference, without which Ray would drop the result.
            pending.future().add_done_callback(partial(self.inward.submit, self.guarded, self.report, message, pending))

    def upload(self, path: Path) -> list[Any]:
        """Once, however many workers fetch it. Ray spills to disk what its store cannot hold."""
        if path not in self.uploaded:
            with path.open("rb") as file:
                self.uploaded[path] = list(map(ray.put, iter(partial(file.read, CHUNK_BYTES), b"")))
        return self.uploaded[path]

    def report(self, call: Call, _: object, finished: Any) -> None:
        try:
            self.node_of[call.worker], content = finished.result()
            self.say(Reply(call.worker, call.ticket, content))
        except (RayActorError, OutOfMemoryError) as error:
            if actor := self.actors.pop(call.worker, None):
                ray.kill(actor)  # one that was only out of reach would keep its GPU
                living = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
                died = isinstance(error, ActorDiedError | OutOfMemoryError) and not getattr(error, "preempted", False)
                self.say(Lost(call.worker, _cause(error), died and self.node_of.get(call.worker) in living))
        except RayTaskError as error:
            if not isinstance(error.cause, ImportError):
                raise
            remedy = "Install this version of regress on every node, in the Python that runs Ray."
            self.say(Broken(f"a worker cannot import regress ({error.cause}).\n{remedy}"))

    def tidy(self) -> None:
        pending = [actor.tidy.remote() for worker, actor in list(self.actors.items()) if worker in self.node_of]
        if pending:
            ray.wait(pending, num_returns=len(pending), timeout=SECONDS_TO_TIDY)
            ray.shutdown()


def _cause(error: BaseException) -> str:
    """Without the indented lines, in which Ray lists ids and frames."""
    lines = [line for line in str(error).split("\n") if line and not line[0].isspace()]
    return " ".join(lines)[:600] or type(error).__name__


def main(address: str) -> None:
    relay = Relay(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # whatever Ray prints goes to the log
    relay.outward.submit(relay.guarded, relay.connect, address)
    for message in read_messages(sys.stdin.buffer):
        relay.outward.submit(relay.guarded, relay.obey, message)
    # The cluster may be gone, and a thread stuck on it. Ray stops the actors of a process that has ended.
    threading.Timer(2 * SECONDS_TO_TIDY, os._exit, [0]).start()
    relay.guarded(relay.tidy)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
