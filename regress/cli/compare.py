"""`regress compare`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.model_options import model_options
from regress.cli.read_options import read_options, rule_options
from regress.errors import RegressError


class ClearsOnBadUsage(click.Command):
    """A mistyped flag fails the run too, and an earlier run's pass must not outlive it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            from regress.comparison import clear_earlier_run
            from regress.config import configured_out

            words = [piece for word in given for piece in word.split("=", 1)]
            out = words[words.index("--out") + 1] if "--out" in words[:-1] else configured_out()
            clear_earlier_run(Path(out), list(words))
            raise


@click.command("compare", cls=ClearsOnBadUsage)
@click.argument("old", required=False)
@click.argument("new", metavar="[NEW]...", nargs=-1)
@read_options
@rule_options
@click.option("--out", metavar="DIR", help="Where the reports go. By default, regress-report.")
@click.option(
    "--costs/--no-costs",
    default=None,
    help="Measure speed, size and memory. By default, only what a rule names, and the speed of several candidates.",
)
@click.option(
    "--cost-seconds", type=float, metavar="SECONDS", help="About how long each model is timed: 10, or 2 just to rank."
)
@click.option("--patch", metavar="FILE", help="Also build a patched decoder here, and judge it beside NEW.")
@click.option("--dev", metavar="PATH", help="Gold data to tune the patch on. Never the suite.")
@click.option("--dev-reference", "dev_references", multiple=True, metavar="FILE", help="As --reference, for dev.")
@click.option("--method", type=click.Choice(["auto", "bcr", "risk"]), help="Of the patch. By default, the better.")
@click.option("--metric", metavar="NAME", help="What the patch is tuned on. By default, the task's first.")
@click.option("--keep-gain", metavar="X%", help="Aim the patch at keeping this share of the gain, not at the rules.")
@click.option("--min-accuracy", metavar="X%", help="Aim the patch at this accuracy, not at the rules.")
@click.option("--max-nfr", metavar="X%", help="Aim the patch at this NFR, not at the rules.")
@click.option("--analysis/--no-analysis", default=None, help="Also try BCR with oracles and more candidates.")
@model_options
def command(old: str | None, new: tuple[str, ...], **flags: Any) -> int:
    """Count what NEW breaks that OLD got right, and apply the rules.

    OLD and NEW are models or files of predictions. regress.yaml supplies whatever is left out.
    Several NEW are ranked, and all of them must pass.
    Exit code 0: passed. 1: blocked. 2: could not judge. With --patch it is still NEW's.
    """
    from regress.cli.showing import show
    from regress.comparison import open_comparison, rank_candidates, run_gate
    from regress.reports.folder import fresh_folder, write_reports
    from regress.reports.github import publish_failure

    try:
        config, gate = open_comparison(old=old, new=list(new), **flags)
        if old is not None and not new:
            raise RegressError("Name both models: regress compare OLD NEW.")
        with fresh_folder(Path(config.out)):
            run = rank_candidates(gate, config) if len(config.models("new")) > 1 else run_gate(gate, config)
            write_reports(run, Path(config.out))
    except RegressError as error:
        publish_failure(str(error))
        raise
    return show(run, Path(config.out))
