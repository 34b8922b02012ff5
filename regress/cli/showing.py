"""Tell the user, and their CI, about a judged run."""

from pathlib import Path

import click

from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns
from regress.reports.escaping import for_terminal
from regress.reports.github import publish
from regress.reports.terminal import terminal_summary

PASSED, BLOCKED = 0, 1


def show(run: Run | RankedRuns, out: Path) -> int:
    """Gives the exit code."""
    click.echo(terminal_summary(run.result))
    click.echo(for_terminal(f"Report: {out / 'report.html'}"))
    publish(run, out)
    return PASSED if run.result.passed else BLOCKED
