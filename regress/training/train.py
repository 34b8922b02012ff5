"""From gold files to a checkpoint."""

import random
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from regress import __version__
from regress.errors import InputError
from regress.files import atomic_writer
from regress.models.checkpoint import ARCHITECTURES, write_checkpoint
from regress.models.protocols import BatchModel
from regress.running.devices import choose_device, describe, exact_inference
from regress.running.plan import plan_batches
from regress.tasks import TASKS
from regress.tasks.data import Example, Suite
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.training.loop import Epoch, fit
from regress.training.presets import Preset
from regress.training.progress import training_progress

DEV_METRICS = ("las", "uas")  # the first one chooses the epoch
DEV_BATCH_TOKENS = 2048


def train(
    arch: str,
    preset: Preset,
    train_path: Path,
    dev_path: Path,
    output: Path,
    *,
    seed: int = 0,
    fraction: float = 1.0,
    epochs: int | None = None,
    device: str = "auto",
) -> Epoch:
    """Train a model, write the weights of its best epoch on dev to `output`, and return that epoch."""
    chosen_device = choose_device(device)
    data, dev = (load_suite(path, ReadOptions(task="dependency")) for path in (train_path, dev_path))
    _check_tags(data, dev)
    _check_output(output, sources=(train_path, dev_path))
    shuffler = random.Random(seed)
    examples = _sample(data, fraction, shuffler)
    schedule = replace(preset.schedule, epochs=epochs or preset.schedule.epochs)

    torch.manual_seed(seed)
    model_class, _ = ARCHITECTURES[arch]
    inputs, golds = [example.input for example in examples], [example.gold for example in examples]
    model = model_class.for_data(preset.sizes, inputs, golds).to(chosen_device)
    print(
        f"Training {sum(parameter.numel() for parameter in model.parameters()):,} parameters on {len(examples):,} "
        f"sentences {'with' if inputs[0].upos else 'without'} UPOS tags, on {describe(chosen_device)}.",
        file=sys.stderr,
    )
    with training_progress(schedule.epochs) as observer:
        best = fit(model, examples, schedule, lambda: _dev_scores(model, dev), shuffler, observer)

    # No time and no path: the same command then writes the same bytes, which the gate and its cache recognise.
    record = {
        "regress": __version__,
        "train": data.hash,
        "dev": dev.hash,
        "seed": seed,
        "fraction": fraction,
        "schedule": asdict(schedule),
        "best_epoch": best.number,
        "dev_scores": best.dev_scores,
    }
    with atomic_writer(output) as file:
        write_checkpoint(file, arch, model, record)
    return best


def _sample(data: Suite, fraction: float, shuffler: random.Random) -> list[Example[Any, Any]]:
    count = round(fraction * len(data.examples))
    if count == 0:
        problem = f"--fraction {fraction} leaves none of its {len(data.examples):,} sentences."
        raise InputError(data.path, problem, "Use a larger fraction.")
    return shuffler.sample(data.examples, count)


def _dev_scores(model: BatchModel, dev: Suite) -> dict[str, float]:
    inputs, outputs = dev.inputs, dict[int, Any]()
    with exact_inference():
        for batch in plan_batches(list(map(model.length, inputs)), DEV_BATCH_TOKENS):
            batch_outputs, _ = model.predict_batch([inputs[index] for index in batch])
            outputs.update(zip(batch, batch_outputs, strict=True))
    correct = TASKS[dev.task].judge(dev, [outputs[index] for index in range(len(inputs))]).correct
    return {metric: int(correct[metric].sum()) / max(1, correct[metric].size) for metric in DEV_METRICS}


def _check_tags(data: Suite, dev: Suite) -> None:
    """A parser reads UPOS tags always or never."""
    if not any(sentence.upos for sentence in data.inputs):
        return
    for suite in (data, dev):
        for example in suite.examples:
            if not example.input.upos:
                raise InputError(
                    suite.path,
                    f"sentence {example.id} has no UPOS tags, though the training data has them.",
                    "Tag every sentence, or put `_` in column 4 throughout the training data.",
                    None if suite.frozen else example.line,
                )


def _check_output(output: Path, sources: tuple[Path, ...]) -> None:
    """Find out now, not after the training, that its result cannot be kept."""
    try:
        if output.is_dir():
            raise InputError(output, "this is a folder.", "Give -o the name of a file, such as model.pt.")
        if output.exists() and any(map(output.samefile, sources)):
            raise InputError(output, "the checkpoint would overwrite this data.", "Give -o another name.")
        output.parent.mkdir(parents=True, exist_ok=True)
        # A longer name than the output's, as the partial file will have.
        tempfile.NamedTemporaryFile(dir=output.parent, prefix=f".{output.name}.", suffix=".partial").close()
    except OSError as error:
        raise InputError(output, f"cannot be written ({error.strerror}).", "Give -o a path you can write to.") from None
