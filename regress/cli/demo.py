"""`regress demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from regress.errors import RegressError

if TYPE_CHECKING:
    from regress.gate.result import Result

FOLDER = Path("regress-demo")


@click.command("demo")
def command() -> int:
    """Train two small parsers, see the more accurate one blocked, and patch it.

    It runs offline on synthetic data, and writes only under ./regress-demo.
    """
    click.echo("A model update from start to finish, on synthetic sentences made by a small grammar.")
    from regress.comparison import open_gate, run_gate
    from regress.config import Config
    from regress.demo.parsers import SUITE_TOPICS, TRAINING_TOPICS, train_side
    from regress.demo.treebank import treebank
    from regress.files import write_text
    from regress.reports.folder import clear_reports, write_reports
    from regress.reports.terminal import terminal_summary
    from regress.tasks.frozen import write_frozen
    from regress.tasks.suite import load_suite

    gold, suite, report = FOLDER / "data" / "test.conllu", FOLDER / "suite", FOLDER / "report"
    _step(f"1. Freeze a suite of {_sentences(SUITE_TOPICS)}")
    write_text(gold, treebank("test", SUITE_TOPICS))
    clear_reports(report)
    write_frozen(load_suite(gold), suite)
    click.echo(f"Frozen in {suite}")

    _step(f"2. Train the old parser on {_sentences(TRAINING_TOPICS['old'])}")
    old = train_side("old", FOLDER)
    _step(f"3. Train the new parser on {_sentences(TRAINING_TOPICS['new'])}")
    new = train_side("new", FOLDER)

    _step(f"4. Run the gate: regress compare {old} {new} --suite {suite}")
    # The regress.yaml and the waivers in the working folder are for the user's own models.
    flags = {"suite": str(suite), "cache": False}
    config = Config({"waivers": None}, flags)
    run = run_gate(open_gate(config), config, str(old), str(new))
    write_reports(run, report)
    click.echo(terminal_summary(run.result))

    dev, patched = FOLDER / "data" / "dev.conllu", FOLDER / "patched.pt"
    _step(f"5. Repair it, tuning on other sentences: regress compare ... --patch {patched} --dev {dev}")
    write_text(dev, treebank("dev", SUITE_TOPICS))
    config = Config({"waivers": None}, flags | {"patch": str(patched), "dev": str(dev), "method": "risk"})
    run = run_gate(open_gate(config), config, str(old), str(new))
    write_reports(run, report)
    if run.patched:
        click.echo(terminal_summary(run.patched.result))

    _step("What happened")
    click.echo(_moral(run.result, run.patched.result if run.patched else None))
    click.echo(f"See the broken sentences in {report / 'report.html'}")
    return 0


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _sentences(topics: dict[str, int]) -> str:
    return f"{sum(topics.values()):,} sentences ({', '.join(topics)})"


def _moral(result: "Result", patched: "Result | None") -> str:
    arcs, trees = result.metrics["uas"], result.metrics["ucm"]
    if result.passed or arcs.new_correct <= arcs.old_correct or not (patched and patched.passed):
        raise RegressError(
            "The new parser should have been more accurate and blocked, and its patch should have passed.\n"
            "Please report this, with the output above."
        )
    return (
        f"The new parser is more accurate: UAS went from {arcs.old:.1%} to {arcs.new:.1%}.\n"
        f"But its data lost a topic, and it breaks {trees.negative_flips} sentences that the old one got right.\n"
        "The gate blocks it: `regress compare` would exit with 1 here.\n"
        f"The patched decoder breaks {patched.metrics['ucm'].negative_flips}, "
        f"has a UAS of {patched.metrics['uas'].new:.1%}, and passes the same gate."
    )
