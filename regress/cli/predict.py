"""`regress predict`"""

from pathlib import Path
from typing import Any

import click

from regress.cli.model_options import model_options
from regress.cli.read_options import read_options


@click.command("predict")
@click.argument("model")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="JSON Lines for .jsonl, a table for .tsv or .csv, else the task's own format.",
)
@click.option("--side", type=click.Choice(["old", "new"]), help="Also take the options of this side in regress.yaml.")
@read_options
@model_options
def command(model: str, output: Path, side: Any, **flags: Any) -> int:
    """Write MODEL's predictions on a suite to a file. `regress compare` takes that as either side."""
    from regress.config import load_config
    from regress.outputs import check_output
    from regress.reports.escaping import for_terminal
    from regress.running.sides import predict_all
    from regress.tasks.predictions import write_predictions
    from regress.tasks.suite import load_suite

    config = load_config(**flags)
    suite_path = Path(config.required_suite())
    check_output(output, [suite_path, Path(model)], "input")
    suite = load_suite(suite_path, config.read_options())
    [(predictions, source)] = predict_all([(model, config.side(side, model))], suite, config.read_options())
    write_predictions(output, suite, predictions)

    for note in source.notes:
        click.echo(for_terminal(f"{source.name}: {note}"), err=True)
    how = ", ".join(filter(None, [source.device, source.precision, "from the cache" if source.cached else None]))
    click.echo(for_terminal(f"Wrote {len(predictions.outputs):,} predictions to {output}{f' ({how})' if how else ''}."))
    return 0
