"""Drive one model through the batch plan."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

from regress.errors import RegressError
from regress.models.protocols import Answer, StagedModel
from regress.running.devices import exact_inference
from regress.running.plan import in_order, plan_batches

# As worded by torch on a GPU, by torch on the CPU, and by ONNX Runtime. Only the first has a class of its own.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "failed to allocate memory")


def plan_for(model: StagedModel, inputs: Sequence[Any], batch_tokens: int | None) -> list[list[int]]:
    """It depends on the inputs and the model alone: never on free memory, or on what is already done."""
    return plan_batches([model.length(item) for item in inputs], batch_tokens or model.batch_tokens)


def answer_all(model: StagedModel, inputs: Sequence[Any], batch_tokens: int | None) -> list[Answer[Any]]:
    """In the order of the inputs, without the cache."""
    plan = plan_for(model, inputs, batch_tokens)
    return in_order(plan, run_batches(model, [[inputs[index] for index in batch] for batch in plan]))


def run_batches(model: StagedModel, batches: Sequence[Sequence[Any]]) -> Iterator[list[Answer[Any]]]:
    """The answers to each batch, as it finishes."""
    if model.one_at_a_time:
        yield from (run_batch(model, batch) for batch in batches)
        return
    with ThreadPoolExecutor(max_workers=1) as thread:
        upcoming = [thread.submit(model.prepare, batch) for batch in batches[:1]]
        for number, batch in enumerate(batches):
            prepared = upcoming.pop().result()
            if number + 1 < len(batches):
                upcoming.append(thread.submit(model.prepare, batches[number + 1]))
            yield _run(model, batch, prepared)


def run_batch(model: StagedModel, batch: Sequence[Any]) -> list[Answer[Any]]:
    """One batch from start to end, in this thread."""
    groups = [[item] for item in batch] if model.one_at_a_time else [batch]
    return [answer for group in groups for answer in _run(model, group, model.prepare(group))]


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
