"""`regress train`."""

from pathlib import Path

import click

from regress.cli.flags import a_number, with_flags

training_options = with_flags(
    click.option(
        "--preset",
        type=click.Choice(["small", "paper"]),
        default="small",
        show_default=True,
        help="small is for a CPU; paper is for a GPU, and fine-tunes the whole of any pretrained encoder.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        show_default=True,
        help="Decides the first weights, the dropout, the batches and the sentences in a fraction.",
    ),
    click.option(
        "--fraction",
        type=click.FloatRange(0, 1, min_open=True),
        default=1.0,
        callback=a_number,
        help="Train on this share of the sentences, drawn at random.",
    ),
    click.option("--epochs", type=click.IntRange(min=1), help="Passes over the data. By default, the preset's."),
    click.option("--device", default="auto", metavar="DEVICE", help="auto (the default), cpu, cuda, cuda:N or mps."),
)


@click.command("train")
@click.option(
    "--arch",
    type=click.Choice(["biaffine", "stackptr", "seq2seq", "gector"]),
    required=True,
    help="biaffine and stackptr parse dependencies, seq2seq intents and slots; gector corrects grammar.",
)
@click.option("--train", "train_path", type=Path, required=True, help="Gold data to learn from.")
@click.option("--dev", "dev_path", type=Path, required=True, help="Gold data that chooses the best epoch.")
@click.option("-o", "--output", type=Path, required=True, help="The checkpoint to write.")
@training_options
@click.option("--encoder", metavar="NAME_OR_DIR", help="A pretrained Hugging Face encoder to build on.")
@click.option(
    "--teacher", metavar="MODEL", help="Learn this model's outputs instead of gold; from a GECToR, its scores too."
)
@click.option(
    "--distance-weight",
    type=click.FloatRange(0, 1000),
    callback=a_number,
    help="With a GECToR teacher: the weight of the distance to its scores (1).",
)
@click.option(
    "--keep-weight",
    type=click.FloatRange(0, 1000),
    callback=a_number,
    help="With a GECToR teacher: how much more that distance weighs where it is right (8).",
)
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
    **weights: float | None,
) -> int:
    """Train a model and write it as one self-contained file. After a kill, the same command resumes."""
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
        weights={name: value for name, value in weights.items() if value is not None},
    )
    click.echo(f"Wrote {output}: epoch {best.number}, dev {describe_scores(best.dev_scores)}.")
    return 0
