"""`regress` in a process of its own, which meets its fault at a chosen step and never after a wait.

Each process is forked from a server that has imported the libraries, or the tests would spend minutes on that.
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("pytest", "regress.cli", "regress.comparison", "regress.cli.showing", "regress.running.predicting"),
        *("regress.patching.build", "regress.training.compress", "transformers.models.bert.modeling_bert"),
    ]
)
PATIENCE_SECONDS = 60
STOPS = {
    "SIGKILL": lambda pid: os.kill(pid, signal.SIGKILL),
    "SIGTERM": lambda pid: os.kill(pid, signal.SIGTERM),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),  # a terminal sends it to the whole group
}


class Process:
    def __init__(self, *arguments, before=()):
        """`before` are functions that the new process calls first."""
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        settings = (list(map(str, arguments)), dict(os.environ), self._log.name, before)
        self._process = _CONTEXT.Process(target=_main, args=settings)
        self._process.start()

    @property
    def printed(self):
        return Path(self._log.name).read_text()

    def wait(self):
        """Its exit code."""
        self._process.join(PATIENCE_SECONDS)
        self._process.kill()
        assert self._process.exitcode is not None, self.printed
        return self._process.exitcode

    def wait_until_it_prints(self, text):
        wait_until(lambda: text in self.printed or not self._process.is_alive())
        assert text in self.printed

    def go_on(self):
        print("Go on.", file=self._log, flush=True)

    def stop(self, how):
        STOPS[how](self._process.pid)


def run(*arguments, before=()):
    """The exit code, and all that was printed."""
    process = Process(*arguments, before=before)
    return process.wait(), process.printed


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def _main(arguments, environment, log, before):
    from regress.cli import main

    gc.freeze()  # or a collection copies every page of the libraries
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    file = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    for function in before:
        function()
    sys.argv = ["regress", *arguments]
    main()


def stop_now(how):
    """From inside the command: have it stopped from outside, as a user or a CI runner would."""
    print(f"Stopping with {how}.", flush=True)
    STOPS[how](os.getpgrp())
    time.sleep(PATIENCE_SECONDS)


def stop_at_step(how, step):
    """A step creates, renames or removes a file in the working folder."""
    steps = count()
    _before_each_change(lambda _: next(steps) == step and stop_now(how))


def pause_now():
    """From inside the command: wait for `Process.go_on`."""
    os.write(1, b"Paused.\n")
    wait_until(lambda: b"Go on." in Path("/proc/self/fd/1").read_bytes())


def pause_before(name):
    """Hold the command when it is about to make this file."""
    _before_each_change(lambda path: path == Path(name).absolute() and pause_now())


def _before_each_change(call):
    def hook(event, arguments):
        is_change = (
            event == "os.rename"
            or (event == "open" and arguments[2] & os.O_CREAT and not isinstance(arguments[0], int))
            or (event == "os.remove" and os.path.lexists(arguments[0]))
        )
        if is_change:
            path = Path(arguments[1] if event == "os.rename" else arguments[0]).absolute()
            if path.is_relative_to(Path.cwd()) and path.suffix != ".lock" and not path.is_dir():
                call(path)

    sys.addaudithook(hook)


def join_mounts_of(pid):
    folder = Path.cwd()
    for kind in ("user", "mnt"):
        assert ctypes.CDLL(None).setns(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY), 0) == 0
    os.chdir(folder)
