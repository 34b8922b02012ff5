"""`regress calibrate`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.flags import percentage
from regress.cli.model_options import model_options
from regress.cli.read_options import read_options
from regress.reports.escaping import for_terminal


@click.command("calibrate")
@click.argument("models", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="The rules file to write.")
@click.option(
    "--false-blocks",
    default="5%",
    metavar="X%",
    callback=percentage(0.1, 50),
    help="How often a mere retrain may be blocked (5%).",
)
@click.option("--force", is_flag=True, help="Replace the file even if it holds rules of your own.")
@read_options
@model_options
def command(models: tuple[str, ...], output: Path, false_blocks: float, force: bool, **flags: Any) -> int:
    """Write rules just above the flips between mere retrains.

    MODELS are two or more retrains that differ only in their seed, or their predictions. Three or more give
    steadier limits.
    """
    from regress.calibrating import calibrate
    from regress.config import load_config

    text = calibrate(models, output, load_config(**flags), false_blocks, force)
    click.echo(text + for_terminal(f"Wrote {output}"))
    return 0
