"""The ways in which each example changed, and the orders in which to review them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from regress.gate.flips import Counts
from regress.gate.judge import Run
from regress.gate.result import RuleOutcome
from regress.tasks.scoring import Bools, Ints

# Kind of change -> metric -> a count for each example.
Changes = dict[str, dict[str, Ints]]

KINDS = {
    "required": "Must be right",
    "broken": "Broken",
    "spurious": "Spurious",
    "invalid": "Newly invalid",
    "fixed": "Fixed",
    "repaired": "Repaired by the patch",
}
WORSE = ("required", "broken", "spurious", "invalid")
ORDERS = {"confident": "Most confident first", "worst": "Worst first", "suite": "Suite order"}


def target_of(outcome: RuleOutcome) -> str:
    """The metric or score that a rule limits a field of."""
    return outcome.metric.rpartition(".")[0]


def kind_behind(outcome: RuleOutcome) -> str:
    """The kind of change that a rule's figure counts."""
    field = outcome.metric.rpartition(".")[2]
    if field == "new_wrong" and outcome.status != "pass":
        return "required"
    if field in ("pfr", "positive_flips"):
        return "fixed"
    return next((kind for kind in ("spurious", "invalid") if kind in field), "broken")


def new_wrong(counts: Counts) -> Ints:
    return counts.total - counts.old_correct - counts.positive + counts.negative


def count_changes(run: Run) -> Changes:
    flips = run.flips
    changes: Changes = {kind: {} for kind in KINDS}
    for metric in flips.scorer.units:
        counts = flips.counts(metric)
        changes["broken"][metric], changes["fixed"][metric] = counts.negative, counts.positive
        if run.repairs:
            changes["repaired"][metric] = run.repairs.counts(metric).positive
        if counts.spurious is not None:
            changes["spurious"][metric] = counts.spurious
        if counts.old_invalid is not None and counts.new_invalid is not None:
            changes["invalid"][metric] = counts.new_invalid * (1 - counts.old_invalid)
    # A limit on wrong answers, as on must-pass examples, also counts those that never flipped.
    for outcome in run.result.rules:
        if kind_behind(outcome) == "required":
            metric, selection = target_of(outcome), run.slicer.select(outcome.slice)
            wrong = changes["required"].setdefault(metric, np.zeros_like(flips.everything.examples))
            np.maximum.at(wrong, selection.examples, new_wrong(flips.counts(metric, selection)))
    return changes


def total(changes: Changes, kinds: Iterable[str]) -> Ints:
    """For each example, its changes of these kinds, over all metrics."""
    columns = [counts for kind in kinds for counts in changes[kind].values()]
    nothing = np.zeros_like(next(iter(changes["broken"].values())))
    return sum(columns, nothing)


def review_orders(run: Run, changes: Changes) -> dict[str, Ints]:
    """Each way to order the examples that changed, the default first."""
    required, worse = total(changes, ["required"]) > 0, total(changes, WORSE)
    wholly_broken = list(changes["broken"].values())[-1]  # by the strictest metric
    waived = _waived(run)
    # `lexsort` goes by its last key first.
    worst_first = [-total(changes, ["fixed"]), -worse, -wholly_broken]
    keys: dict[str, list[Any]] = {"worst": [*worst_first, waived, ~required], "suite": [run.flips.everything.examples]}
    if (confidences := run.flips.new_predictions.confidences) is not None:
        known = np.array([-1 if confidence is None else confidence for confidence in confidences])
        keys = {"confident": [*worst_first, -known, worse == 0, waived, ~required], **keys}
    changed = total(changes, KINDS) > 0
    orders = {name: np.lexsort(columns) for name, columns in keys.items()}
    return {name: order[changed[order]] for name, order in orders.items()}


def _waived(run: Run) -> Bools:
    outcomes = run.result.waived.waivers if run.result.waived else []
    ids = (outcome.waiver.example for outcome in outcomes if outcome.status == "active")
    waived = np.zeros(len(run.flips.suite.examples), np.bool_)
    waived[list(run.flips.suite.places_of(ids).values())] = True
    return waived
