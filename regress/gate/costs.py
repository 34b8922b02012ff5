"""From what was measured of two models to the ratios between them, with their intervals."""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from regress.gate.result import CONFIDENCE, Cost, Footprint, Interval, Timing
from regress.gate.statistics import SEED, student_quantile
from regress.tasks.scoring import Floats, Ints

# What has to be done to know a figure. Each is paid for only when it is asked for.
Measurement = Literal["time", "size", "memory"]
_DRAWS = 4_000


class Figure(NamedTuple):
    field: str  # of a `Footprint`
    ratio: str  # the field of `Cost` that holds new's over old's
    title: str
    measurement: Measurement


FIGURES = (
    Figure("words_per_second", "speedup", "words a second", "time"),
    Figure("latency_p50_ms", "latency_p50_ratio", "latency p50, ms", "time"),
    Figure("latency_p95_ms", "latency_p95_ratio", "latency p95, ms", "time"),
    Figure("size_mb", "size_ratio", "size on disk, MB", "size"),
    Figure("parameters", "parameter_ratio", "parameters", "size"),
    Figure("peak_memory_mb", "memory_ratio", "peak memory, MB", "memory"),
    Figure("peak_gpu_memory_mb", "gpu_memory_ratio", "peak GPU memory, MB", "memory"),
)
# What a rule can name after `cost.`: a ratio, or the new model's own figure.
FIELDS = {name: figure for figure in FIGURES for name in (figure.ratio, figure.field)}


def is_ratio(field: str) -> bool:
    return FIELDS[field].ratio == field


def cost_of(old: Footprint, new: Footprint) -> Cost:
    cost = Cost(old=old, new=new)
    for figure in FIGURES:
        before, after = getattr(old, figure.field), getattr(new, figure.field)
        if before and after is not None:
            setattr(cost, figure.ratio, after / before)
        if interval := _interval(cost, figure.ratio, CONFIDENCE):
            cost.intervals[figure.ratio] = interval
    return cost


def timed_footprint(timing: Timing) -> Footprint:
    return Footprint(
        words_per_second=timing.words_per_second,
        latency_p50_ms=timing.latency_ms(50),
        latency_p95_ms=timing.latency_ms(95),
        timing=timing,
    )


def figure_of(cost: Cost, field: str, confidence: float) -> tuple[float | None, Interval | None]:
    """The value that a rule on this field sees, and its interval."""
    return _value(cost, field), _interval(cost, field, confidence)


def _value(cost: Cost, field: str) -> float | None:
    return getattr(cost if is_ratio(field) else cost.new, field, None)


def _interval(cost: Cost, field: str, confidence: float) -> Interval | None:
    """Whole turns are resampled, the same ones for both models, since they shared the machine's state."""
    value, figure = _value(cost, field), FIELDS[field]
    old, new = (side.timing if side else None for side in (cost.old, cost.new))
    if value is None or figure.measurement != "time" or old is None or new is None:
        return None
    turns = len(new.seconds if figure.field == "words_per_second" else new.latencies_ms)
    chosen = np.random.default_rng(SEED).integers(turns, size=(_DRAWS, turns))
    draws = _resampled(new, figure, chosen) / (_resampled(old, figure, chosen) if is_ratio(field) else 1)
    # With few turns, plain percentiles are too narrow. These are widened as Student's interval is.
    normal = NormalDist()
    tail = normal.cdf(-math.sqrt(turns / (turns - 1)) * student_quantile((1 + confidence) / 2, turns - 1))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return min(float(low), value), max(float(high), value)


def _resampled(timing: Timing, figure: Figure, chosen: Ints) -> Floats:
    if figure.field == "words_per_second":
        speeds: Floats = np.take(timing.words, chosen).sum(1) / np.take(timing.seconds, chosen).sum(1)
        return speeds
    latencies = np.array(timing.latencies_ms)[chosen].reshape(len(chosen), -1)
    percentiles: Floats = np.percentile(latencies, 50 if figure.field == "latency_p50_ms" else 95, axis=1)
    return percentiles
