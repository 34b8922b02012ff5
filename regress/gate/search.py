"""Find the slices on which the new model is really worse, and choose those that a report lists."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regress.gate.flips import Flips
from regress.gate.measures import measure_metric
from regress.gate.result import Slice
from regress.gate.slices import LABEL, Slicer
from regress.gate.statistics import Resampler, loss_p_value

FALSE_ALARM_RATE = 0.05
_MIN_FLIPPED_EXAMPLES = 5  # fewer can never be significant, so they do not count as tried
_MAX_LISTED = 100  # values of one field


def find_slices(flips: Flips, slicer: Slicer, resampler: Resampler) -> list[Slice]:
    """The regressed slices, most certain first, and then the others of each field with few enough values."""
    names = list(filter(slicer.is_searched, slicer.names))
    losses, tried = [], 0
    for name in names:
        for metric in _metrics(flips, slicer, name):
            totals, squares, flipped = _net_flips(flips, slicer, name, metric)
            testable = flipped >= _MIN_FLIPPED_EXAMPLES
            tried += int(testable.sum())
            for index in np.flatnonzero(testable & (totals < 0)).tolist():
                losses.append((loss_p_value(totals[index], squares[index]), name, index, metric))

    regressed: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for p_value, name, index, metric in sorted(losses):
        if p_value * tried < FALSE_ALARM_RATE:  # Bonferroni
            regressed[name, index][metric] = p_value * tried
    listed = [*regressed][:_MAX_LISTED] + [(name, index) for name in names for index in _usual(slicer, name)]

    slices = []
    for name, index in dict.fromkeys(listed):
        selection = slicer.slice(name, index)
        metrics = {
            metric: measure_metric(flips.scorer.units[metric], flips.counts(metric, selection), resampler)
            for metric in _metrics(flips, slicer, name)
        }
        value = slicer.field(name).values[index]
        slices.append(Slice(name, value, len(selection.examples), metrics, regressed[name, index]))
    return slices


def _metrics(flips: Flips, slicer: Slicer, name: str) -> list[str]:
    return [
        metric
        for metric, units in flips.scorer.units.items()
        if units.level == "part" or not slicer.narrows_parts(name)
    ]


def _net_flips(flips: Flips, slicer: Slicer, name: str, metric: str) -> list[NDArray[Any]]:
    """For each slice of a field: the sum of its examples' net flips, that of their squares, and how many are not 0."""
    field = slicer.field(name)
    net = flips.net(metric, field.members, of_units=slicer.narrows_parts(name))
    places = np.flatnonzero(net)
    slices, examples = (
        np.searchsorted(field.bounds, places, side="right") - 1,
        slicer.examples_of(name, field.members[places]),
    )
    starts = np.flatnonzero(np.diff(slices, prepend=-1) | np.diff(examples, prepend=-1))
    by_example = np.add.reduceat(net[places], starts, dtype=np.int64)
    columns = by_example, by_example**2, by_example != 0
    return [np.bincount(slices[starts], column, len(field.values)) for column in columns]


def _usual(slicer: Slicer, name: str) -> list[int]:
    """A field that is nearly an id, such as a sentence's text, is listed only where it regressed."""
    field = slicer.field(name)
    sizes = np.diff(field.bounds)
    if name not in (LABEL, "tag") and (len(sizes) > _MAX_LISTED or (len(sizes) > 2 and np.mean(sizes == 1) > 0.9)):
        return []
    if len(sizes) > _MAX_LISTED and slicer.narrows_parts(name):  # those in the most examples, not with the most parts
        sizes = np.array([len(slicer.slice(name, index).examples) for index in range(len(sizes))])
    return sorted(np.argsort(-sizes, kind="stable")[:_MAX_LISTED].tolist())
