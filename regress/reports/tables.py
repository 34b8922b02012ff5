"""What the terminal and Markdown reports say, as plain cells."""

from dataclasses import dataclass

from regress.gate.costs import FIGURES
from regress.gate.result import Metric, Result, Score
from regress.gate.wording import (
    amount,
    interval_text,
    limit_text,
    pattern_text,
    percent,
    plural,
    ratio_interval_text,
    rule_interval_text,
    status_text,
    times,
    value_text,
)

_STATUS_ORDER = ("fail", "inconclusive", "warn", "pass")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the rest are figures


def subject(result: Result, new: str | None = None) -> str:
    examples = plural(result.suite.examples, "example")
    return f"{result.old.name} → {new or result.new.name} on {result.suite.name} ({result.task}, {examples})"


def rules_table(result: Result) -> Table:
    waived = result.waived is not None
    rows = [
        [
            status_text(outcome),
            outcome.name,
            limit_text(outcome),
            value_text(outcome, outcome.value),
            *([value_text(outcome, outcome.value_without_waivers)] if waived else []),
            rule_interval_text(outcome),
        ]
        for outcome in sorted(result.rules, key=lambda outcome: _STATUS_ORDER.index(status_text(outcome)))
    ]
    header = ["status", "rule", "limit", "value", *(["without waivers"] if waived else []), "interval"]
    return Table("Rules", header, rows, text_columns=3)


def metrics_table(title: str, metrics: dict[str, Metric], scores: dict[str, Score]) -> Table:
    def changes(name: str, score: Score) -> list[str]:
        return [name, percent(score.old), percent(score.new), percent(score.delta, signed=True)]

    spurious = any(metric.spurious is not None for metric in metrics.values())
    header = ["metric", "old", "new", "change", "broken", "fixed", "NFR", "NFI", *(["spurious"] if spurious else [])]
    rows = [
        [
            *changes(name, metric),
            f"{metric.negative_flips:,}",
            f"{metric.positive_flips:,}",
            percent(metric.nfr),
            percent(metric.nfi),
            *([] if metric.spurious is None else [f"{metric.spurious:,}"]),
        ]
        for name, metric in metrics.items()
    ]
    rows += [changes(name, score) for name, score in scores.items()]
    return Table(title, header, [row + [""] * (len(header) - len(row)) for row in rows])


def cost_table(result: Result) -> Table:
    cost = result.cost
    rows = [
        [
            figure.title,
            amount(getattr(cost.old, figure.field, None)),
            amount(getattr(cost.new, figure.field, None)),
            times(getattr(cost, figure.ratio)),
            ratio_interval_text(cost.intervals.get(figure.ratio)),
        ]
        for figure in FIGURES
        if any(getattr(side, figure.field, None) for side in (cost.old, cost.new))
    ]
    return Table("Costs", ["cost", "old", "new", "new over old", "interval"], rows)


def regressed_table(result: Result) -> Table:
    rows = []
    for one in result.slices:
        for name in list(one.regressed)[:1]:
            metric = one.metrics[name]
            change = [percent(metric.delta, signed=True), interval_text(metric.intervals.get("delta"), signed=True)]
            rows.append([f"{one.field}={one.value}", name, f"{one.examples:,}", *change])
    return Table("Slices that regressed", ["regressed slice", "metric", "examples", "change", "interval"], rows, 2)


def patterns_table(result: Result) -> Table:
    rows = [[pattern_text(pattern), f"{pattern.flips:,}"] for pattern in result.patterns]
    return Table("Commonest flips", ["gold → new", "flips"], rows)


def stale_waivers_table(result: Result) -> Table:
    rows = [
        [outcome.waiver.example, outcome.status, outcome.waiver.owner, str(outcome.waiver.expires)]
        for outcome in (result.waived.waivers if result.waived else [])
        if outcome.status != "active"
    ]
    return Table("Stale waivers", ["stale waiver", "why", "owner", "expires"], rows, text_columns=4)


def footnotes(result: Result, with_new: bool = True) -> list[str]:
    notes = [f"Rules: {result.checks.name}."]
    if result.waived and with_new:
        active = sum(outcome.status == "active" for outcome in result.waived.waivers)
        notes.append(f"{plural(active, 'active waiver')} from {result.waived.file}.")
    notes += [f"{name.capitalize()}: {value}." for name, value in result.conventions.items()]
    for side, source in (("Old", result.old), ("New", result.new))[: 1 + with_new]:
        if source.device:
            notes.append(f"{side} ran on {source.device}{' (cached)' if source.cached else ''}.")
    if result.cost.speedup:
        notes.append("The timings are from this run, with the models taking turns.")
    return notes
