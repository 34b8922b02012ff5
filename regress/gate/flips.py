"""Where two models agree and differ. The only place that counts flips."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regress.gate.result import Pattern
from regress.tasks.data import Predictions, Suite
from regress.tasks.scoring import Bools, Ints, Judgement, Scorer, Tally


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
        # For each example, the parts that new makes, old did not, and gold does not have.
        self.spurious: list[Sequence[Any]] | None = None
        if self.old.extras is not None and self.new.extras is not None:
            pairs = zip(self.old.extras, self.new.extras, strict=True)
            self.spurious = [new_extras and scorer.spurious(old_extras, new_extras) for old_extras, new_extras in pairs]
        self._counts: dict[str, Counts] = {}

    def negative(self, metric: str) -> Bools:
        """For each unit, whether old is right and new is wrong."""
        return self.old.correct[metric] & ~self.new.correct[metric]

    def positive(self, metric: str) -> Bools:
        return self.new.correct[metric] & ~self.old.correct[metric]

    def counts(self, metric: str, selection: Selection | None = None) -> Counts:
        if selection and selection.parts is not None and self.scorer.units[metric].level == "part":
            assert selection.first_parts is not None
            flags = (flags[selection.parts] for flags in self._unit_flags(metric))
            columns = (np.add.reduceat(column, selection.first_parts, dtype=np.int64) for column in flags)
            return Counts(np.diff(selection.first_parts, append=len(selection.parts)), *columns)
        if metric not in self._counts:
            self._counts[metric] = self._count(metric)
        return self._counts[metric].rows(selection.examples) if selection else self._counts[metric]

    def _unit_flags(self, metric: str) -> tuple[Bools, Bools, Bools]:
        return self.old.correct[metric], self.negative(metric), self.positive(metric)

    def _count(self, metric: str) -> Counts:
        units = self.scorer.units[metric]
        counts = Counts(units.sizes, *map(units.per_example, self._unit_flags(metric)))
        if units.level == "whole":
            return counts._replace(old_invalid=self.old.invalid * 1, new_invalid=self.new.invalid * 1)
        return counts._replace(spurious=None if self.spurious is None else np.array(list(map(len, self.spurious))))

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
        extras = self.new.extras and [
            () if skip else parts for skip, parts in zip(waived, self.new.extras, strict=True)
        ]
        forgiven = Judgement(correct, invalid, tallies, extras)
        return Flips(self.suite, self.scorer, self.old_predictions, self.new_predictions, (self.old, forgiven))

    def repairs(self, patched: "Flips") -> "Flips":
        """A comparison whose positive flips are this one's negative flips that `patched`'s new side gets right."""
        unflipped = Judgement({metric: ~self.negative(metric) for metric in self.scorer.units}, self.new.invalid)
        return Flips(self.suite, self.scorer, self.new_predictions, patched.new_predictions, (unflipped, patched.new))

    @cached_property
    def patterns_by_example(self) -> dict[int, list[tuple[str, str]]]:
        """Gold's label and the new model's answer, at each negative flip of the task's labelled metric."""
        patterns: dict[int, list[tuple[str, str]]] = {}
        flipped = self.negative(self.scorer.labelled_metric)
        for index, label, answer in self.answers_at(flipped, self.new_predictions.outputs):
            patterns.setdefault(index, []).append((label, answer))
        return patterns

    def answers_at(self, chosen: Bools, outputs: Sequence[Any]) -> Iterator[tuple[int, str, str]]:
        """For each chosen unit of the labelled metric: its example, gold's label and what the output has there."""
        units, numbers = self.scorer.units[self.scorer.labelled_metric], np.flatnonzero(chosen)
        ends = np.cumsum(units.sizes)
        owners = np.searchsorted(ends, numbers, side="right")
        places = numbers - (ends - units.sizes)[owners]
        answers, answered = [], None
        for unit, owner, place in zip(numbers.tolist(), owners.tolist(), places.tolist(), strict=True):
            if owner != answered:
                answers, answered = self.scorer.answers(owner, outputs[owner]), owner
            yield owner, units.labels[unit] if units.labels else "the reference", answers[place]

    def patterns(self, most: int) -> list[Pattern]:
        counts = Counter(pattern for patterns in self.patterns_by_example.values() for pattern in patterns)
        return [Pattern(self.scorer.labelled_metric, *pattern, flips) for pattern, flips in counts.most_common(most)]


def _mixed(take_old: Bools, old: Tally, new: Tally) -> Tally:
    pairs = zip(old, new, strict=True)
    return Tally._make(
        None if theirs is None or ours is None else np.where(take_old, theirs, ours) for theirs, ours in pairs
    )
