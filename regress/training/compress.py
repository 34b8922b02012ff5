"""`regress compress`: drop layers, prune weights, retrain and quantize, in that order."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from regress import __version__
from regress.errors import InputError
from regress.files import atomic_writer
from regress.models.checkpoint import write_checkpoint
from regress.models.family import Family
from regress.models.gector.model import Gector
from regress.models.parsers.ensemble import Ensemble
from regress.outputs import check_output
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sources import locate
from regress.training.gector import fit_corrector, lessons_from
from regress.training.gector_loss import Learner
from regress.training.job import Job, Request
from regress.training.labeller import compress_labeller
from regress.training.loop import Epoch
from regress.training.presets import PRESETS
from regress.training.pruning import Compression, drop_own_layers, prune_weights
from regress.training.train import check_tags, fit_parser


def compress(
    source: str | Path,
    output: Path,
    steps: Compression,
    retraining: Request | None = None,
    preset: str = "small",
    options: ModelOptions = ModelOptions(),  # noqa: B008
) -> Epoch | None:
    """Write the smaller model. Returns the best epoch of its retraining, if it had one."""
    location = locate(source, options)
    if location.kind not in ("weights", "gector", "huggingface"):
        remedy = "Name a checkpoint or a Hugging Face encoder. Merge an adapter into its base first."
        raise InputError(location.name, f"this kind of model ({location.kind}) cannot be compressed.", remedy)
    staged = None if location.kind == "huggingface" else open_model(location, replace(options, device="cpu"), None)
    if staged is None or staged.profile.kind == "state dict":
        return compress_labeller(location, output, steps, retraining, options)

    check_output(output, location.contents, "model")
    model: Any = getattr(staged, "model", None)
    _require_compressible(
        model, staged.profile.precision, steps.drop_layers > 0 or retraining is not None, location.name
    )
    if steps.drop_layers:
        drop_own_layers(model, steps.drop_layers)
    if steps.sparsity:
        for member in model.members() if isinstance(model, Ensemble) else [model]:
            prune_weights(member.encoder, steps.sparsity)

    record = {"regress": __version__, "of": location.hash, "compression": asdict(steps)}
    best = job = None
    if retraining:
        job = Job(retraining, model.task, PRESETS[model.arch][preset].schedule)
        job.record |= record
        best, record = _retrain(model, job, preset), job.record
    with atomic_writer(output) as file:
        write_checkpoint(file, model.arch, model, record, steps.int8)
    if job:
        job.finish()
    return best


def _require_compressible(model: object, precision: str | None, needs_one_network: bool, name: str) -> None:
    if not isinstance(model, Family | Gector | Ensemble):
        raise InputError(name, "a patched model cannot be compressed.", "Compress its models, and patch them again.")
    if precision != "fp32":
        raise InputError(name, "this model is already quantized.", "Compress the fp32 model, with all steps at once.")
    if needs_one_network and isinstance(model, Ensemble):
        problem = "an ensemble cannot lose layers or be retrained."
        raise InputError(name, problem, "Compress its members, and combine them again.")


def _retrain(model: Any, job: Job, preset: str) -> Epoch:
    if isinstance(model, Gector):
        sizes: Any = PRESETS[model.arch][preset].sizes
        job.record["sizes"] = asdict(sizes)
        return fit_corrector(Learner(model), lessons_from(job.start(), model.tag_set), sizes, job)
    check_tags(model.encoder.tag_embedding is not None, job)
    examples = job.start()
    inputs, golds = [example.input for example in examples], [example.gold for example in examples]
    needed = model.for_data(model.config.sizes, inputs, golds).config.labels
    if unknown := sorted(set(needed) - set(model.config.labels)):
        problem = f"the model has no label for {', '.join(unknown[:5])}."
        raise InputError(job.data.path, problem, "Retrain it on the data that it was trained on.")
    return fit_parser(model, examples, job)
