"""Under GitHub Actions: annotations, the job summary and step outputs."""

import os
from pathlib import Path

import click

from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns, Ranking
from regress.gate.wording import outcome_text
from regress.reports.escaping import visible
from regress.reports.markdown import markdown_summary

MAX_ANNOTATIONS = 10  # of each kind in one step; GitHub drops the rest
_MAX_MESSAGE = 1_000


def publish(run: Run | RankedRuns, out: Path) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    result = run.result
    warnings = [("regress", notice) for notice in result.notices]
    errors: list[tuple[str, str]] = []
    judged = {f"{one.name}: ": one.result for one in result.candidates} if isinstance(result, Ranking) else {"": result}
    for prefix, one in judged.items():
        for outcome in one.rules:
            if outcome.status != "pass":
                annotation = f"regress: {prefix}{outcome.name}", prefix + outcome_text(outcome)
                (errors if outcome.blocks else warnings).append(annotation)
    _annotate("warning", warnings)
    _annotate("error", errors)
    _append("GITHUB_STEP_SUMMARY", markdown_summary(run))
    outputs = {
        "verdict": result.verdict,
        "reason": result.reason,
        "nfr": max((nfr for one in judged.values() if (nfr := one.first_metric[1].nfr) is not None), default=None),
        "report": out / "report.html",
        "result": out / "result.json",
    }
    if isinstance(result, Ranking):
        outputs["fastest"] = result.candidates[0].result.new.name if result.fastest else ""
    elif result.patch:
        outputs["patch-verdict"] = result.patch.result.verdict if result.patch.result else "none"
    _append("GITHUB_OUTPUT", "".join(f"{name}={visible(str(value))}\n" for name, value in outputs.items()))


def publish_failure(message: str) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _annotate("error", [("regress could not judge", message.replace("\n", " "))])
        _append("GITHUB_OUTPUT", "verdict=error\n")


def _annotate(kind: str, annotations: list[tuple[str, str]]) -> None:
    if len(annotations) > MAX_ANNOTATIONS:
        rest = len(annotations) - MAX_ANNOTATIONS + 1
        annotations = [*annotations[: MAX_ANNOTATIONS - 1], ("regress", f"{rest:,} more are in the report.")]
    for title, message in annotations:
        title = _data(title).replace(":", "%3A").replace(",", "%2C")
        click.echo(f"::{kind} title={title}::{_data(message)}")


def _data(text: str) -> str:
    return visible(text[:_MAX_MESSAGE]).replace("%", "%25")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
