"""`summary.md`, for a job summary or a pull request comment."""

from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns, Ranking
from regress.gate.result import Result
from regress.gate.wording import HEADLINES
from regress.reports import patch_tables, ranking_tables, tables
from regress.reports.escaping import for_markdown

MAX_BYTES = 60_000  # a pull request comment holds 65,536 characters
_MAX_CELL, _MAX_LINE = 80, 500
_MARKS = {"pass": "✅", "fail": "❌", "inconclusive": "❔"}


def markdown_summary(run: Run | RankedRuns) -> str:
    result = run.result
    if isinstance(result, Ranking):
        subject, footnotes = ranking_tables.subject(result), ranking_tables.footnotes(result)
        shown = [ranking_tables.candidates_table(result), ranking_tables.blocked_table(result)]
    else:
        subject, footnotes, shown = tables.subject(result), tables.footnotes(result), _figures(result)
    head = [
        *(f"> **Note:** {_text(notice, _MAX_LINE)}" for notice in result.notices[:8]),
        f"## {_MARKS[result.verdict]} {HEADLINES[result.verdict]}",
        _text(result.reason, _MAX_LINE),
        _text(subject, _MAX_LINE),
    ]
    if isinstance(result, Result) and (patch := result.patch):
        notes = [patch_tables.subject(patch.tuning), *patch_tables.outcome(patch.tuning), *patch.tuning.notices]
        head.append(f"**Patch:** {_text(patch_tables.patch_reason(patch), _MAX_LINE)}")
        head.append(_text(" ".join(notes), 2 * _MAX_LINE))
    foot = [
        "NFR is the share of all units that old gets right and new gets wrong. NFI is their share of new's errors.",
        _text(" ".join(footnotes), _MAX_LINE),
    ]
    most = 64
    while True:
        body = [_table(table, most if table is shown[0] else min(most, 10)) for table in shown if table.rows]
        text = "\n\n".join([*head, *body, *foot]) + "\n"
        if len(text.encode()) <= MAX_BYTES or not most:
            return text
        most //= 2


def _figures(result: Result) -> list[tables.Table]:
    shown = [tables.rules_table(result), tables.metrics_table("Metrics", result.metrics, result.scores)]
    if result.waived:
        shown.append(tables.metrics_table("Metrics with waivers", result.waived.metrics, result.waived.scores))
    if result.patch:
        shown += patch_tables.side_by_side_tables(result) or [patch_tables.frontier_table(result.patch.tuning)]
        shown.append(patch_tables.analysis_table(result.patch.tuning))
    later = (tables.cost_table, tables.regressed_table, tables.patterns_table, tables.stale_waivers_table)
    return [*shown, *(table(result) for table in later)]


def _text(text: str, limit: int) -> str:
    return for_markdown(text if len(text) <= limit else f"{text[:limit]}…")


def _table(table: tables.Table, most: int) -> str:
    alignment = [":--" if place < table.text_columns else "--:" for place in range(len(table.header))]
    limit = _MAX_LINE if len(table.header) == table.text_columns == 2 else _MAX_CELL  # a name, and a sentence on it
    rows = [table.header, alignment, *([_text(cell, limit) for cell in row] for row in table.rows[:most])]
    lines = [f"### {table.title}", "", *(f"| {' | '.join(row)} |" for row in rows)]
    if len(table.rows) > most:
        lines += ["", f"{len(table.rows) - most:,} more are in `result.json`."]
    return "\n".join(lines)
