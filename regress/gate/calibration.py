"""Limits just above what retraining alone does.

Each ordered pair of retrains is one comparison that ought to pass. A figure varies between such pairs for two
reasons. Examples flip independently, and the width of the figure's interval measures that well. A seed can also be
lucky on the whole suite, and only the few retrains show that, so this part gets Student's wider quantile.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import NormalDist, fmean, pvariance

from regress.gate.flips import Flips
from regress.gate.outcomes import measure
from regress.gate.result import CONFIDENCE
from regress.gate.statistics import Resampler, student_quantile
from regress.tasks.scoring import Scorer

Pair = tuple[int, int]  # the retrains taken as old and new
_STEP = 0.0001  # limits are written to a hundredth of a point


@dataclass(frozen=True)
class Figure:
    """One figure over all pairs, signed so that more is worse."""

    name: str
    harm: dict[Pair, float]
    noise: float  # its standard deviation from the examples alone

    @property
    def is_change(self) -> bool:
        return self.name.endswith(".delta")


def figures_of(scorer: Scorer, comparisons: dict[Pair, Flips], resampler: Resampler) -> list[Figure]:
    wanted = {name: ["nfr", "delta"] for name in scorer.units}
    if scorer.counts_spurious:
        wanted[scorer.labelled_metric].append("spurious_rate")
    wanted[list(scorer.units)[-1]].append("invalid_rate")
    wanted |= {name: ["delta"] for name in scorer.scores if name in ("f1", "f05", "macro_f1")}

    figures, deviations = [], NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    for target, fields in wanted.items():
        measured = {pair: measure(flips, target, None, resampler) for pair, flips in comparisons.items()}
        for field in fields:
            if all(field in score.intervals for score in measured.values()):
                sign, worse_end = (-1, 0) if field == "delta" else (1, 1)
                harm = {pair: sign * getattr(score, field) for pair, score in measured.items()}
                reach = fmean(sign * score.intervals[field][worse_end] - harm[pair] for pair, score in measured.items())
                figures.append(Figure(f"{target}.{field}", harm, reach / deviations))
    return figures


def limits(figures: Sequence[Figure], retrains: Sequence[int], false_block_rate: float) -> dict[str, float]:
    """The most harm to allow in each figure, sharing the false-block rate equally among them."""
    count = len(retrains)
    probability = 1 - false_block_rate / len(figures)
    normal, student = NormalDist().inv_cdf(probability), student_quantile(probability, count - 1)
    allowed = {}
    for figure in figures:
        seen = [figure.harm[pair] for pair in permutations(retrains, 2)]
        # A change averages zero by symmetry. The mean of a flip rate is an estimate, with an error of its own.
        widening = 1 if figure.is_change else 1 + 1 / count
        luck = max(widening * pvariance(seen) - figure.noise**2, 0)
        margin = math.sqrt(widening * (normal**2 * figure.noise**2 + student**2 * luck))
        allowed[figure.name] = (math.floor(max(fmean(seen) + margin, *seen) / _STEP) + 1) * _STEP
    return allowed


def held_out_blocks(figures: Sequence[Figure], count: int, false_block_rate: float) -> tuple[int, int]:
    """How many comparisons are blocked, and of how many, when each retrain meets limits set without it."""
    blocked = []
    for new in range(count if count > 2 else 0):
        others = [retrain for retrain in range(count) if retrain != new]
        allowed = limits(figures, others, false_block_rate)
        blocked += [any(figure.harm[old, new] > allowed[figure.name] for figure in figures) for old in others]
    return sum(blocked), len(blocked)


def rules_text(figures: Sequence[Figure], count: int, suite_hash: str, false_block_rate: float) -> str:
    lines = [
        f"# Calibrated on {count} retrains of one recipe.",
        f"# Expect these rules to block a further retrain at most about {100 * false_block_rate:g}% of the time.",
    ]
    blocked, tried = held_out_blocks(figures, count, false_block_rate)
    if tried:
        lines.append(
            f"# With each retrain left out in turn and judged as new, {blocked} of {tried} comparisons were blocked."
        )
    lines += [f"suite: {suite_hash[:23]}", "rules:"]
    allowed = limits(figures, range(count), false_block_rate)
    for figure in figures:
        sign, key = (-1, "min") if figure.is_change else (1, "max")
        low, high = sorted(sign * extreme(figure.harm.values()) + 0.0 for extreme in (min, max))
        lines.append(f"  - metric: {figure.name}  # between retrains: {low:.2%} to {high:.2%}")
        lines.append(f"    {key}: {sign * allowed[figure.name]:.2%}")
    return "\n".join(lines) + "\n"
