"""`regress train`."""

import math
from pathlib import Path

import click

PATH = click.Path(path_type=Path)


def _a_number(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if math.isnan(value):  # it slips through a range, since no comparison with it is true
        raise click.BadParameter("nan is not a number.")
    return value


@click.command("train")
@click.option(
    "--arch",
    type=click.Choice(["biaffine", "stackptr", "seq2seq"]),
    required=True,
    help="biaffine and stackptr parse dependencies; seq2seq writes trees of intents and slots.",
)
@click.option("--train", "train_path", type=PATH, required=True, help="Gold data to learn from.")
@click.option("--dev", "dev_path", type=PATH, required=True, help="Gold data that chooses the best epoch.")
@click.option("-o", "--output", type=PATH, required=True, help="The checkpoint to write.")
@click.option(
    "--preset",
    type=click.Choice(["small", "paper"]),
    default="small",
    show_default=True,
    help="small takes minutes on a CPU; paper is large, for a GPU, and fine-tunes any --encoder.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Decides the first weights, the dropout, the batches and the sentences in a fraction.",
)
@click.option(
    "--fraction",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    callback=_a_number,
    help="Train on this share of the sentences, drawn at random.",
)
@click.option("--epochs", type=click.IntRange(min=1), help="Passes over the data. By default, the preset's.")
@click.option("--encoder", metavar="NAME_OR_DIR", help="A pretrained Hugging Face encoder to build on.")
@click.option(
    "--teacher", metavar="MODEL", help="Learn this model's outputs, or a file of predictions, instead of gold."
)
@click.option("--device", default="auto", metavar="DEVICE", help="auto (the default), cpu, cuda, cuda:N or mps.")
def command(
    arch: str,
    train_path: Path,
    dev_path: Path,
    output: Path,
    preset: str,
    seed: int,
    fraction: float,
    epochs: int | None,
    encoder: str | None,
    teacher: str | None,
    device: str,
) -> int:
    """Train a parser and write it as one self-contained file. After a kill, the same command resumes."""
    from regress.training.presets import PRESETS
    from regress.training.progress import describe_scores
    from regress.training.train import train

    best = train(
        arch,
        PRESETS[arch][preset],
        train_path,
        dev_path,
        output,
        seed=seed,
        fraction=fraction,
        epochs=epochs,
        device=device,
        encoder=encoder,
        teacher=teacher,
    )
    click.echo(f"Wrote {output}: epoch {best.number}, dev {describe_scores(best.dev_scores)}.")
    return 0
