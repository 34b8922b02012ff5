"""Which inputs run together."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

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


class Batches(Sequence[list[Any]]):
    """The inputs of each batch, fetched only when it is asked for: those of a large suite are kept packed."""

    def __init__(self, inputs: Sequence[Any], plan: Sequence[Sequence[int]]) -> None:
        self._inputs, self._plan = inputs, plan

    def __len__(self) -> int:
        return len(self._plan)

    def __getitem__(self, number: Any) -> Any:
        return [self._inputs[index] for index in self._plan[number]]


def runs_of(size: int, total: int) -> list[range]:
    """A plan that takes the inputs as they come."""
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def in_order(plan: Sequence[Sequence[int]], by_batch: Iterable[Iterable[Result]]) -> list[Result]:
    """The results of each batch of the plan, put back in the order of the inputs."""
    placed = dict(zip(chain(*plan), chain.from_iterable(by_batch), strict=True))
    return [placed[index] for index in range(len(placed))]
