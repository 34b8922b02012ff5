"""The demo's five steps: freeze a suite, train two parsers, block the new one, and patch it."""

from pathlib import Path

import click

from regress.comparison import open_gate, run_gate
from regress.config import Config
from regress.demo.parsers import SUITE_TOPICS, TRAINING_TOPICS, train_side
from regress.demo.treebank import treebank
from regress.errors import RegressError
from regress.files import write_text
from regress.gate.judge import Run
from regress.gate.result import Result
from regress.reports.folder import clear_reports, write_reports
from regress.reports.terminal import terminal_summary
from regress.tasks.frozen import write_frozen
from regress.tasks.suite import load_suite


def tell(folder: Path) -> None:
    gold, dev = folder / "data" / "test.conllu", folder / "data" / "dev.conllu"
    suite, report, patch = folder / "suite", folder / "report", folder / "patched.pt"

    _step(f"1. Freeze a suite of {_sentences(SUITE_TOPICS)}")
    write_text(gold, treebank("test", SUITE_TOPICS))
    clear_reports(report)
    write_frozen(load_suite(gold), suite)
    click.echo(f"Frozen in {suite}")

    _step(f"2. Train the old parser on {_sentences(TRAINING_TOPICS['old'])}")
    old = train_side("old", folder)
    _step(f"3. Train the new parser on {_sentences(TRAINING_TOPICS['new'])}")
    new = train_side("new", folder)

    _step(f"4. Run the gate: regress compare {old} {new} --suite {suite}")
    click.echo(terminal_summary(_compare(old, new, report, suite=str(suite)).result))

    _step(f"5. Repair it, tuning on other sentences: regress compare ... --patch {patch} --dev {dev} --method risk")
    write_text(dev, treebank("dev", SUITE_TOPICS))
    run = _compare(old, new, report, suite=str(suite), patch=str(patch), dev=str(dev), method="risk")
    if run.patched:
        click.echo(terminal_summary(run.patched.result))

    _step("What happened")
    click.echo(_moral(run.result, run.patched.result if run.patched else None))
    click.echo(f"See the broken sentences in {report / 'report.html'}")


def _compare(old: Path, new: Path, report: Path, **flags: str) -> Run:
    """Without the regress.yaml, the waivers and the cache, which are for the user's own models."""
    config = Config({"waivers": None}, {"cache": False, **flags})
    run = run_gate(open_gate(config), config, str(old), str(new))
    write_reports(run, report)
    return run


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _sentences(topics: dict[str, int]) -> str:
    return f"{sum(topics.values()):,} sentences ({', '.join(topics)})"


def _moral(result: Result, patched: Result | None) -> str:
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
