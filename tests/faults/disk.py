"""A real, small file system in place of the working folder. Only the processes that join it see it there."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from tests.faults.process import join_mounts_of

PAGE = os.sysconf("SC_PAGE_SIZE")


class Disk:
    def __init__(self, shell, folder):
        self._shell, self._folder = shell, folder
        self.path = Path(f"/proc/{shell.pid}/root{folder}")  # how the test sees it
        self.join = partial(join_mounts_of, shell.pid)

    def mount(self, options):
        print(f"mount {options} '{self._folder}'; echo $?", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "0\n"

    def leave_free(self, pages):
        usage = shutil.disk_usage(self.path)
        self.mount(f"-o remount,size={usage.used + pages * PAGE}")
        assert shutil.disk_usage(self.path).free == pages * PAGE

    def make_read_only(self):
        """Unlike a file's mode, this holds for root too."""
        self.mount("-o remount,ro")
        with pytest.raises(OSError, match="Read-only"):
            (self.path / "trial").touch()


@contextmanager
def disk_at(folder):
    """It starts with a copy of what the folder holds."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    with subprocess.Popen([*unshare, "sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        disk = Disk(shell, Path(folder).absolute())
        disk.mount("-t tmpfs -o size=32m none")
        shutil.copytree(folder, disk.path, dirs_exist_ok=True)
        yield disk
