"""A patch's tuning on dev, and how it did on the suite, in tables and sentences."""

from regress.gate.patch_record import PatchRecord, Point
from regress.gate.result import Patch, Result, RuleOutcome
from regress.gate.wording import amount, limit_text, percent, plural, status_text, times, value_text
from regress.reports.tables import Table

METHOD_NAMES = {"bcr": "BCR", "risk": "risk decoding"}
_MOST_POINTS = 12  # of each method


def subject(record: PatchRecord) -> str:
    return f"Tuned on {plural(record.examples, 'example')} of {record.dev}, in {record.metric}. Goal: {record.goal}."


def frontier_table(record: PatchRecord) -> Table:
    """The settings that no other of their method beats, thinned out evenly, and the chosen one."""
    rows = [["", point.name, "", *_figures(point)] for point in (record.old, record.new)]
    for method, name in METHOD_NAMES.items():
        own = sorted((point for point in record.tried if point.method == method), key=lambda point: -point.nfr)
        best = own if len(own) <= _MOST_POINTS else [point for point in own if point.on_frontier]
        shown = best[:: -(-len(best) // _MOST_POINTS) or 1]
        for point in (point for point in own if point.chosen or point in shown):
            status = "chosen" if point.chosen else "met" if point.meets_goal else ""
            rows.append([status, name, point.name, *_figures(point)])
    return Table("Accuracy against flips, on dev", ["goal", "model", "setting", record.metric, "NFR", "NFI"], rows, 3)


def analysis_table(record: PatchRecord) -> Table:
    analysis = record.analysis
    rows = [[f"re-ranked by {point.name}", *_figures(point)] for point in analysis.rerankers] if analysis else []
    rows += [[plural(n, "candidate"), *_figures(point)] for n, point in analysis.by_count.items()] if analysis else []
    title = f"BCR with {analysis.candidates}" if analysis else ""
    return Table(title, [title, record.metric, "NFR", "NFI"], rows)


def outcome(record: PatchRecord) -> list[str]:
    """What the patch gives and what it costs. Empty if none was written."""
    point, cost = record.chosen, record.cost
    if point is None or cost is None:
        return []
    kept = "" if record.gain_kept is None else f", and keeps {record.gain_kept:.0%} of the update's gain"
    return [
        f"On dev, {METHOD_NAMES[point.method]} ({point.name}) takes the NFR of {record.metric} "
        f"from {percent(record.new.nfr)} to {percent(point.nfr)}{kept}.",
        f"It answers one input in {amount(1000 * cost.latency)} ms (new: {amount(1000 * cost.new_latency)} ms), "
        f"takes {times(cost.slowdown)} the new model's time in batches, "
        f"and is {amount(cost.size / 1e6)} MB on disk (new: {amount(cost.new_size / 1e6)} MB).",
    ]


def patch_reason(patch: Patch) -> str:
    if patch.result is None:
        return f"No setting met the goal on dev, so {patch.file} was not written."
    if patch.result.passed:
        return f"{patch.file} passes the rules, and can ship in the new model's place."
    return f"{patch.file} is blocked: {patch.result.reason}"


def side_by_side_tables(result: Result) -> list[Table]:
    """Old, new and patched on the suite: the metrics, then the rules."""
    if result.patch is None or (patched := result.patch.result) is None:
        return []
    own = patched.metrics | patched.scores
    rows = []
    for name, new in (result.metrics | result.scores).items():
        gain, kept = new.delta or 0, own[name].delta or 0
        row = [name, *map(percent, (new.old, new.new, own[name].new)), f"{kept / gain:.0%}" if gain > 0 else "no gain"]
        if name in result.metrics:
            before, after = result.metrics[name], patched.metrics[name]
            row += [percent(before.nfr), percent(after.nfr), percent(before.nfi), percent(after.nfi)]
            row += [f"{result.patch.repaired[name]:,} of {before.negative_flips:,}"]
        rows.append(row)
    header = [
        "metric",
        "old",
        "new",
        "patched",
        "gain kept",
        "new NFR",
        "patched NFR",
        "new NFI",
        "patched NFI",
        "repaired",
    ]
    rules = [
        [before.name, limit_text(before), _judged(before), _judged(after)]
        for before, after in zip(result.rules, patched.rules, strict=True)
    ]
    blocking = {rule.name for rule in [*result.rules, *patched.rules] if rule.blocks}
    rules.sort(key=lambda row: row[0] not in blocking)
    return [
        Table("With the patch, on the suite", header, [row + [""] * (len(header) - len(row)) for row in rows]),
        Table("The rules, with the patch", ["rule", "limit", "new", "patched"], rules, text_columns=4),
    ]


def _judged(outcome: RuleOutcome) -> str:
    return f"{status_text(outcome)} {value_text(outcome, outcome.value)}"


def _figures(point: Point) -> list[str]:
    return [percent(point.accuracy), percent(point.nfr), percent(point.nfi)]
