"""From gold files to a checkpoint."""

import random
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from regress import __version__
from regress.errors import InputError
from regress.files import atomic_writer, hash_bytes
from regress.models.checkpoint import write_checkpoint
from regress.models.ensemble import FAMILIES
from regress.models.family import Family
from regress.running.devices import choose_device, describe, exact_inference
from regress.running.plan import plan_batches
from regress.tasks import TASKS
from regress.tasks.data import Example, Suite
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.training.distillation import distil
from regress.training.loop import Epoch, fit, uses_mixed_precision
from regress.training.outputs import check_output
from regress.training.presets import Preset
from regress.training.progress import training_progress
from regress.training.resuming import ResumeFile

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
    encoder: str | None = None,
    teacher: str | None = None,
) -> Epoch:
    """Train a model, write the weights of its best epoch on dev to `output`, and return that epoch."""
    family, chosen_device = FAMILIES[arch], choose_device(device)
    data, dev = (load_suite(path, ReadOptions(task=family.task)) for path in (train_path, dev_path))
    if family.task == "dependency":
        _check_tags(data, dev)
    check_output(output, [train_path, dev_path], "data")
    check_output(output, [Path(teacher)] if teacher else [], "teacher")
    schedule = replace(preset.schedule, epochs=epochs or preset.schedule.epochs)
    # No time and no path: the same command then writes the same bytes, which the gate and its cache recognise.
    record = {
        "regress": __version__,
        "train": data.hash,
        "dev": dev.hash,
        "seed": seed,
        "fraction": fraction,
        "schedule": asdict(schedule),
    }
    fetched = None
    if encoder is not None:
        from regress.training.pretrained import fetch_encoder  # it imports transformers, which takes seconds

        fetched = fetch_encoder(encoder, preset.pretrained_depth)
        record["encoder"] = fetched.hash
    if teacher is not None:
        data = distil(data, teacher, family, device)
        record["distilled"] = data.hash

    shuffler = random.Random(seed)
    examples = _sample(data, fraction, shuffler)
    torch.manual_seed(seed)
    inputs, golds = [example.input for example in examples], [example.gold for example in examples]
    model = family.for_data(preset.sizes, inputs, golds, fetched.source if fetched else None)
    if fetched and model.encoder.pretrained:
        model.encoder.pretrained.network.load_state_dict(fetched.weights)
        model.encoder.pretrained.requires_grad_(schedule.pretrained_share > 0)
    model.to(chosen_device)

    resume = ResumeFile(output, hash_bytes(msgspec.json.encode([arch, model.config, record])))
    _announce(model, len(examples), chosen_device)
    with _remembering(model, [*inputs, *dev.inputs]), training_progress(schedule.epochs) as observer:
        best = fit(model, examples, schedule, lambda: _dev_scores(model, dev), shuffler, observer, resume)
    with atomic_writer(output) as file:
        write_checkpoint(file, arch, model, record | {"best_epoch": best.number, "dev_scores": best.dev_scores})
    resume.remove()
    return best


def _announce(model: Family, sentences: int, device: torch.device) -> None:
    parameters = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
    tags = f" {'with' if model.encoder.tag_embedding else 'without'} UPOS tags" if model.task == "dependency" else ""
    precision = " in mixed precision" if uses_mixed_precision(device) else ""
    print(
        f"Training {parameters:,} parameters on {sentences:,} sentences{tags}, on {describe(device)}{precision}.",
        file=sys.stderr,
    )


def _remembering(model: Family, inputs: list[Any]) -> AbstractContextManager[None]:
    pretrained = model.encoder.pretrained
    if pretrained is None or any(parameter.requires_grad for parameter in pretrained.parameters()):
        return nullcontext()
    print("The pretrained encoder is not trained, so it reads the data once, before the first epoch.", file=sys.stderr)
    return pretrained.remembering(getattr(item, "words", item) for item in inputs)


def _sample(data: Suite, fraction: float, shuffler: random.Random) -> list[Example[Any, Any]]:
    count = round(fraction * len(data.examples))
    if count == 0:
        problem = f"--fraction {fraction} leaves none of its {len(data.examples):,} sentences."
        raise InputError(data.path, problem, "Use a larger fraction.")
    return shuffler.sample(data.examples, count)


def _dev_scores(model: Family, dev: Suite) -> dict[str, float]:
    inputs, outputs = dev.inputs, dict[int, Any]()
    with exact_inference():
        for batch in plan_batches(list(map(model.length, inputs)), DEV_BATCH_TOKENS):
            batch_outputs, _ = model.predict_batch([inputs[index] for index in batch])
            outputs.update(zip(batch, batch_outputs, strict=True))
    correct = TASKS[dev.task].judge(dev, [outputs[index] for index in range(len(inputs))]).correct
    return {metric: int(correct[metric].sum()) / max(1, correct[metric].size) for metric in model.dev_metrics}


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
