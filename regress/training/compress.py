"""`regress compress`: drop layers, prune weights, retrain and quantize, in that order."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from regress import __version__
from regress.errors import InputError, first_few
from regress.models.checkpoint import write_checkpoint
from regress.models.own_model import OwnModel
from regress.models.parsers.ensemble import Ensemble
from regress.outputs import check_output
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sources import Location, locate
from regress.training.job import Job, Request
from regress.training.loop import Epoch
from regress.training.presets import PRESETS, GectorSizes, Preset
from regress.training.pruning import Compression, prune_weights, shallower_model
from regress.training.train import check_tags, fit_parser


def compress(
    source: str | Path,
    output: Path,
    steps: Compression,
    retraining: Request | None = None,
    preset: str = "small",
    options: ModelOptions = ModelOptions(),  # noqa: B008
    task: str | None = None,
) -> Epoch | None:
    """Write the smaller model. Returns the best epoch of its retraining, if it had one."""
    location = locate(source, options)
    if location.kind not in ("weights", "gector", "huggingface"):
        remedy = "Name a checkpoint or a Hugging Face encoder. Merge an adapter into its base first."
        raise InputError(location.name, f"this kind of model ({location.kind}) cannot be compressed.", remedy)
    model = _open_own(location, options, task)
    if model is None:
        from regress.training.compress_labeller import compress_labeller  # it imports transformers, which takes seconds

        return compress_labeller(location, output, steps, retraining, options, task)

    check_output(output, location.contents, "model")
    if isinstance(model, Ensemble) and (steps.drop_layers or retraining):
        problem = "an ensemble cannot lose layers or be retrained."
        raise InputError(location.name, problem, "Compress its members, and combine them again.")
    if steps.drop_layers:
        model = shallower_model(model, steps.drop_layers)
    if steps.sparsity:
        for member in model.members() if isinstance(model, Ensemble) else [model]:
            prune_weights(member.encoder, steps.sparsity)

    record = {"regress": __version__, "of": location.hash, "compression": asdict(steps)}
    best = job = None
    if retraining:
        job = Job(retraining, model.task, PRESETS[model.arch][preset].schedule)
        job.record |= record
        best, record = _retrain(model, job, PRESETS[model.arch][preset]), job.record
    write_checkpoint(output, model, record, steps.int8)
    if job:
        job.finish()
    return best


def _open_own(location: Location, options: ModelOptions, task: str | None) -> Any:
    """A parser, an ensemble or a corrector, on the CPU. None for a Hugging Face model or its state dict."""
    if location.kind == "huggingface":
        return None
    staged = open_model(location, replace(options, device="cpu"), task)
    if staged.profile.kind == "state dict":
        return None
    if not isinstance(model := getattr(staged, "model", None), OwnModel):
        remedy = "Compress its models, and patch them again."
        raise InputError(location.name, "a patched model cannot be compressed.", remedy)
    if staged.profile.precision != "fp32":
        remedy = "Compress the fp32 model, with all steps at once."
        raise InputError(location.name, "this model is already quantized.", remedy)
    return model


def _retrain(model: Any, job: Job, preset: Preset) -> Epoch:
    if isinstance(preset.sizes, GectorSizes):
        from regress.training.gector import retrain_corrector  # it imports transformers

        return retrain_corrector(model, preset.sizes, job)
    check_tags(model.encoder.tag_embedding is not None, job)
    examples = job.start()
    inputs, golds = [example.input for example in examples], [example.gold for example in examples]
    needed = model.for_data(model.config.sizes, inputs, golds).config.labels
    if unknown := sorted(set(needed) - set(model.config.labels)):
        problem = f"the model has no label for {first_few(unknown)}."
        raise InputError(job.data.path, problem, "Retrain it on the data that it was trained on.")
    return fit_parser(model, examples, job)
