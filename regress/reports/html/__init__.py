"""`report.html`: one file that needs no network."""

from jinja2 import Environment

from regress.gate.judge import Run


def html_report(run: Run) -> str:
    page = Environment(autoescape=True).from_string(
        "<!doctype html><title>regress</title><h1>{{ verdict }}</h1>{{ reason }}"
    )
    return page.render(verdict=run.result.verdict, reason=run.result.reason)
