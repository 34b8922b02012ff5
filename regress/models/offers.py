"""`score` and `propose` for any loaded model, on any number of inputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from regress.errors import RegressError
from regress.models.candidates import Candidate, Proposal, Proposer, Scorer, distinct
from regress.models.protocols import StagedModel
from regress.running.devices import exact_inference
from regress.running.options import ModelOptions
from regress.running.plan import in_order, plan_batches
from regress.tasks import TASKS

CANDIDATES_PER_ROW = 5  # of a checkpoint: they share their input's encoding, and carry no cache
ALONE = 2**40  # rows: more than any batch holds
_OUTPUT_TYPES = {task: TASKS[task].output_type for task in ("dependency", "tagging")}  # the others' are texts


def offers_of(model: StagedModel) -> Any:
    """The model's `Scorer` and `Proposer`, which work on one batch. None if it can only predict."""
    if isinstance(own := getattr(model, "model", None), Scorer) and isinstance(own, Proposer):
        return own
    if model.profile.kind in ("factory", "object", "patched"):
        return None
    # Imported here, as they bring in transformers.
    from regress.models.generators.candidates import GeneratorCandidates
    from regress.models.generators.model import Generator
    from regress.models.labellers.candidates import LabellerCandidates
    from regress.models.labellers.model import Classifier, Tagger

    if isinstance(model, Generator):
        return GeneratorCandidates(model)
    return LabellerCandidates(model) if isinstance(model, Classifier | Tagger) else None


def score_all(
    model: StagedModel, options: ModelOptions, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]
) -> list[list[float]]:
    scorer, task = _required(model, "score"), model.profile.tasks[0]
    try:
        given = msgspec.convert(msgspec.to_builtins(outputs), list[list[_OUTPUT_TYPES.get(task, str)]])  # type: ignore[misc]
    except (msgspec.ValidationError, TypeError) as error:
        raise RegressError(
            f"`score` takes a list of outputs for each input ({error}).\nPass [[output], ...]."
        ) from None
    if len(given) != len(inputs):
        raise RegressError(f"`score` has {len(inputs)} inputs and {len(given)} lists of outputs.\nGive each input one.")
    own_names = {gold: own for own, gold in options.label_map.items()}
    if len(own_names) < len(options.label_map):
        raise RegressError("The label map merges labels, so an output has no one score.\nLoad the model without it.")
    given = [[_renamed(model, output, own_names) for output in own] for own in given]

    def score(batch: list[int]) -> Any:
        return scorer.score([inputs[number] for number in batch], [given[number] for number in batch])

    return _in_batches(model, options, inputs, _rows_for(model, max(map(len, given), default=1)), score)


def propose_all(
    model: StagedModel, options: ModelOptions, inputs: Sequence[Any], proposal: Proposal
) -> list[list[Candidate]]:
    proposer = _required(model, "propose")

    def propose(batch: list[int]) -> Any:
        return proposer.propose([inputs[number] for number in batch], proposal)

    rows_each = _rows_for(model, proposal.count)
    if proposal.method == "dropout" and inputs:
        if model.samples_in_batches is None:
            from regress.decoding.dropout import keeps_rows_first  # a factory's model may not need torch

            shortest = min(inputs, key=lambda item: (not getattr(item, "words", item), model.length(item)))
            with exact_inference():
                model.samples_in_batches = keeps_rows_first(lambda probe: proposer.propose([shortest], probe))
        rows_each = proposal.count if model.samples_in_batches else ALONE  # each sample has an encoding of its own
    return [
        distinct(Candidate(_renamed(model, output, options.label_map), score) for output, score in own)
        if options.label_map
        else own
        for own in _in_batches(model, options, inputs, rows_each, propose)
    ]


def _required(model: StagedModel, verb: str) -> Any:
    if offers := offers_of(model):
        return offers
    raise RegressError(
        f"This kind of model ({model.profile.kind}) can only predict: it cannot {verb}.\n"
        "Use a checkpoint from `regress train`, or a Hugging Face model."
    )


def _renamed(model: StagedModel, output: Any, names: Mapping[str, str]) -> Any:
    return TASKS[model.profile.tasks[0]].rename_labels(output, names) if names else output


def _rows_for(model: StagedModel, candidates: int) -> int:
    """How many times an input with so many candidates counts against a batch's budget."""
    return math.ceil(candidates / CANDIDATES_PER_ROW) if model.profile.kind == "checkpoint" else candidates


def _in_batches(
    model: StagedModel, options: ModelOptions, inputs: Sequence[Any], rows_each: int, run: Callable[[list[int]], Any]
) -> list[Any]:
    budget = 0 if model.one_at_a_time else options.batch_tokens or model.batch_tokens
    plan = plan_batches([max(1, rows_each) * model.length(item) for item in inputs], budget)
    with exact_inference():
        return in_order(plan, map(run, plan))
