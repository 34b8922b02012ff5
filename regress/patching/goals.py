"""Which setting to ship.

The setting that just meets a goal on dev owes that partly to luck, and tends to miss it on other data. So each goal
has to be met with a margin of one standard error, over dev's examples.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from numpy.typing import NDArray

from regress.errors import RegressError
from regress.gate.flips import Flips
from regress.gate.outcomes import apply_checks
from regress.gate.result import Cost
from regress.gate.rules import COST, RATES, Check
from regress.gate.slices import EmptySliceError, Slicer
from regress.gate.statistics import Resampler
from regress.patching.request import DEFAULT_KEEP_GAIN
from regress.patching.trials import Trial, right_in_each

ONE_STANDARD_ERROR = 0.68  # as the confidence of an interval

_resampler_for = cache(Resampler)


def clears_margin(surplus: NDArray[Any]) -> bool:
    """Whether the sum, over the examples, is above zero by its standard error."""
    return bool(surplus.sum() >= math.sqrt(len(surplus)) * surplus.std())


@dataclass(frozen=True)
class Goal:
    """With no limit at all, every setting meets it."""

    metric: str
    untreated: Flips
    keep_gain: float | None = None
    min_accuracy: float | None = None
    max_nfr: float | None = None
    checks: Sequence[Check] = field(default_factory=list)  # on dev

    @property
    def gain(self) -> int:
        """Of the update, in units."""
        counts = self.untreated.counts(self.metric)
        return int(counts.positive.sum() - counts.negative.sum())

    @property
    def text(self) -> str:
        if self.checks:
            return "to pass the rules"
        phrases = {
            "keeps {:g}% of the gain": self.keep_gain,
            "has an accuracy of {:g}% or more": self.min_accuracy,
            "has an NFR of {:g}% or less": self.max_nfr,
        }
        limits = " and ".join(phrase.format(100 * limit) for phrase, limit in phrases.items() if limit is not None)
        aim = "the most accurate setting" if self._limits_flips_alone else "the setting with the fewest flips"
        return f"{aim} that {limits}" if limits else aim

    @property
    def _limits_flips_alone(self) -> bool:
        return self.max_nfr is not None and self.keep_gain is None and self.min_accuracy is None

    def is_met(self, flips: Flips) -> bool:
        counts = flips.counts(self.metric)
        return (
            (self.keep_gain is None or self._keeps(flips, self.keep_gain))
            and (self.min_accuracy is None or clears_margin(right_in_each(counts) - self.min_accuracy * counts.total))
            and (self.max_nfr is None or clears_margin(self.max_nfr * counts.total - counts.negative))
            and not any(self._breaks(flips, check) for check in self.checks)
        )

    def choose(self, meeting: Sequence[Trial]) -> Trial | None:
        """Of those that meet it. Where the rules leave a choice, the default goal makes it if it can."""
        keeping = [trial for trial in meeting if self.checks and self._keeps(trial.flips, DEFAULT_KEEP_GAIN)]
        for_accuracy = not keeping if self.checks else self._limits_flips_alone

        def rank(trial: Trial) -> tuple[int, int]:
            counts = trial.flips.counts(self.metric)
            flipped, right = int(counts.negative.sum()), int(right_in_each(counts).sum())
            return (-right, flipped) if for_accuracy else (flipped, -right)

        return min(keeping or meeting, key=rank, default=None)

    def out_of_reach(self, trials: Sequence[Trial]) -> list[str]:
        """The rules that no setting passes."""
        return [check.name for check in self.checks if all(self._breaks(trial.flips, check) for trial in trials)]

    def _keeps(self, flips: Flips, share: float) -> bool:
        patched, untreated = flips.counts(self.metric), self.untreated.counts(self.metric)
        surplus = patched.positive - patched.negative - share * (untreated.positive - untreated.negative)
        return self.gain > 0 and clears_margin(surplus)

    @staticmethod
    def _breaks(flips: Flips, check: Check) -> bool:
        """A figure of zero has no spread to take a margin from, unless the rule itself asks for an interval."""
        [outcome] = apply_checks([check], flips, flips, Cost(), _resampler_for)
        is_clean = not outcome.value and check.min is None and check.confidence == ONE_STANDARD_ERROR
        return outcome.status != "pass" and not (is_clean and (check.max or 0) >= 0)


def checks_on_dev(checks: Sequence[Check], suite_size: int, dev: Flips) -> tuple[list[Check], list[str]]:
    """The rules that block, as they read on dev with the margin; and the names of those that dev cannot judge."""
    slicer, moved, left_out = Slicer(dev.suite, dev.scorer), [], []
    for check in (check for check in checks if check.severity == "block"):
        try:
            on_dev = _moved(check, suite_size, dev, slicer)
            apply_checks([on_dev], dev, dev, Cost(), _resampler_for)  # it raises where there is no data
            moved.append(on_dev)
        except (EmptySliceError, RegressError):
            left_out.append(check.name)
    return moved, left_out


def _moved(check: Check, suite_size: int, dev: Flips, slicer: Slicer) -> Check:
    selection = slicer.select(check.slice) if check.slice else None
    if check.field in RATES or check.target == COST:
        return replace(check, selection=selection, confidence=max(check.confidence or 0.0, ONE_STANDARD_ERROR))
    # A count grows with the examples that it is taken over.
    scale = len((selection or dev.everything).examples) / (
        len(check.selection.examples) if check.selection else suite_size
    )
    low, high = (None if limit is None else limit * scale for limit in (check.min, check.max))
    return replace(check, selection=selection, min=low, max=high)
