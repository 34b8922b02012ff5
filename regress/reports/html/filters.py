"""The slices that the examples can be filtered by, and links that set the filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np

from regress.gate.flips import Selection
from regress.gate.judge import Run
from regress.gate.result import RuleOutcome
from regress.gate.rules import COST
from regress.reports.html.changes import Changes, kind_behind, new_wrong, target_of
from regress.tasks.scoring import Ints

_OF_RULES = "rules"


@dataclass(frozen=True)
class SliceFilter:
    group: str  # its heading in the menu
    examples: Ints
    # In a slice of parts: kind of change -> metric -> the examples where a part of the slice changed so.
    parts: Changes | None


def link(**filters: str) -> str:
    return "#" + urlencode({name: value for name, value in filters.items() if value})


def slice_name(conditions: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(f"{field}={' or '.join(values)}" for field, values in conditions.items())


def rule_link(run: Run, outcome: RuleOutcome) -> str:
    """To the examples behind a rule that did not pass."""
    target = target_of(outcome)
    if target == COST:
        return "#costs"
    if target not in run.result.metrics:  # any change for the worse can lower a corpus score
        return link(show="worse", slice=slice_name(outcome.slice))
    return link(show=kind_behind(outcome), metric=target, slice=slice_name(outcome.slice))


def slice_filters(run: Run, changes: Changes) -> dict[str, SliceFilter]:
    """The slices that the result lists, and those of the rules that did not pass."""
    slicer, units = run.slicer, run.flips.scorer.units

    def part_counts(selection: Selection) -> Changes:
        """How many of the selected parts changed in each way, in each selected example."""
        metrics = [metric for metric in units if units[metric].level == "part" and selection.parts is not None]
        counts = {metric: run.flips.counts(metric, selection) for metric in metrics}
        changed = {
            "required": {metric: new_wrong(columns) for metric, columns in counts.items()},
            "broken": {metric: columns.negative for metric, columns in counts.items()},
            "fixed": {metric: columns.positive for metric, columns in counts.items()},
        }
        if run.repairs:
            changed["repaired"] = {metric: run.repairs.counts(metric, selection).positive for metric in metrics}
        return changed if metrics else {}

    def slice_filter(group: str, selection: Selection) -> SliceFilter:
        examples = selection.examples.astype(np.int32)  # an example is in many slices
        return SliceFilter(group, examples, _changed_parts(examples, part_counts(selection), changes))

    filters = {}
    for one in run.result.slices:
        selection = slicer.slice(one.field, slicer.field(one.field).index_of[one.value])
        filters[slice_name({one.field: [one.value]})] = slice_filter(one.field, selection)
    for outcome in run.result.rules:
        if outcome.status != "pass" and outcome.slice and (name := slice_name(outcome.slice)) not in filters:
            filters[name] = slice_filter(_OF_RULES, slicer.select(outcome.slice))
    return filters


def _changed_parts(examples: Ints, changed: Changes, changes: Changes) -> Changes | None:
    if not changed:
        return None
    parts: Changes = {}
    for kind, by_metric in changed.items():
        in_any = np.sum(list(by_metric.values()), axis=0)  # stands in at whole level, where there are no parts
        parts[kind] = {
            metric: examples[(by_metric.get(metric, in_any) > 0) & (overall[examples] > 0)]
            for metric, overall in changes[kind].items()
        }
    return parts
