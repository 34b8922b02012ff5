"""`report.html`: one file that needs no network.

Python decides what is right, wrong and changed, and writes the verdict and tables. The script only filters and draws
the examples, from data in the page.
"""

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from regress.gate import wording
from regress.gate.judge import Run
from regress.reports.escaping import visible
from regress.reports.html import assets
from regress.reports.html.sections import SECTIONS
from regress.reports.tables import subject


def html_report(run: Run) -> str:
    environment = Environment(
        loader=FileSystemLoader(assets.FOLDER / "templates"),
        autoescape=True,
        finalize=_as_typed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once, so folding its constants costs more than it saves
    )
    environment.globals |= {"result": run.result, "wording": wording}
    sections = [(section, context) for section in SECTIONS if (context := section.context(run)) is not None]
    bodies = [
        (section, Markup(environment.get_template(f"sections/{section.name}.html").render(context)))
        for section, context in sections
    ]
    script = assets.script()
    return environment.get_template("page.html").render(
        subject=subject(run.result),
        sections=bodies,
        styles=Markup(assets.styles()),
        script=Markup(script),
        script_hash=assets.policy_hash(script),
    )


def _as_typed(value: object) -> object:
    """Escaping stops markup, but a control character could still hide or reorder the text around it."""
    return visible(value) if type(value) is str else value
