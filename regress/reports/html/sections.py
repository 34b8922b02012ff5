"""The sections of the page. To add one, write its template and a function for its values, and list it here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from regress.gate.judge import Run
from regress.reports import tables
from regress.reports.html.examples import examples_context
from regress.reports.html.figures import Context, metrics_context, outcomes_context, rules_context, where_context
from regress.reports.html.patch import patch_context
from regress.reports.html.ranking import candidates_context, ranked_context, trade_offs_context

Judged = TypeVar("Judged")  # a run, or several that are ranked


class Section(NamedTuple, Generic[Judged]):
    name: str  # of its template in `templates/sections`, and its anchor
    title: str
    context: Callable[[Judged], Context | None]  # None leaves the section out
    half_width: bool = False


def _waivers_context(run: Run) -> Context | None:
    if run.result.waived is None:
        return None
    active = [outcome.waiver for outcome in run.result.waived.waivers if outcome.status == "active"]
    rows = [[waiver.example, waiver.reason, waiver.owner, str(waiver.expires)] for waiver in active]
    in_force = tables.Table("Active waivers", ["example", "reason", "owner", "expires"], rows, text_columns=4)
    return {"tables": [tables.stale_waivers_table(run.result), in_force], "active": len(active)}


def _costs_context(run: Run) -> Context | None:
    table = tables.cost_table(run.result)
    return {"tables": [replace(table, title="")]} if table.rows else None


def _compared_context(run: Run) -> Context:
    sides = zip(("New", "Patched"), (result.new for result in run.result.with_patched), strict=False)
    return {"judged": run.result, "sides": dict(sides)}


SECTIONS: list[Section[Run]] = [
    Section("rules", "Rules", rules_context, half_width=True),
    Section("outcomes", "What changed", outcomes_context, half_width=True),
    Section("patch", "Patch", patch_context),
    Section("where", "Where", where_context),
    Section("metrics", "Metrics", metrics_context),
    Section("costs", "Costs", _costs_context),
    Section("waivers", "Waivers", _waivers_context),
    Section("examples", "Examples", examples_context),
    Section("compared", "What was compared", _compared_context),
]
RANKING_SECTIONS = [
    Section("candidates", "Candidates", candidates_context),
    Section("trade-offs", "Trade-offs", trade_offs_context),
    Section("compared", "What was compared", ranked_context),
]
