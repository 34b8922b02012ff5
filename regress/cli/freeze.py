"""`regress freeze`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.read_options import gold_options
from regress.reports.escaping import for_terminal


@click.command("freeze")
@click.argument("gold")
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="The folder for the frozen suite.")
@gold_options
@click.option(
    "--exclude",
    multiple=True,
    metavar="PATTERN",
    help="Leave out examples with such a label, as in 'IN:UNSUPPORTED*'.",
)
def command(gold: str, output: Path, exclude: tuple[str, ...], **flags: Any) -> int:
    """Freeze a gold file into a suite with stable ids and a hash."""
    from regress.config import load_config
    from regress.gate.wording import plural
    from regress.tasks.frozen import write_frozen
    from regress.tasks.suite import load_suite, without_labels

    suite = load_suite(gold, load_config(**flags).read_options())
    if exclude:
        suite = without_labels(suite, exclude)
    write_frozen(suite, output)
    left_out = f" ({len(suite.excluded):,} left out)" if suite.excluded else ""
    click.echo(for_terminal(f"Froze {plural(len(suite.examples), f'{suite.task} example')}{left_out} in {output}"))
    click.echo(suite.hash)
    return 0
