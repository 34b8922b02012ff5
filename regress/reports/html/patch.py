"""The section on a patch: old, new and patched side by side, and how it was tuned."""

from dataclasses import replace

from regress.gate.judge import Run
from regress.gate.patch_record import Analysis, PatchRecord, Point, Tried
from regress.gate.wording import percent, plural
from regress.reports import patch_tables
from regress.reports.html.figures import Context
from regress.reports.html.filters import link
from regress.reports.html.scatter import Dimension, Mark, Scatter, number_tick, percent_tick
from regress.reports.patch_tables import METHOD_NAMES
from regress.reports.saved import PATCHED_FOLDER


def patch_context(run: Run) -> Context | None:
    if (patch := run.result.patch) is None:
        return None
    record = patch.tuning
    return {
        "patch": patch,
        "reason": patch_tables.patch_reason(patch),
        "own_report": f"{PATCHED_FOLDER}/report.html",
        "repaired_link": link(show="repaired") if any(patch.repaired.values()) else None,
        "side_by_side": patch_tables.side_by_side_tables(run.result),
        "notes": [patch_tables.subject(record), *patch_tables.outcome(record)],
        "frontier": _frontier(record),
        "methods": {one.method: METHOD_NAMES[one.method] for one in record.tried},
        "frontier_table": replace(patch_tables.frontier_table(record), title=""),
        "analysis": replace(patch_tables.analysis_table(record), title=""),
        "by_count": _by_count(record.analysis, record.metric) if record.analysis else None,
    }


def _frontier(record: PatchRecord) -> Scatter:
    def mark(point: Point, name: str, style: str, label: str = "") -> Mark:
        return Mark(point.nfr, point.accuracy, style, _title(name, point, record.metric), label)

    marks = [
        mark(one, _name(one), f"tried {one.method}{' met' if one.meets_goal else ''}")
        for one in sorted(record.tried, key=lambda one: one.meets_goal)
    ]
    marks += [mark(record.old, "old", "level", "old"), mark(record.new, "new, untreated", "level", "new")]
    if chosen := record.chosen:
        marks.append(mark(chosen, _name(chosen), f"chosen {chosen.method}", "chosen"))
    lines = {
        method: sorted((one.nfr, one.accuracy) for one in record.tried if one.method == method and one.on_frontier)
        for method in METHOD_NAMES
    }
    across, up = Dimension("NFR, lower is better", percent_tick), Dimension(f"{record.metric} on dev", percent_tick)
    return Scatter(across, up, marks, lines)


def _by_count(analysis: Analysis, metric: str) -> Scatter:
    points = sorted(analysis.by_count.items())
    marks = [Mark(n, point.nfr, "tried bcr met", _title(plural(n, "candidate"), point, metric)) for n, point in points]
    across, up = Dimension("candidates", number_tick), Dimension(f"{metric} NFR on dev", percent_tick)
    return Scatter(across, up, marks, {"bcr": [(mark.x, mark.y) for mark in marks]})


def _name(setting: Tried) -> str:
    return f"{METHOD_NAMES[setting.method]} ({setting.name})"


def _title(name: str, point: Point, metric: str) -> str:
    return f"{name}: {metric} {percent(point.accuracy)}, NFR {percent(point.nfr)}"
