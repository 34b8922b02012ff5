"""What a task tells the gate: which units exist, which are right, and the counts behind its corpus scores."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

# What an output has at a unit, when that is not another label.
MISSED = "(nothing)"
INVALID = "(invalid output)"
OTHER_HEAD = "(another head)"
OTHER_BOUNDS = "(other boundaries)"
OTHER_CHANGE = "(another change)"
UNCHANGED = "(left as it was)"
NOTES = frozenset([MISSED, INVALID, OTHER_HEAD, OTHER_BOUNDS, OTHER_CHANGE, UNCHANGED])


Value = TypeVar("Value", bound=Hashable)


class Codes(defaultdict[Value, int], Generic[Value]):
    """Numbers values from 0, in the order that they are first looked up."""

    def __init__(self, first: Iterable[Value] = ()) -> None:
        super().__init__(count().__next__)
        self.of(first)

    def of(self, values: Iterable[Value]) -> Ints:
        return np.fromiter(map(self.__getitem__, values), np.int32)


class Labels(NamedTuple):
    names: list[str]  # each once
    codes: Ints  # for each unit, its label's place among them

    @classmethod
    def of(cls, labels: Iterable[str]) -> "Labels | None":
        codes: Codes[str] = Codes()
        coded = codes.of(labels)
        return cls(list(codes), coded.astype(np.min_scalar_type(len(codes)))) if codes else None

    def in_use(self) -> "Labels | None":
        """Without the names that no unit has."""
        is_used = np.zeros(len(self.names), np.bool_)
        is_used[self.codes] = True
        codes = (np.cumsum(is_used) - 1).astype(self.codes.dtype)[self.codes]
        return Labels(list(compress(self.names, is_used)), codes) if len(codes) else None

    def at(self, units: Ints | slice) -> list[str]:
        return list(map(self.names.__getitem__, self.codes[units].tolist()))


@dataclass(frozen=True)
class Units:
    """The units of one metric, in the order of the examples."""

    level: Literal["part", "whole"]
    noun: str  # in the plural
    sizes: Ints  # how many each example has
    labels: Labels | None = None  # gold's

    @classmethod
    def whole(cls, noun: str, examples: int, labels: Labels | None = None) -> "Units":
        return cls("whole", noun, np.ones(examples, dtype=np.int64), labels)

    @cached_property
    def bounds(self) -> Ints:
        """Example `i` has the units from `bounds[i]` to before `bounds[i + 1]`."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def owners(self, units: Ints) -> Ints:
        """The example that each of these units is in."""
        return np.searchsorted(self.bounds, units, side="right") - 1

    def per_example(self, flags: Bools) -> Ints:
        """How many of each example's units are flagged."""
        running = np.zeros(len(flags) + 1, np.int32)
        running[1:] = flags
        return np.diff(np.cumsum(running, out=running)[self.bounds])


class Tally(NamedTuple):
    """For each example, the parts that were right, predicted and in gold; by class when a score averages classes."""

    hits: Ints
    predicted: Ints
    gold: Ints
    gold_class: Ints | None = None
    predicted_class: Ints | None = None

    def rows(self, rows: Ints) -> "Tally":
        return Tally._make(None if column is None else column[rows] for column in self)


# From summed hits, predicted and gold, each of shape (..., classes), to a score of shape (...).
Formula = Callable[[Floats, Floats, Floats], Floats]


def _ratio(numerator: Floats, denominator: Floats, empty: float) -> Floats:
    quotient: Floats = np.divide(
        numerator, denominator, out=np.full(numerator.shape, float(empty)), where=denominator > 0
    )
    return quotient


def precision(empty: float = 0.0) -> Formula:
    return lambda hits, predicted, gold: _ratio(hits, predicted, empty)[..., 0]


def recall(empty: float = 0.0) -> Formula:
    return lambda hits, predicted, gold: _ratio(hits, gold, empty)[..., 0]


def f_score(beta: float = 1.0, empty: float = 0.0) -> Formula:
    return lambda hits, predicted, gold: _ratio((1 + beta**2) * hits, beta**2 * gold + predicted, empty)[..., 0]


def macro_f1(hits: Floats, predicted: Floats, gold: Floats) -> Floats:
    """The mean over the classes that gold or the output has, as scikit-learn takes it."""
    mean: Floats = _ratio(2 * hits, gold + predicted, 0).sum(-1) / np.maximum((gold + predicted > 0).sum(-1), 1)
    return mean


@dataclass(frozen=True)
class Judgement:
    """How one model did."""

    correct: dict[str, Bools]  # by metric, for each unit
    invalid: Bools  # for each example
    tallies: dict[str, Tally] = field(default_factory=dict)  # by score
    extras: Sequence[Sequence[Hashable]] | None = None  # for each example, the parts made that gold does not have


class Scorer(ABC):
    """Judges outputs against one suite. Part-level metrics come first, and the strictest whole-level one last."""

    units: dict[str, Units]
    scores: dict[str, Formula]
    conventions: dict[str, str]
    labelled_metric: str  # the one whose flips are grouped into patterns
    unscored_labels: Collection[str] = ()  # that gold has, but on none of that metric's units
    counts_spurious = False  # on `labelled_metric`

    @abstractmethod
    def judge(self, outputs: Sequence[Any]) -> Judgement: ...

    @abstractmethod
    def answers(self, index: int, output: Any) -> list[str]:
        """What the output has at each of the example's units of `labelled_metric`: a label, or a note in brackets."""

    def spurious(self, old_extras: Sequence[Any], new_extras: Sequence[Any]) -> list[Any]:
        made_before = set(old_extras)
        return [part for part in new_extras if part not in made_before]

    def label_parts(self, label: str) -> Sequence[str]:
        """The labels that a unit's label is made of."""
        return (label,)

    def unfit_baseline(self, outputs: Sequence[Any]) -> str | None:
        """Why these outputs would be wrong for their form alone, and so hide flips if they were the old model's."""
        return None
