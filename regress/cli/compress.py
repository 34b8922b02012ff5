"""`regress compress`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.flags import percentage, with_flags
from regress.cli.model_options import BASE, CORRECTOR_OPTIONS, LABEL_MAP
from regress.cli.train import training_options

SPARSITY_NOTE = (
    "Unstructured sparsity alone saves no time and no space: the zeros are stored and multiplied like any other "
    "weight. It pays only in a runtime with sparse kernels, or once the file is zipped."
)


@click.command("compress")
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True, help="A checkpoint; for a Hugging Face encoder, a folder.")
@click.option("--drop-layers", type=click.IntRange(min=1), metavar="N", help="Remove the encoder's top N layers.")
@click.option(
    "--sparsity",
    metavar="X%",
    callback=percentage(0.1, 99.9),
    help="Zero this share of each of the encoder's matrices.",
)
@click.option("--int8", is_flag=True, help="Quantize. A Hugging Face encoder is then written as ONNX.")
@click.option("--train", "train_path", type=Path, help="Gold data to retrain on, after dropping and pruning.")
@click.option("--dev", "dev_path", type=Path, help="Gold data that chooses the best epoch.")
@training_options
@click.option(
    "--task",
    type=click.Choice(["classification", "tagging"]),
    help="What a state dict does, if its --base has no head.",
)
@with_flags(BASE, LABEL_MAP, *CORRECTOR_OPTIONS)
def command(
    model: str,
    output: Path,
    drop_layers: int | None,
    sparsity: float,
    int8: bool,
    train_path: Path | None,
    dev_path: Path | None,
    preset: str,
    seed: int,
    fraction: float,
    epochs: int | None,
    device: str,
    task: str | None,
    **loading: Any,
) -> int:
    """Make MODEL smaller or faster. Then gate the result with `regress compare`."""
    if not (drop_layers or sparsity or int8):
        raise click.UsageError("Say how to compress it: --drop-layers, --sparsity or --int8.")
    if (train_path is None) != (dev_path is None) or (train_path is None and (epochs or fraction < 1)):
        raise click.UsageError("Retraining needs both --train and --dev.")

    from regress.running.options import ModelOptions
    from regress.training.compress import compress
    from regress.training.job import Request
    from regress.training.progress import describe_scores
    from regress.training.pruning import Compression

    retraining = None
    if train_path and dev_path:
        retraining = Request(train_path, dev_path, output, seed, fraction, epochs, device)
    steps = Compression(drop_layers or 0, sparsity, int8)
    best = compress(model, output, steps, retraining, preset, ModelOptions(**loading), task)
    scores = f": epoch {best.number}, dev {describe_scores(best.dev_scores)}{' before int8' * int8}" if best else ""
    click.echo(f"Wrote {output}{scores}.")
    if (drop_layers or sparsity) and not best:
        click.echo("Warning: it was not retrained, and may be far worse. Add --train and --dev.", err=True)
    if sparsity:
        click.echo(SPARSITY_NOTE, err=True)
    return 0
