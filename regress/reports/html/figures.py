"""The figures of the sections that read without a script, worded and placed for their templates."""

from typing import Any

from regress.gate.judge import Run
from regress.gate.result import Metric, RuleOutcome, Slice
from regress.gate.wording import (
    interval_text,
    limit_text,
    pattern_text,
    percent,
    plural,
    rule_interval_text,
    status_text,
    value_text,
)
from regress.reports import tables
from regress.reports.html.changes import target_of
from regress.reports.html.filters import link, rule_link, slice_name
from regress.reports.html.plots import Axis, Gauge

Context = dict[str, Any]

_SLICES_IN_VIEW = 7


def rules_context(run: Run) -> Context:
    outcomes = sorted(
        run.result.rules, key=lambda rule: (not rule.blocks, rule.status == "pass", rule.status != "fail")
    )
    return {"rules": [_rule(run, outcome) for outcome in outcomes]}


def _rule(run: Run, outcome: RuleOutcome) -> Context:
    figure = "" if outcome.name.startswith(outcome.metric) else f"{outcome.metric} "
    notes = []
    if outcome.value != outcome.value_without_waivers:
        notes.append(f"{value_text(outcome, outcome.value_without_waivers)} without waivers")
    if outcome.more_examples:
        notes.append(f"about {plural(outcome.more_examples, 'more example')} would settle it")
    axis = Axis([outcome.value, outcome.min, outcome.max, *(outcome.interval or ())])
    return {
        "name": outcome.name,
        "status": status_text(outcome),
        "link": None if outcome.status == "pass" else rule_link(run, outcome),
        "value": value_text(outcome, outcome.value),
        "interval": rule_interval_text(outcome),
        "limit": figure + limit_text(outcome),
        "notes": " · ".join(notes),
        "gauge": Gauge.on(axis, outcome.value or 0, outcome.interval, outcome.min, outcome.max),
    }


def outcomes_context(run: Run) -> Context:
    """One metric at each level: the first that blocks, or else the first."""
    metrics = {name: metric for name, metric in run.result.metrics.items() if metric.total}
    blocking = {target_of(outcome) for outcome in run.result.rules if outcome.blocks}
    chosen: dict[str, str] = {}
    for name in sorted(metrics, key=lambda name: (metrics[name].level, name not in blocking)):
        chosen.setdefault(metrics[name].level, name)
    return {"bars": [_bar(name, metrics[name]) for name in chosen.values()]}


def _bar(name: str, metric: Metric) -> Context:
    # In this order, what old gets right is one stretch of the bar, and what new gets right is another.
    groups = [
        ("broken", "broken", metric.negative_flips, link(show="broken", metric=name)),
        ("kept", "kept", metric.old_correct - metric.negative_flips, None),
        ("fixed", "fixed", metric.positive_flips, link(show="fixed", metric=name)),
        ("wrong", "still wrong", metric.old_wrong - metric.positive_flips, None),
    ]
    return {
        "name": name,
        "metric": metric,
        "groups": [(style, title, count, f"{count:,}", target) for style, title, count, target in groups],
        "total": f"{metric.total:,}",
        "style": f"--old:{metric.old:.2%};--new:{metric.new:.2%};--nfr:{metric.nfr:.2%}",
        "spurious_link": link(show="spurious"),
    }


def where_context(run: Run) -> Context:
    result, labelled = run.result, run.flips.scorer.labelled_metric
    regressed = [(one, next(iter(one.regressed))) for one in result.slices if one.regressed]
    others = [(one, labelled) for one in result.slices if not one.regressed and one.metrics[labelled].total]
    others.sort(key=lambda entry: -entry[0].metrics[labelled].negative_flips)
    leading = regressed or others
    rest = leading[_SLICES_IN_VIEW:]
    folded = {"more regressed slice": rest, "other slice": others} if regressed else {"more slice": rest}
    most = max((pattern.flips for pattern in result.patterns), default=0)
    patterns = [
        {
            "pattern": pattern,
            "link": link(show="broken", pattern=pattern_text(pattern)),
            "flips": f"{pattern.flips:,}",
            "width": f"{pattern.flips / most:.1%}",
        }
        for pattern in result.patterns
    ]
    return {
        "any_regressed": bool(regressed),
        "leading": _slices(leading[:_SLICES_IN_VIEW]),
        "folded_slices": [(plural(len(rows), noun), _slices(rows)) for noun, rows in folded.items() if rows],
        "patterns": patterns,
        "labelled": labelled,
    }


def _slices(slices: list[tuple[Slice, str]]) -> list[Context]:
    """Each slice in one metric, on a shared axis."""
    metrics = [one.metrics[name] for one, name in slices]
    axis = Axis(end for metric in metrics for end in metric.intervals.get("delta", (metric.delta,)))
    return [
        {
            "slice": one,
            "metric": name,
            "link": link(show="broken", metric=name, slice=slice_name({one.field: [one.value]})),
            "broken": f"{metric.negative_flips:,}",
            "total": f"{metric.total:,}",
            "change": percent(metric.delta, signed=True),
            "interval": interval_text(metric.intervals.get("delta"), signed=True),
            "gauge": Gauge.on(axis, metric.delta or 0, metric.intervals.get("delta"), 0, None),
        }
        for (one, name), metric in zip(slices, metrics, strict=True)
    ]


def metrics_context(run: Run) -> Context:
    result = run.result
    shown = [tables.metrics_table("Without waivers" if result.waived else "", result.metrics, result.scores)]
    if result.waived:
        shown.append(tables.metrics_table("With waivers", result.waived.metrics, result.waived.scores))
    return {"tables": shown, "counts_spurious": run.flips.scorer.counts_spurious}
