"""Drive one model through the batch plan."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any

from regress.errors import RegressError
from regress.models.protocols import Answer, StagedModel
from regress.running.devices import exact_inference
from regress.running.plan import Result, in_order, plan_batches

# As worded by torch on a GPU, by torch on the CPU, and by ONNX Runtime. Only the first has a class of its own.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "failed to allocate memory")

Groups = list[tuple[Sequence[Any], Any]]  # the inputs that run together, and what the model has prepared of them


def plan_for(model: StagedModel, inputs: Sequence[Any], batch_tokens: int | None) -> list[list[int]]:
    """It depends on the inputs and the model alone: never on free memory, or on what is already done."""
    return plan_batches([model.length(item) for item in inputs], batch_tokens or model.batch_tokens)


def answer_all(model: StagedModel, inputs: Sequence[Any], batch_tokens: int | None) -> list[Answer[Any]]:
    """In the order of the inputs, without the cache."""
    plan = plan_for(model, inputs, batch_tokens)
    return in_order(plan, run_batches(model, ([inputs[index] for index in batch] for batch in plan)))


def run_batches(model: StagedModel, batches: Iterable[Sequence[Any]]) -> Iterator[list[Answer[Any]]]:
    """The answers to each batch, as it finishes."""
    return (run_prepared(model, groups) for groups in prepared_ahead(partial(prepare_batch, model), batches))


def run_batch(model: StagedModel, batch: Sequence[Any]) -> list[Answer[Any]]:
    """One batch from start to end, in this thread."""
    return run_prepared(model, prepare_batch(model, batch))


def prepared_ahead(prepare: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """While the caller works on one, a thread prepares the next."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        jobs = (thread.submit(prepare, item) for item in items)
        upcoming = next(jobs, None)
        while upcoming:
            prepared, upcoming = upcoming.result(), next(jobs, None)
            yield prepared


def prepare_batch(model: StagedModel, batch: Sequence[Any]) -> Groups:
    groups = [[item] for item in batch] if model.one_at_a_time else [batch]
    return [(group, model.prepare(group)) for group in groups]


def run_prepared(model: StagedModel, groups: Groups) -> list[Answer[Any]]:
    answers = [answer for group, prepared in groups for answer in _run(model, group, prepared)]
    assert len(answers) == sum(len(group) for group, _ in groups)  # or every later answer would be another input's
    return answers


def _run(model: StagedModel, batch: Sequence[Any], prepared: Any) -> list[Answer[Any]]:
    try:
        with exact_inference() if "torch" in sys.modules else nullcontext():  # a user's model may not need torch
            return model.run(prepared)
    except Exception as error:
        if not (isinstance(error, MemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY)):
            raise
    # Out here the traceback is gone, and with it the tensors of the failed attempt.
    if len(batch) == 1:
        raise RegressError(
            "The model ran out of memory on a single input.\nUse a device with more memory, or a lower `--max-length`."
        )
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return [answer for half in halves for answer in _run(model, half, model.prepare(half))]
