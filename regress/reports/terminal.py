"""The summary on the terminal: the figures first, and the verdict last, where the eye lands."""

import shutil
import textwrap

import click

from regress.gate.patch_record import PatchRecord
from regress.gate.ranking import Ranking
from regress.gate.result import Result
from regress.gate.wording import HEADLINES
from regress.reports import patch_tables, ranking_tables, tables
from regress.reports.escaping import for_terminal

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "warn": "yellow"}
_MAX_CELL = 60


def terminal_summary(result: Result | Ranking) -> str:
    if isinstance(result, Ranking):
        subject, footnotes = ranking_tables.subject(result), ranking_tables.footnotes(result)
        reasons = "\n".join(for_terminal(f"  {name}: {why}") for name, why in ranking_tables.blocked_table(result).rows)
        body = [_table(ranking_tables.candidates_table(result), 100), reasons]
    else:
        subject, footnotes, body = tables.subject(result), tables.footnotes(result), _figures(result)
    blocks = [
        _notes(result.notices),
        click.style(for_terminal(f"Compared {subject}"), bold=True),
        *body,
        click.style(_wrapped(" ".join(footnotes)), dim=True),
        *(_patch(result) if isinstance(result, Result) else []),
        click.style(HEADLINES[result.verdict], fg=_COLOURS[result.verdict], bold=True)
        + f"  {for_terminal(result.reason)}",
    ]
    return "\n\n".join(filter(None, blocks))


def patch_summary(record: PatchRecord, with_frontier: bool = True) -> str:
    blocks = [
        click.style(for_terminal(patch_tables.subject(record)), bold=True),
        _table(patch_tables.frontier_table(record), 40) if with_frontier else "",
        _table(patch_tables.analysis_table(record), 20),
        _notes(record.notices),
        "\n".join(map(_wrapped, patch_tables.outcome(record))),
    ]
    return "\n\n".join(filter(None, blocks))


def _patch(result: Result) -> list[str]:
    if (patch := result.patch) is None:
        return []
    colour = _COLOURS[patch.result.verdict if patch.result else "warn"]
    return [
        patch_summary(patch.tuning, with_frontier=patch.result is None),
        *([click.style("With the patch, on the suite", bold=True)] if patch.result else []),
        *(_table(table, 20) for table in patch_tables.side_by_side_tables(result)),
        click.style("PATCH", fg=colour, bold=True) + f"  {for_terminal(patch_tables.patch_reason(patch))}",
    ]


def _notes(notices: list[str]) -> str:
    return "\n".join(click.style(for_terminal(f"Note: {notice}"), fg="yellow") for notice in notices)


def _figures(result: Result) -> list[str]:
    return [
        _table(tables.metrics_table("", result.metrics, result.scores), 20),
        _table(tables.cost_table(result), 10),
        _table(tables.regressed_table(result), 5),
        _table(tables.patterns_table(result), 3, say_rest=False),
        _table(tables.stale_waivers_table(result), 5),
        _table(tables.rules_table(result), 15),
    ]


def _wrapped(text: str) -> str:
    return "\n".join(map(for_terminal, textwrap.wrap(for_terminal(text), min(shutil.get_terminal_size().columns, 100))))


def _table(table: tables.Table, most: int, say_rest: bool = True) -> str:
    if not table.rows:
        return ""
    rows = [[_shortened(for_terminal(cell)) for cell in row] for row in [table.header, *table.rows[:most]]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.ljust(width) if place < table.text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        if table.header[0] == "status" and row[0] in _COLOURS:
            cells[0] = click.style(cells[0], fg=_COLOURS[row[0]])
        lines.append(("  " + "  ".join(cells)).rstrip())
    if say_rest and len(table.rows) > most:
        lines.append(f"  ... and {len(table.rows) - most:,} more")
    return "\n".join([click.style(lines[0], dim=True), *lines[1:]])


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _MAX_CELL else f"{cell[: _MAX_CELL - 3]}..."
