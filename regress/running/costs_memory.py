"""A model's peak memory, measured in a process that holds nothing else."""

import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import Struct

from regress.errors import RegressError
from regress.running.costs_size import MEGABYTE
from regress.running.loading import open_model
from regress.running.runner import plan_for, run_batch
from regress.running.workers import Given


class Peaks(Struct):
    process_mb: float | None
    gpu_mb: float | None


def peak_memory(given: Given, task: str, inputs: Sequence[Any]) -> Peaks:
    """The most that a new process holds while it loads the model and runs its longest, middle and shortest batch."""
    with TemporaryDirectory() as folder:
        answer = Path(folder) / "peaks.json"  # not the standard output, to which a user's model may print
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(answer)],
            input=pickle.dumps((given, task, inputs)),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # so that it finds the same factory
        )
        if not answer.exists():
            said = finished.stderr.decode(errors="replace").strip().split("\n")[-3:]
            raise RegressError(
                f"{given.location.name}: the process that measured its memory ended with code {finished.returncode}.\n"
                + "\n".join(said)
            )
        return msgspec.json.decode(answer.read_bytes(), type=Peaks)


def _measure(given: Given, task: str, inputs: Sequence[Any]) -> Peaks:
    model = open_model(*given, task)
    plan = plan_for(model, inputs, given.options.batch_tokens)
    for number in sorted({0, len(plan) // 2, len(plan) - 1}):
        run_batch(model, [inputs[index] for index in plan[number]])
    return Peaks(_process_peak(), _gpu_peak())


def _process_peak() -> float | None:
    if sys.platform == "linux":  # where `ru_maxrss` starts from the parent's peak
        [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return 1024 * int(kibibytes) / MEGABYTE
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE
    return None


def _gpu_peak() -> float | None:
    """What torch's tensors took. Another runtime's are not seen, and give None."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return None
    return sum(map(torch.cuda.max_memory_allocated, range(torch.cuda.device_count()))) / MEGABYTE or None


if __name__ == "__main__":
    peaks = _measure(*pickle.load(sys.stdin.buffer))
    Path(sys.argv[1]).write_bytes(msgspec.json.encode(peaks))
