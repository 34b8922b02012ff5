"""Which inputs run together."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

Result = TypeVar("Result")


def plan_batches(lengths: Sequence[int], token_budget: int) -> list[list[int]]:
    """Indexes of inputs in batches of similar length, each within the budget once padded to its longest.

    The longest come first, so a model that does not fit in memory fails at once. An input over the budget runs alone.
    """
    longest_first = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    batches = []
    start = 0
    while start < len(longest_first):
        rows = max(1, token_budget // max(1, lengths[longest_first[start]]))
        batches.append(longest_first[start : start + rows])
        start += rows
    return batches


def in_order(plan: Sequence[Sequence[int]], by_batch: Iterable[Iterable[Result]]) -> list[Result]:
    """The results of each batch of the plan, put back in the order of the inputs."""
    placed = dict(zip(chain(*plan), chain.from_iterable(by_batch), strict=True))
    return [placed[index] for index in range(len(placed))]
