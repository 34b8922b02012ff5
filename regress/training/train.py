"""From gold files to a checkpoint."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from regress.errors import InputError, RegressError
from regress.models.parsers.ensemble import FAMILIES
from regress.models.parsers.family import Family
from regress.outputs import check_output
from regress.tasks.data import Example, Suite
from regress.training.distillation import distil
from regress.training.job import Job, Request, accuracies
from regress.training.loop import Epoch
from regress.training.presets import GectorSizes, Preset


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
    weights: dict[str, float] | None = None,
) -> Epoch:
    """Train a model, write the weights of its best epoch on dev to `output`, and return that epoch.

    `weights` are fields of `Distillation`, for a GECToR that learns from another.
    """
    request = Request(train_path, dev_path, output, seed, fraction, epochs, device)
    check_output(output, [Path(teacher)] if teacher else [], "teacher")
    if weights and not (teacher and arch == "gector"):
        raise RegressError("--distance-weight and --keep-weight need --arch gector and a --teacher.\nLeave them out.")
    if isinstance(preset.sizes, GectorSizes):
        from regress.training.gector import open_teacher, train_corrector  # it imports transformers

        job = Job(request, "gec", preset.schedule)
        scoring = open_teacher(teacher, job, needs_scores=bool(weights)) if teacher else None
        return train_corrector(job, preset.sizes, encoder, scoring, weights)

    family = FAMILIES[arch]
    job = Job(request, family.task, preset.schedule)
    if family.task == "dependency":
        check_tags(any(sentence.upos for sentence in job.data.inputs), job)
    fetched = None
    if encoder is not None:
        from regress.training.pretrained import fetch_encoder  # it imports transformers, which takes seconds

        fetched = fetch_encoder(encoder, preset.pretrained_depth)
        job.record["encoder"] = fetched.hash
    if teacher is not None:
        job.data = distil(job.data, teacher, lambda item, tree: tree if family.is_valid(item, tree) else None, device)
        job.record["distilled"] = job.data.hash

    examples = job.start()
    inputs, golds = [example.input for example in examples], [example.gold for example in examples]
    model = family.for_data(preset.sizes, inputs, golds, fetched.source if fetched else None)
    if fetched and model.encoder.pretrained:
        model.encoder.pretrained.network.load_state_dict(fetched.weights)
    best = fit_parser(model, examples, job)
    job.save(model)
    return best


def fit_parser(model: Family, examples: list[Example[Any, Any]], job: Job) -> Epoch:
    if model.encoder.pretrained:
        model.encoder.pretrained.requires_grad_(job.schedule.pretrained_share > 0)
    tags = f" {'with' if model.encoder.tag_embedding else 'without'} UPOS tags" if model.task == "dependency" else ""
    job.announce(model, [model.arch, model.config], f"{len(examples):,} sentences{tags}")
    with _remembering(model, [*(example.input for example in examples), *job.dev.inputs]):
        return job.fit(model, examples, lambda: accuracies(model, job.dev, model.dev_metrics))


def _remembering(model: Family, inputs: list[Any]) -> AbstractContextManager[None]:
    pretrained = model.encoder.pretrained
    if pretrained is None or any(parameter.requires_grad for parameter in pretrained.parameters()):
        return nullcontext()
    print("The pretrained encoder is not trained, so it reads the data once, before the first epoch.", file=sys.stderr)
    return pretrained.remembering(getattr(item, "words", item) for item in inputs)


def check_tags(reads_tags: bool, job: Job) -> None:
    """A parser reads UPOS tags always or never."""
    suites: tuple[Suite, ...] = (job.data, job.dev) if reads_tags else ()
    for suite in suites:
        for example in suite.examples:
            if not example.input.upos:
                raise InputError(
                    suite.path,
                    f"sentence {example.id} has no UPOS tags, though the training data has them.",
                    "Tag every sentence, or put `_` in column 4 throughout the training data.",
                    None if suite.frozen else example.line,
                )
