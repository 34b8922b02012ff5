"""Apply the rules to the flips."""

import math
from collections.abc import Callable, Sequence

from regress.errors import RegressError
from regress.gate.costs import figure_of
from regress.gate.flips import Flips, Selection
from regress.gate.measures import measure_metric, measure_score
from regress.gate.result import CONFIDENCE, Cost, Interval, RuleOutcome, Score, Status
from regress.gate.rules import COST, RATES, Check
from regress.gate.statistics import Resampler


def measure(flips: Flips, target: str, selection: Selection | None, resampler: Resampler) -> Score:
    if target in flips.scorer.units:
        return measure_metric(flips.scorer.units[target], flips.counts(target, selection), resampler)
    rows = (selection or flips.everything).examples
    old, new = (side.tallies[target].rows(rows) for side in (flips.old, flips.new))
    return measure_score(flips.scorer.scores[target], old, new, resampler)


def apply_checks(
    checks: Sequence[Check], flips: Flips, with_waivers: Flips, cost: Cost, resampler_for: Callable[[float], Resampler]
) -> list[RuleOutcome]:
    outcomes = []
    for check in checks:
        if check.target == COST:
            value, interval = _cost_figure(check, cost)
            without_waivers: float | None = value
        else:
            resampler = resampler_for(check.confidence or CONFIDENCE)
            figures = measure(with_waivers, check.target, check.selection, resampler)
            plain = figures if with_waivers is flips else measure(flips, check.target, check.selection, resampler)
            value, interval = getattr(figures, check.field), figures.intervals.get(check.field)
            without_waivers = getattr(plain, check.field)
        examples = len((check.selection or flips.everything).examples)
        status = _status(check, value, interval)
        needs_examples = status == "inconclusive" and check.target != COST
        outcomes.append(
            RuleOutcome(
                name=check.name,
                rule=check.rule,
                metric=f"{check.target}.{check.field}",
                slice=check.slice,
                examples=examples,
                status=status,
                severity=check.severity,
                is_rate=check.field in RATES,
                value=value,
                value_without_waivers=without_waivers,
                min=check.min,
                max=check.max,
                confidence=check.confidence,
                interval=interval,
                more_examples=_more_examples(check, value, interval, examples) if needs_examples else None,
            )
        )
    return outcomes


def _cost_figure(check: Check, cost: Cost) -> tuple[float, Interval | None]:
    value, interval = figure_of(cost, check.field, check.confidence or CONFIDENCE)
    if value is None:
        raise RegressError(
            f"The rule `{check.name}` has no data: `{COST}.{check.field}` was not measured.\n"
            "A saved run has only the costs that were asked for then: compare again, with these rules or `--costs`. "
            "Parameters need a torch or ONNX model, and GPU memory needs torch on CUDA."
        )
    return value, interval


def _status(check: Check, value: float | None, interval: Interval | None) -> Status:
    if value is None and check.field == "nfi":
        value, interval = 0.0, (0.0, 0.0)  # the new model has no errors, so none of them is a flip
    if value is None and check.field == "retention":
        raise RegressError(f"The rule `{check.name}` has no data: the old model scores nothing there to be retained.")
    if value is None or (check.confidence and interval is None):
        raise RegressError(f"The rule `{check.name}` has no data: its figure could not be measured on this suite.")
    low, high = interval if check.confidence and interval else (value, value)
    floor, ceiling = -math.inf if check.min is None else check.min, math.inf if check.max is None else check.max
    if floor <= low and high <= ceiling:
        return "pass"
    return "fail" if high < floor or low > ceiling else "inconclusive"


def _more_examples(check: Check, value: float, interval: Interval | None, examples: int) -> int | None:
    """How many more would shrink the interval clear of the limit, if the value stayed. None if it is on the limit."""
    assert interval is not None
    growth = 1.0
    for limit in (check.min, check.max):
        if limit is not None and interval[0] <= limit <= interval[1]:
            if limit == value:
                return None
            reach = (interval[1] if limit > value else interval[0]) - value
            # An interval narrows with the root of the suite's size; while it rests on no events at all, with the size.
            growth = max(growth, (reach / (limit - value)) ** (1 if value in interval else 2))
    more = max(math.ceil(examples * (growth - 1)), 1)
    step = 10 ** max(len(str(more)) - 2, 0)
    return int(math.ceil(more / step) * step)


def verdict_of(outcomes: Sequence[RuleOutcome]) -> Status:
    statuses = {outcome.status for outcome in outcomes if outcome.blocks}
    return "fail" if "fail" in statuses else "inconclusive" if statuses else "pass"
