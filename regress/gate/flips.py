"""Where two models agree and differ. The only place that counts flips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regress.gate.patterns import Patterns
from regress.tasks.data import Predictions, Suite
from regress.tasks.scoring import Bools, Codes, Ints, Judgement, Scorer, Tally

_UNITS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Selection:
    """Some examples and, in a slice by label, only some of their parts."""

    examples: Ints
    parts: Ints | None = None  # grouped like `examples`
    first_parts: Ints | None = None  # where each example's group starts in `parts`


class Counts(NamedTuple):
    """One metric's counts for each of some examples. None where the metric has no such count."""

    total: Ints
    old_correct: Ints
    negative: Ints
    positive: Ints
    spurious: Ints | None = None
    old_invalid: Ints | None = None
    new_invalid: Ints | None = None

    def rows(self, rows: Ints | slice) -> "Counts":
        return Counts._make(None if column is None else column[rows] for column in self)


class Flips:
    def __init__(
        self,
        suite: Suite,
        scorer: Scorer,
        old: Predictions,
        new: Predictions,
        judgements: tuple[Judgement, Judgement] | None = None,
    ) -> None:
        self.suite, self.scorer = suite, scorer
        self.old_predictions, self.new_predictions = old, new
        self.old, self.new = judgements or (scorer.judge(old.outputs), scorer.judge(new.outputs))
        self.everything = Selection(np.arange(len(suite.examples)))
        self._counts: dict[str, Counts] = {}

    def negative(self, metric: str) -> Bools:
        """For each unit, whether old is right and new is wrong."""
        return self.old.correct[metric] & ~self.new.correct[metric]

    def positive(self, metric: str) -> Bools:
        return self.new.correct[metric] & ~self.old.correct[metric]

    def counts(self, metric: str, selection: Selection | None = None) -> Counts:
        if selection and selection.parts is not None and self.scorer.units[metric].level == "part":
            assert selection.first_parts is not None
            flags = self._unit_flags(metric, selection.parts)
            columns = (np.add.reduceat(column, selection.first_parts, dtype=np.int64) for column in flags)
            return Counts(np.diff(selection.first_parts, append=len(selection.parts)), *columns)
        if metric not in self._counts:
            self._counts[metric] = self._count(metric)
        return self._counts[metric].rows(selection.examples) if selection else self._counts[metric]

    def net(self, metric: str, members: Ints, of_units: bool) -> Ints:
        """Positive less negative flips, for each of these examples or units."""
        if of_units:
            return (self.new.correct[metric].astype(np.int8) - self.old.correct[metric])[members]
        counts = self.counts(metric)
        return counts.positive[members] - counts.negative[members]

    def _unit_flags(self, metric: str, units: Ints | slice = slice(None)) -> tuple[Bools, Bools, Bools]:
        """Whether old is right on each of these units, and whether it is a negative flip or a positive one."""
        old, new = self.old.correct[metric][units], self.new.correct[metric][units]
        return old, old & ~new, new & ~old

    def spurious(self, index: int) -> list[Any]:
        """The example's parts that new makes, old did not, and gold does not have."""
        assert self.old.extras is not None and self.new.extras is not None
        return self.scorer.spurious(self.old.extras[index], self.new.extras[index])

    @cached_property
    def _spurious_counts(self) -> Ints | None:
        if self.old.extras is None or self.new.extras is None:
            return None
        pairs = zip(self.old.extras, self.new.extras, strict=True)
        return np.fromiter((len(new and self.scorer.spurious(old, new)) for old, new in pairs), np.int64)

    def _count(self, metric: str) -> Counts:
        units = self.scorer.units[metric]
        counts = Counts(units.sizes, *map(units.per_example, self._unit_flags(metric)))
        if units.level == "whole":
            return counts._replace(
                old_invalid=self.old.invalid.astype(np.int32), new_invalid=self.new.invalid.astype(np.int32)
            )
        return counts._replace(spurious=self._spurious_counts)

    def worsened(self) -> Bools:
        """For each example, whether it has a negative flip, a spurious part or a newly invalid output."""
        worse = self.new.invalid & ~self.old.invalid
        for counts in map(self.counts, self.scorer.units):
            worse |= (counts.negative if counts.spurious is None else counts.negative + counts.spurious) > 0
        return worse

    def forgiving(self, waived: Bools) -> "Flips":
        """The same comparison, with whatever the new model lost on the waived examples given back to it."""
        correct = {
            metric: self.new.correct[metric] | (self.old.correct[metric] & np.repeat(waived, units.sizes))
            for metric, units in self.scorer.units.items()
        }
        tallies = {name: _mixed(waived, self.old.tallies[name], tally) for name, tally in self.new.tallies.items()}
        invalid = self.new.invalid & (self.old.invalid | ~waived)
        judgements = self.old, Judgement(correct, invalid, tallies)
        forgiven = Flips(self.suite, self.scorer, self.old_predictions, self.new_predictions, judgements)
        if self._spurious_counts is not None:
            forgiven._spurious_counts = self._spurious_counts * ~waived
        return forgiven

    def repairs(self, patched: "Flips") -> "Flips":
        """A comparison whose positive flips are this one's negative flips that `patched`'s new side gets right."""
        unflipped = Judgement({metric: ~self.negative(metric) for metric in self.scorer.units}, self.new.invalid)
        return Flips(self.suite, self.scorer, self.new_predictions, patched.new_predictions, (unflipped, patched.new))

    def answers_at(self, chosen: Bools, outputs: Sequence[Any]) -> Iterator[tuple[int, str, str]]:
        """For each chosen unit of the labelled metric: its example, gold's label and what the output has there."""
        units, numbers = self.scorer.units[self.scorer.labelled_metric], np.flatnonzero(chosen)
        answers, answered = [], None
        for batch in np.array_split(numbers, len(numbers) // _UNITS_AT_ONCE + 1):
            owners = units.owners(batch)
            places = (batch - units.bounds[owners]).tolist()
            labels = units.labels.at(batch) if units.labels else ["the reference"] * len(batch)
            for owner, place, label in zip(owners.tolist(), places, labels, strict=True):
                if owner != answered:
                    answers, answered = self.scorer.answers(owner, outputs[owner]), owner
                yield owner, label, answers[place]

    @cached_property
    def patterns(self) -> Patterns:
        metric = self.scorer.labelled_metric
        flipped = self.negative(metric)
        kinds: Codes[tuple[str, str]] = Codes()
        codes = kinds.of((label, answer) for _, label, answer in self.answers_at(flipped, self.new_predictions.outputs))
        return Patterns(metric, list(kinds), codes, self.scorer.units[metric].owners(np.flatnonzero(flipped)))


def _mixed(take_old: Bools, old: Tally, new: Tally) -> Tally:
    pairs = zip(old, new, strict=True)
    return Tally._make(
        None if theirs is None or ours is None else np.where(take_old, theirs, ours) for theirs, ours in pairs
    )
