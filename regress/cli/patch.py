"""`regress patch`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.model_options import model_options
from regress.cli.read_options import read_options


@click.command("patch")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--dev", required=True, metavar="PATH", help="Gold data to tune on. Never the suite.")
@click.option("--dev-reference", "dev_references", multiple=True, metavar="FILE", help="As --reference, for dev.")
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="The patched decoder to write.")
@click.option(
    "--method",
    type=click.Choice(["auto", "bcr", "risk"]),
    default="auto",
    help="auto, the default, takes whichever is better on dev.",
)
@click.option("--metric", metavar="NAME", help="What the goal is about. By default, the task's first.")
@click.option("--keep-gain", metavar="X%", help="The share of the update's gain to keep. By default, 80%.")
@click.option("--min-accuracy", metavar="X%", help="The accuracy to keep.")
@click.option("--max-nfr", metavar="X%", help="The most flips to allow.")
@click.option(
    "--candidates",
    type=click.Choice(["dropout", "k-best", "beam", "top-k", "top-p"]),
    help="How BCR finds its candidates. By default, dropout.",
)
@click.option("--count", type=click.IntRange(1, 1000), help="How many candidates BCR has. By default, 10.")
@click.option("--p", type=float, help="For dropout and top-p. By default it is chosen on dev.")
@click.option("--k", type=click.IntRange(min=1), help="For top-k. By default it is chosen on dev.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For BCR's samples.")
@click.option(
    "--reranker",
    "rerankers",
    multiple=True,
    metavar="MODEL[=WEIGHT]",
    help="Re-rank with this in OLD's place: a smaller copy of it, or each of several releases.",
)
@click.option("--analysis", is_flag=True, help="Also try oracle re-rankers, and other numbers of candidates.")
@read_options
@model_options
def command(old: str | None, new: str | None, dev: str, output: Path, **flags: Any) -> int:
    """Build a decoder that repairs most of what NEW breaks. It keeps most of NEW's gain.

    Exit code 0: the patch was written. 1: no setting met the goal. 2: these models could not be patched.
    """
    from regress.errors import RegressError
    from regress.patching.api import patch
    from regress.reports.escaping import for_terminal
    from regress.reports.terminal import patch_summary

    if old is not None and new is None:
        raise RegressError("Name both models: regress patch OLD NEW.")
    record = patch(old, new, dev=dev, output=output, **flags)
    click.echo(patch_summary(record))
    if record.chosen is None:
        return 1
    click.echo(for_terminal(f"Wrote {output}. Judge it on the suite with `regress compare`, in the new model's place."))
    return 0
