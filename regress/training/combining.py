"""From several checkpoints to one: an ensemble, or one model with the mean of their weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import torch

from regress import __version__
from regress.errors import InputError, RegressError, first_few
from regress.files import hash_file
from regress.models.checkpoint import ARCHITECTURES, from_checkpoint, is_checkpoint, read_weights, write_checkpoint
from regress.models.int8_weights import is_int8
from regress.models.parsers.ensemble import Ensemble, EnsembleConfig
from regress.models.parsers.family import Family, Parser
from regress.outputs import check_output

_OWN_ONLY = "Only checkpoints from `regress train` or `regress ensemble` can be combined."


class _Member(NamedTuple):
    path: Path
    model: Family


def combine(paths: Sequence[Path], output: Path, average_weights: bool = False) -> tuple[int, list[str]]:
    """Write the checkpoint. Returns how many models went into it, and any warnings. An ensemble gives its members."""
    if len(paths) < 2:
        raise RegressError("There is nothing to combine.\nName two or more checkpoints.")
    check_output(output, paths, "model")
    members, seeds = [], set()
    for path in paths:
        parser, seed = _read_parser(path)
        members += [_Member(path, model) for model in parser.members()]
        seeds.add(seed)
    for other in members[1:]:
        _check_fit(members[0], other, average_weights)

    models = [member.model for member in members]
    combined = _mean_of(models) if average_weights else ensemble_of(models)
    write_checkpoint(output, combined, {"regress": __version__, "of": list(map(hash_file, paths))})
    warning = (
        "These models started from different seeds, so their weights do not line up, and the mean is likely to be far "
        "worse than any of them. Check it with `regress compare`."
    )
    return len(models), [warning] if average_weights and len(seeds) > 1 else []


def _read_parser(path: Path) -> tuple[Parser, int | None]:
    """With the seed that it was trained from."""
    payload: Any = None if path.is_dir() else read_weights(path)
    if not is_checkpoint(payload):
        raise InputError(path, "this is not a checkpoint that regress wrote.", _OWN_ONLY)
    can_combine = payload.get("arch") in ARCHITECTURES and not is_int8(payload)
    model = from_checkpoint(payload, path, torch.device("cpu")) if can_combine else None
    if not isinstance(model, Parser):
        raise InputError(path, "only parsers in fp32 can be combined.", "Quantize or patch the ensemble afterwards.")
    return model, payload.get("training", {}).get("seed")


def ensemble_of(models: Sequence[Family]) -> Ensemble:
    configs = tuple(msgspec.to_builtins(model.config) for model in models)
    ensemble = Ensemble(EnsembleConfig(family=models[0].arch, members=configs))
    for member, model in zip(ensemble.members(), models, strict=True):
        member.load_state_dict(model.state_dict())
    return ensemble.eval()


def _mean_of(models: Sequence[Family]) -> Family:
    states = [model.state_dict() for model in models]
    for name, weights in states[0].items():
        if weights.is_floating_point():
            weights.copy_(torch.stack([state[name] for state in states]).mean(dim=0))
    return models[0]


def _check_fit(first: _Member, other: _Member, average_weights: bool) -> None:
    ours, theirs = first.model.config, other.model.config
    if other.model.arch != first.model.arch:
        problem = f"this is a {other.model.arch} model and {first.path} is a {first.model.arch} model"
        raise InputError(other.path, f"{problem}, so their scores cannot be averaged.", "Combine models of one family.")
    if differing := sorted(set(ours.labels) ^ set(theirs.labels)):
        problem = f"its labels are not those of {first.path}: only one of the two has {first_few(differing)}."
        raise InputError(other.path, problem, "Train the models on data with the same labels.")
    if average_weights and ours != theirs:
        part = "layer sizes" if ours.sizes != theirs.sizes else "vocabulary or pretrained encoder"
        raise InputError(
            other.path,
            f"it differs from {first.path} in its {part}, so their weights cannot be averaged.",
            "Train them with the same preset, encoder and data, or leave out --average-weights.",
        )
