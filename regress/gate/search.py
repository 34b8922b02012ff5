"""Find the slices on which the new model is really worse, and choose those that a report lists."""

from collections import defaultdict

import numpy as np

from regress.gate.flips import Counts, Flips
from regress.gate.measures import measure_metric
from regress.gate.result import Slice
from regress.gate.slices import LABEL, Field, Slicer
from regress.gate.statistics import Resampler, loss_p_value

FALSE_ALARM_RATE = 0.05
_MIN_FLIPPED_EXAMPLES = 5  # fewer can never be significant, so they do not count as tried
_MAX_LISTED = 100  # values of one field


def find_slices(flips: Flips, slicer: Slicer, resampler: Resampler) -> list[Slice]:
    """The regressed slices, most certain first, and then the others of each field with few enough values."""
    counts = {name: _counts(flips, slicer, name) for name in slicer.names if slicer.is_searched(name, 2)}
    losses, tried = [], 0
    for name, by_metric in counts.items():
        for metric, columns in by_metric.items():
            net, starts = columns.positive - columns.negative, slicer.field(name).bounds[:-1]
            totals, squares, flipped = (np.add.reduceat(values, starts) for values in (net, net**2, (net != 0) * 1))
            testable = flipped >= _MIN_FLIPPED_EXAMPLES
            tried += int(testable.sum())
            for index in np.flatnonzero(testable & (totals < 0)).tolist():
                losses.append((loss_p_value(totals[index], squares[index]), name, index, metric))

    regressed: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for p_value, name, index, metric in sorted(losses):
        if p_value * tried < FALSE_ALARM_RATE:  # Bonferroni
            regressed[name, index][metric] = p_value * tried
    listed = [*regressed][:_MAX_LISTED] + [
        (name, index) for name in counts for index in _usual(name, slicer.field(name))
    ]

    slices = []
    for name, index in dict.fromkeys(listed):
        field = slicer.field(name)
        rows = field.rows(index)
        metrics = {
            metric: measure_metric(flips.scorer.units[metric], columns.rows(rows), resampler)
            for metric, columns in counts[name].items()
        }
        slices.append(Slice(name, field.values[index], int(rows.stop - rows.start), metrics, regressed[name, index]))
    return slices


def _counts(flips: Flips, slicer: Slicer, name: str) -> dict[str, Counts]:
    metrics = flips.scorer.units
    wanted = [metric for metric in metrics if metrics[metric].level == "part" or not slicer.narrows_parts(name)]
    return {metric: flips.counts(metric, slicer.field(name).selection) for metric in wanted}


def _usual(name: str, field: Field) -> list[int]:
    """A field that is nearly an id, such as a sentence's text, is listed only where it regressed."""
    sizes = np.diff(field.bounds)
    if name not in (LABEL, "tag") and (len(sizes) > _MAX_LISTED or (len(sizes) > 2 and np.mean(sizes == 1) > 0.9)):
        return []
    return sorted(np.argsort(-sizes, kind="stable")[:_MAX_LISTED].tolist())
