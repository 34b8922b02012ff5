"""`report.html`: one file that needs no network.

Python decides what is right, wrong and changed, and writes the verdict and tables. The script only filters and draws
the examples, from data in the page.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from regress.gate import wording
from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns
from regress.reports import ranking_tables, tables
from regress.reports.escaping import visible
from regress.reports.html import assets
from regress.reports.html.sections import RANKING_SECTIONS, SECTIONS, Section


def html_report(run: Run | RankedRuns) -> str:
    if isinstance(run, RankedRuns):
        name = wording.plural(len(run.runs), "candidate")
        return _page(run, RANKING_SECTIONS, name, ranking_tables.subject(run.result), assets.script("ranking.js"))
    return _page(run, SECTIONS, run.result.new.name, tables.subject(run.result), assets.script())


def _page(run: Run | RankedRuns, possible: Sequence[Section[Any]], name: str, subject: str, script: str) -> str:
    environment = _environment()
    sections = [(section, context) for section in possible if (context := section.context(run)) is not None]
    bodies = [
        (section, Markup(environment.get_template(f"sections/{section.name}.html").render(context, result=run.result)))
        for section, context in sections
    ]
    return environment.get_template("page.html").render(
        result=run.result,
        name=name,
        subject=subject,
        sections=bodies,
        styles=Markup(assets.styles()),
        script=Markup(script),
        script_hash=assets.policy_hash(script),
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(assets.FOLDER / "templates"),
        autoescape=True,
        finalize=_as_typed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once or a few times, so folding constants does not pay
    )
    environment.globals["wording"] = wording
    return environment


def _as_typed(value: object) -> object:
    """Escaping stops markup, but a control character could still hide or reorder the text around it."""
    return visible(value) if type(value) is str else value
