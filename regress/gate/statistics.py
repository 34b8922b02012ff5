"""Paired intervals and tests.

Intervals come from the Bayesian bootstrap: each draw gives every example a random weight, the same for both
models, so the parts of one example move together. Each draw also adds one imagined example that is as likely to
count against the figure as for it. That keeps an interval honest when few flips or none were seen: with one unit
an example, it makes the interval the mid-p binomial one.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from regress.gate.result import CONFIDENCE, Interval
from regress.tasks.scoring import Floats, Ints

SEED = 0
MAX_GROUPS = 1_000  # more examples are dealt into this many groups, so that the work is linear in the suite
_DRAWS_IN_TAIL = 50
_HALF_FADED = 50  # flipped examples


class Resampler:
    def __init__(self, confidence: float = CONFIDENCE, seed: int = SEED) -> None:
        self._tail, self._seed = (1 - confidence) / 2, seed
        draws = min(max(round(_DRAWS_IN_TAIL / self._tail), 2_000), 40_000)
        random = np.random.default_rng(seed)
        imagined, counts_for = random.standard_exponential(draws), random.random(draws) < 0.5
        self._imagined_for, self._imagined_against = imagined * counts_for, imagined * ~counts_for
        self._weights = random.standard_exponential((MAX_GROUPS, draws), dtype=np.float32)

    def sums(self, columns: Sequence[Ints]) -> Floats:
        """Each column's sum in each draw: (columns, draws)."""
        examples = len(columns[0])
        if examples > MAX_GROUPS:
            groups = self._groups(examples)
            columns = [np.bincount(groups, column, MAX_GROUPS) for column in columns]
        return np.array(columns, np.float32) @ self._weights[: min(examples, MAX_GROUPS)]

    def class_sums(self, values: Ints, classes: Ints, width: int) -> Floats:
        """The sum of each class's values in each draw: (draws, width)."""
        groups = min(len(values), MAX_GROUPS)
        table = np.bincount(self._groups(len(values)) * width + classes, values, groups * width)
        return self._weights[:groups].T @ table.reshape(groups, width).astype(np.float32)

    def _groups(self, examples: int) -> Ints:
        return _deal(examples, self._seed)

    def imagined(self, events: Ints, sizes: Ints) -> tuple[Floats, Floats]:
        """How many units the imagined example adds for the figure, and against it, in each draw.

        It is as large as the clusters that the events come in. Until enough are seen, that is a whole example.
        """
        size = max(sizes.sum() / max(np.count_nonzero(sizes), 1), 1)
        cluster = (np.square(events, dtype=np.int64).sum() + size**2) / (np.abs(events).sum() + size)
        return cluster * self._imagined_for, cluster * self._imagined_against

    def imagined_change(self, net: Ints, sizes: Ints) -> tuple[Floats, Floats]:
        """The same for a difference. Real flips soon go both ways, so the imagined example fades as they grow."""
        up, down = self.imagined(net, sizes)
        fading = 1 / (1 + np.count_nonzero(net) / _HALF_FADED)
        return fading * up, fading * down

    def interval(self, draws: Floats, value: float) -> Interval:
        cut = int(self._tail * len(draws))
        ordered = np.sort(draws)
        return min(float(ordered[cut]), value), max(float(ordered[-1 - cut]), value)


@lru_cache(maxsize=2)
def _deal(examples: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(examples) % MAX_GROUPS


def student_quantile(probability: float, degrees_of_freedom: int) -> float:
    """The normal quantile with Cornish and Fisher's first correction."""
    normal = NormalDist().inv_cdf(probability)
    return normal + (normal**3 + normal) / (4 * degrees_of_freedom)


def exact_paired_test(negative: int, positive: int) -> float:
    """McNemar's exact two-sided p-value: were the models as accurate, each flip would go either way alike."""
    flips, fewer = negative + positive, min(negative, positive)
    chosen = np.arange(1, fewer + 1)
    log_ways = np.concatenate([[0.0], np.cumsum(np.log((flips - chosen + 1) / chosen))])
    return min(1.0, 2 * float(np.exp(log_ways - flips * math.log(2)).sum()))


def loss_p_value(net: float, squares: float) -> float:
    """One-sided p-value for a net loss, from the sum of each example's net flips and the sum of their squares.

    Swapping the models on an example only changes its sign. This is the normal limit of that test, with a
    continuity correction; in the far tail, where a corrected search decides, it errs towards no alarm.
    """
    return 0.5 * math.erfc((-net - 1) / math.sqrt(2 * squares))
