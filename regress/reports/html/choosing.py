"""Which examples a page holds, when there are more than it can."""

from collections.abc import Iterable, Iterator

import numpy as np

from regress.gate.judge import Run
from regress.reports.html.changes import Changes
from regress.reports.html.filters import SliceFilter
from regress.tasks.scoring import Ints

_FOR_EACH_KIND, _FOR_EACH_LINK = 500, 20


def by_priority(run: Run, order: Ints, changes: Changes, slices: Iterable[SliceFilter]) -> Ints:
    """`order`, with the first few of every kind, slice and pattern moved up, so that a click on one finds some."""
    unranked = len(order)
    rank = np.full(len(run.flips.suite.examples), unranked)
    rank[order] = np.arange(len(order))
    kinds = [np.flatnonzero(counts) for by_metric in changes.values() for counts in by_metric.values()]
    linked = [*kinds, *_slice_groups(slices, changes), *map(run.flips.patterns.examples_with, run.result.patterns)]
    tier = np.full(unranked + 1, 2)
    for level, groups, size in ((1, kinds, _FOR_EACH_KIND), (0, linked, _FOR_EACH_LINK)):
        for examples in groups:
            tier[np.sort(rank[examples])[:size]] = level
    return order[np.argsort(tier[:unranked], kind="stable")]


def _slice_groups(slices: Iterable[SliceFilter], changes: Changes) -> Iterator[Ints]:
    for one in slices:
        for metric, broken in changes["broken"].items():
            yield one.parts["broken"][metric] if one.parts else one.examples[broken[one.examples] > 0]
