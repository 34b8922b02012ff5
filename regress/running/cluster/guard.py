"""On a worker, notice when a factory reads a file or a variable that the user's machine has and did not send.

Such code often falls back on a default in silence, and the gate would then judge another model than the user's.
"""

import os
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from regress.errors import ClusterError, first_few
from regress.running.cluster.shipment import Shipment


class Guard:
    def __init__(self, shipment: Shipment, root: Path) -> None:
        self._shipment, self._root = shipment, root
        self._stand_ins = {str(root / name) for name in shipment.unsent_files}
        self._files_read: set[str] = set()
        self._variables_read: set[str] = set()
        if not shipment.packages:
            return
        # Empty files in their places, so that code which first asks whether one exists goes on to open it.
        for file in map(Path, self._stand_ins):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        sys.addaudithook(self._audit)
        self._watch_variables()

    def check(self) -> None:
        if self._files_read:
            raise ClusterError(
                f"The factory reads {first_few(sorted(self._files_read))}, which the workers were not sent.\n"
                "Name each such file or folder with `--ray-file`."
            )
        if self._variables_read:
            raise ClusterError(
                f"The factory reads the environment's {first_few(sorted(self._variables_read))}, which is set here "
                "and not on the workers.\nSend it with `--ray-env NAME`, or unset it."
            )

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            if arguments[2] & os.O_WRONLY:
                self._stand_ins.discard(path)
            elif path in self._stand_ins:
                self._files_read.add(path)

    def _watch_variables(self) -> None:
        """No audit event covers them. Every way to read one ends in `__getitem__`."""
        plain: Any = type(os.environ)

        def get(environ: Any, name: str) -> Any:
            try:
                return plain.__getitem__(environ, name)
            except KeyError:
                if name in self._shipment.unsent_variables and self._is_users_code(sys._getframe(1)):
                    self._variables_read.add(name)
                raise

        os.environ.__class__ = type(plain.__name__, (plain,), {"__getitem__": get})

    def _is_users_code(self, frame: FrameType) -> bool:
        while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
            frame = frame.f_back
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        return package in self._shipment.packages or Path(frame.f_code.co_filename).is_relative_to(self._root)
