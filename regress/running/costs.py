"""Time several models side by side.

They take short turns on the same inputs, so whatever else slows the machine slows them all alike.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

from regress.gate.result import Timing
from regress.models.protocols import StagedModel
from regress.running.runner import plan_for, run_batch

DEFAULT_SECONDS = 10.0
MIN_TURNS, MAX_TURNS = 8, 60
SINGLES_IN_TURN = 8  # in a row, as a server would see them, with the weights still in the processor's cache
_SHARE_FOR_BATCHES = 0.7
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2

Item = TypeVar("Item")


def time_models(
    models: Sequence[StagedModel],
    inputs: Sequence[Any],
    batch_tokens: Sequence[int | None] | None = None,
    seconds: float = DEFAULT_SECONDS,
    min_turns: int | None = None,
) -> list[Timing]:
    """Each model's speed in the batches that the gate would give it, and its latency on single inputs.

    `batch_tokens` has a budget for each model; None is the model's own. It takes about `seconds` for each model,
    or longer if `min_turns` do (by default, enough for an interval).
    Read `words_per_second` and `latency_ms(50)` off the timings.
    """
    budgets = batch_tokens or [None] * len(models)
    plans = [
        [[inputs[index] for index in batch] for batch in plan_for(model, inputs, budget)]
        for model, budget in zip(models, budgets, strict=True)
    ]
    by_length = sorted(inputs, key=count_words)

    def batches(place: int, turn: int, size: int) -> tuple[int, float]:
        chosen = _spread(plans[place], turn, size)
        words = sum(count_words(item) for batch in chosen for item in batch)
        return words, sum(_seconds(models[place], batch) for batch in chosen)

    def singles(place: int, turn: int) -> list[float]:
        return [round(1000 * _seconds(models[place], [item]), 4) for item in _spread(by_length, turn, SINGLES_IN_TURN)]

    # The first calls load kernels and size buffers. The second batch tells how many of them fill a turn.
    places = range(len(models))
    for place in places:
        batches(place, 0, 1)
        singles(place, 0)
    batch_seconds = sum(batches(place, 1, 1)[1] for place in places)
    allowed = seconds * len(models)
    size = math.ceil(_SHARE_FOR_BATCHES * allowed / MAX_TURNS / batch_seconds)

    turns = partial(_turns, min_turns or MIN_TURNS)
    fast = _take_turns(partial(batches, size=size), len(models), turns(_SHARE_FOR_BATCHES * allowed))
    alone = _take_turns(singles, len(models), turns((1 - _SHARE_FOR_BATCHES) * allowed))
    return [
        Timing([words for words, _ in turns], [round(taken, 7) for _, taken in turns], latencies)
        for turns, latencies in zip(fast, alone, strict=True)
    ]


def count_words(item: Any) -> int:
    """Words between spaces, which are the same whatever the tokenizer. An empty input counts as one."""
    parts = (item,) if isinstance(item, str) else getattr(item, "words", item)
    return max(1, sum(len(part.split()) for part in parts))


def _take_turns(take: Callable[[int, int], Item], models: int, turns: Iterator[int]) -> list[list[Item]]:
    """What each model gave in each turn. They take it in turns to go first, too."""
    taken: list[list[Item]] = [[] for _ in range(models)]
    for turn in turns:
        for step in range(models):
            place = (turn + step) % models
            taken[place].append(take(place, turn))
    return taken


def _turns(least: int, seconds: float) -> Iterator[int]:
    deadline = time.perf_counter() + seconds
    for done in count():
        if done == MAX_TURNS or (done >= least and time.perf_counter() > deadline):
            return
        yield done + 2  # the warm-up had the first two


def _spread(items: Sequence[Item], turn: int, size: int) -> list[Item]:
    """Steps of the golden ratio cover the items evenly, from short inputs to long, however soon the turns end."""
    return [items[int(step * _GOLDEN_RATIO % 1 * len(items))] for step in range(turn * size, (turn + 1) * size)]


def _seconds(model: StagedModel, batch: Sequence[Any]) -> float:
    """The answers are plain Python values, so a GPU has finished by the time they are back."""
    started = time.perf_counter()
    run_batch(model, batch)
    return time.perf_counter() - started
