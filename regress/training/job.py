"""What every training has, whatever its model: data, a schedule, a record of both, and a state to resume from."""

import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from regress import __version__
from regress.errors import InputError
from regress.files import hash_bytes
from regress.models.checkpoint import write_checkpoint
from regress.models.own_model import OwnModel
from regress.outputs import check_output, require_room
from regress.running.devices import choose_device, describe, exact_inference
from regress.running.plan import in_order, plan_batches
from regress.tasks import TASKS
from regress.tasks.data import Example, Suite
from regress.tasks.options import ReadOptions, TaskName
from regress.tasks.suite import load_suite
from regress.training.loop import Epoch, Schedule, Trainable, fit, uses_mixed_precision
from regress.training.progress import training_progress
from regress.training.resuming import ResumeFile

DEV_BATCH_TOKENS = 2048
_STATE_BYTES = 16  # for each weight: itself, its best and Adam's two moments. A state is written beside the last one.


@dataclass(frozen=True)
class Request:
    """The options that `regress train` and `regress compress` share."""

    train_path: Path
    dev_path: Path
    output: Path
    seed: int = 0
    fraction: float = 1.0
    epochs: int | None = None
    device: str = "auto"


class Job:
    def __init__(self, request: Request, task: TaskName, schedule: Schedule) -> None:
        self.request = request
        self.device = choose_device(request.device)
        paths = [request.train_path, request.dev_path]
        self.data, self.dev = (load_suite(path, ReadOptions(task=task)) for path in paths)
        check_output(request.output, paths, "data")
        self.schedule = replace(schedule, epochs=request.epochs or schedule.epochs)
        # No time and no path: the same command then writes the same bytes, which the gate and its cache recognise.
        self.record: dict[str, Any] = {
            "regress": __version__,
            "train": self.data.hash,
            "dev": self.dev.hash,
            "seed": request.seed,
            "fraction": request.fraction,
            "schedule": asdict(self.schedule),
        }
        self._shuffler = random.Random(request.seed)

    def start(self) -> list[Example[Any, Any]]:
        """Seed torch, and draw the examples to learn from."""
        torch.manual_seed(self.request.seed)
        examples, fraction = self.data.examples, self.request.fraction
        if (count := round(fraction * len(examples))) == 0:
            problem = f"--fraction {fraction} leaves none of its {len(examples):,} sentences."
            raise InputError(self.data.path, problem, "Use a larger fraction.")
        return self._shuffler.sample(examples, count)

    def announce(self, model: torch.nn.Module, design: object, sentences: str) -> None:
        """Move the model to its device, and find any unfinished run. `design` is plain data that describes it."""
        model.to(self.device)
        self._resume = ResumeFile(self.request.output, hash_bytes(msgspec.json.encode([design, self.record])))
        parameters = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
        if not self._resume.saved:
            require_room(self._resume.path, _STATE_BYTES * parameters * min(self.schedule.epochs, 2))
        where = describe(self.device) + (" in mixed precision" if uses_mixed_precision(self.device) else "")
        print(f"Training {parameters:,} parameters on {sentences}, on {where}.", file=sys.stderr)

    def fit(
        self, model: Trainable, examples: Sequence[Example[Any, Any]], evaluate: Callable[[], dict[str, float]]
    ) -> Epoch:
        with self._resume.reserved(), training_progress(self.schedule.epochs) as observer:
            best = fit(model, examples, self.schedule, evaluate, self._shuffler, observer, self._resume)
        self.record |= {"best_epoch": best.number, "dev_scores": best.dev_scores}
        return best

    def save(self, model: OwnModel) -> None:
        write_checkpoint(self.request.output, model, self.record)
        self.finish()

    def finish(self) -> None:
        """Once the model is written."""
        self._resume.remove()


def accuracies(model: Trainable, dev: Suite, metrics: Sequence[str] | None = None) -> dict[str, float]:
    """Of these metrics, or of all that the task has."""
    inputs = dev.inputs
    plan = plan_batches(list(map(model.length, inputs)), DEV_BATCH_TOKENS)
    with exact_inference():
        outputs = in_order(plan, (model.predict_batch([inputs[index] for index in batch])[0] for batch in plan))
    correct = TASKS[dev.task].judge(dev, outputs).correct
    return {metric: int(correct[metric].sum()) / max(1, correct[metric].size) for metric in metrics or correct}
