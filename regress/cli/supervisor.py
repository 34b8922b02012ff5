"""An exit code that only the command itself can choose.

A model, or a library under it, can end the process with any code: `os._exit(0)` would read as a pass, and OpenMP's
`exit(1)` as a block. So the command runs in a child process, and adds a mark to its code that the parent takes off.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

_MARK = 80  # no shell, signal or Python gives the codes from here to 82
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_PR_SET_PDEATHSIG = 1


def supervised(command: Callable[[], int], failed: int) -> int:
    """The code for this process to exit with: the command's, or `failed` if it did not run to its end."""
    if sys.platform != "linux":  # Windows cannot fork, and macOS's system libraries do not survive it
        return command()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where the caller ignores it, no status would be kept
    parent = os.getpid()
    try:
        child = os.fork()
    except OSError as error:
        return _complain(f"no process can be started ({error.strerror}).", failed)
    if child:
        return _wait_for(child, failed)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # a kill of the parent ends the child too
    if os.getppid() != parent:
        return failed
    _on_stop(_interrupt)
    # A pool ends its workers with SIGTERM, and expects them to go quietly.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    return _MARK + command()


def _wait_for(child: int, failed: int) -> int:
    was_stopped = False

    def pass_on(number: int, _: object) -> None:
        """The second signal does not wait for the child to tidy up."""
        nonlocal was_stopped
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL if was_stopped else number)
        was_stopped = True

    _on_stop(pass_on)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if was_stopped:
        return failed
    if _MARK <= code <= _MARK + failed:
        return code - _MARK
    how = f"ended with code {code}" if code >= 0 else f"was ended by a signal ({signal.strsignal(-code)})"
    cause = "It may have run out of memory" if code == -signal.SIGKILL else "Look in the model's code and its libraries"
    return _complain(f"the process {how} before the command was done.\n{cause}.", failed)


def _complain(message: str, code: int) -> int:
    with suppress(OSError):
        os.write(2, f"Error: {message}\n".encode())
    return code


def _interrupt(*_: object) -> None:
    """A cancelled job tidies up as after Ctrl-C, which reaches the child twice: from the terminal and the parent."""
    _on_stop(lambda *_: None)
    raise KeyboardInterrupt


def _on_stop(handler: Callable[[int, object], None]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)
