"""`summary.md`, for a job summary or a pull request comment."""

from regress.gate.judge import Run
from regress.gate.wording import HEADLINES
from regress.reports import tables
from regress.reports.escaping import for_markdown

MAX_BYTES = 60_000  # a pull request comment holds 65,536 characters
_MAX_CELL, _MAX_LINE = 80, 500
_MARKS = {"pass": "✅", "fail": "❌", "inconclusive": "❔"}


def markdown_summary(run: Run) -> str:
    result = run.result
    head = [
        *(f"> **Note:** {_text(notice, _MAX_LINE)}" for notice in result.notices[:8]),
        f"## {_MARKS[result.verdict]} {HEADLINES[result.verdict]}",
        _text(result.reason, _MAX_LINE),
        _text(tables.subject(result), _MAX_LINE),
    ]
    shown = [tables.rules_table(result), tables.metrics_table("Metrics", result.metrics, result.scores)]
    if result.waived:
        shown.append(tables.metrics_table("Metrics with waivers", result.waived.metrics, result.waived.scores))
    shown += [tables.regressed_table(result), tables.patterns_table(result), tables.stale_waivers_table(result)]
    foot = [
        "NFR is the share of all units that old gets right and new gets wrong. NFI is their share of new's errors.",
        _text(" ".join(tables.footnotes(result)), _MAX_LINE),
    ]
    most = 64
    while True:
        body = [_table(table, most if table is shown[0] else min(most, 10)) for table in shown if table.rows]
        text = "\n\n".join([*head, *body, *foot]) + "\n"
        if len(text.encode()) <= MAX_BYTES or not most:
            return text
        most //= 2


def _text(text: str, limit: int) -> str:
    return for_markdown(text if len(text) <= limit else f"{text[:limit]}…")


def _table(table: tables.Table, most: int) -> str:
    alignment = [":--" if place < table.text_columns else "--:" for place in range(len(table.header))]
    rows = [table.header, alignment, *([_text(cell, _MAX_CELL) for cell in row] for row in table.rows[:most])]
    lines = [f"### {table.title}", "", *(f"| {' | '.join(row)} |" for row in rows)]
    if len(table.rows) > most:
        lines += ["", f"{len(table.rows) - most:,} more are in `result.json`."]
    return "\n".join(lines)
