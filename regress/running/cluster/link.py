"""The connection to a cluster, held by a process of its own.

Ray ends the process that it runs in, with exit code 1, when it loses its node or its head. Here 1 means "blocked". It
also waits for minutes on an address that does not answer, and a user's program may have its own use for `ray.init`.
"""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from typing import IO

from regress.errors import ClusterError, RegressError, quote
from regress.running.cluster.messages import (
    Broken,
    Call,
    Lost,
    Nodes,
    Reply,
    Resources,
    Start,
    read_messages,
    write_message,
)

SECONDS_TO_LEAVE = 10
_NO_UPLOAD = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}  # under `uv run`, Ray would send the whole working folder
_ADDRESS = re.compile(r"(?:ray://)?(?:(?P<name>[\w.-]+)|\[(?P<ipv6>[0-9a-fA-F:.]+)\]):(?P<port>[0-9]{1,5})")
_ADDRESS_FORMS = "Use `ray://HEAD:10001` from any machine, or `auto` or `HEAD:6379` on one of the cluster's nodes."


class Link:
    def __init__(self, address: str, seconds: float, log: IO[bytes]) -> None:
        self._address, self._seconds, self._log = address, seconds, log
        self.first_nodes: list[Resources] = []
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "regress.running.cluster.relay", address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), **_NO_UPLOAD},
            start_new_session=True,  # Ctrl-C is for us. The relay gives back the workers when its input ends.
        )
        assert self._process.stdin and self._process.stdout
        self._to_relay, self._from_relay = self._process.stdin, self._process.stdout
        self._inbox: SimpleQueue[Nodes | Reply | Lost | Broken | None] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_for_nodes(self, seconds: float) -> None:
        message = self.receive(seconds)
        assert isinstance(message, Nodes)
        self.first_nodes = message.resources

    def send(self, message: Start | Call) -> None:
        write_message(self._to_relay, message)

    def receive(self, seconds: float | None = None) -> Nodes | Reply | Lost:
        try:
            message = self._inbox.get(timeout=seconds or self._seconds)
        except Empty:
            self._process.kill()
            remedy = f"Check that it is up, or allow longer with `--ray-wait`. {_ADDRESS_FORMS}"
            raise self._error(f"has not answered for {self._seconds:g} s.\n{remedy}") from None
        if message is None:
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().split("\n")[-3:]
            raise self._error("\n".join(["was lost. Finished batches are in the cache; run it again.", *last_words]))
        if isinstance(message, Broken):
            raise self._error(f"cannot be used: {message.cause}")
        return message

    def close(self) -> None:
        with suppress(OSError):
            self._to_relay.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SECONDS_TO_LEAVE)
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        with self._from_relay:
            for message in read_messages(self._from_relay):
                self._inbox.put(message)
        self._inbox.put(None)

    def _error(self, problem: str) -> ClusterError:
        return ClusterError(f"The Ray cluster at {self._address} {problem}")


@contextmanager
def open_link(address: str, seconds: float) -> Iterator[Link]:
    if address == "auto":  # as Ray reads it
        address = os.environ.get("RAY_ADDRESS") or address
    # Ray takes "local", and no address, as an order to start a cluster.
    parts = _ADDRESS.fullmatch(address)
    if address != "auto" and not (parts and int(parts["port"]) < 2**16):
        raise RegressError(f"{quote(address)} is not the address of a running Ray cluster.\n{_ADDRESS_FORMS}")
    if not (find_spec("ray") and find_spec("grpc")):
        raise RegressError(
            "`--ray` needs the `ray` extra.\n"
            'Install it with `pip install "regress-gate[ray]" ray==VERSION`, where that is the cluster\'s version.'
        )
    if parts:
        _require_listening(address, parts["name"] or parts["ipv6"], int(parts["port"]), seconds)
    # The head starts a server for each client. Now and then that dies, and Ray then waits a minute before it says so.
    early_tries = [seconds / 4] * 2 if address.startswith("ray://") else []
    for patience in [*early_tries, seconds]:
        with TemporaryFile() as log, closing(Link(address, seconds, log)) as link:
            try:
                link.wait_for_nodes(patience)
            except ClusterError:
                if patience < seconds:
                    continue
                raise
            yield link
            return


def _require_listening(address: str, host: str, port: int, seconds: float) -> None:
    try:
        socket.create_connection((host, port), seconds).close()
    except (OSError, UnicodeError) as error:  # the second is for a name that no host could have
        raise ClusterError(f"No Ray cluster can be reached at {address} ({error}).\n{_ADDRESS_FORMS}") from None
