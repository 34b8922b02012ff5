"""`regress ensemble`."""

from pathlib import Path

import click


@click.command("ensemble")
@click.argument("models", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", type=Path, required=True, help="The checkpoint to write.")
@click.option("--average-weights", is_flag=True, help="Write one model with the mean of their weights instead.")
def command(models: tuple[Path, ...], output: Path, average_weights: bool) -> int:
    """Combine MODELS of one family into one checkpoint. It averages their scores."""
    from regress.training.combining import combine

    count, warnings = combine(models, output, average_weights)
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Wrote {output}: {'the mean weights' if average_weights else 'an ensemble'} of {count} models.")
    return 0
