"""`regress verify`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.model_options import model_options
from regress.cli.read_options import gold_options
from regress.reports.escaping import for_terminal


@click.command("verify")
@click.argument("result_path", metavar="RESULT_JSON", type=Path)
@click.argument("model")
@click.option("--suite", metavar="PATH", help="Also require that it passed on this suite.")
@click.option("--checks", metavar="FILE", help="Also require that it passed under these rules.")
@gold_options
@model_options
def command(result_path: Path, model: str, suite: str | None, checks: str | None, **flags: Any) -> int:
    """Check that these very bytes passed the gate.

    For the deploy step. Exit code 0: they did. 1: they did not. 2: could not tell.
    """
    from regress.config import load_config
    from regress.reports.saved import read_record
    from regress.verification import verify

    result, found = verify(read_record(result_path), model, load_config(**flags), suite, checks)
    for objection in found:
        click.echo(for_terminal(f"NOT VERIFIED  {objection}"))
    if not found:
        where = f"on {result.suite.name} under {result.checks.name}, {result.created:%Y-%m-%d}"
        click.echo(for_terminal(f"VERIFIED  {model} passed against {result.old.name} {where}."))
    return 1 if found else 0
