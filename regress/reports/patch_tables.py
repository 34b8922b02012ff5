"""A patch's tuning, in tables and sentences."""

from regress.gate.patch_record import PatchRecord, Point
from regress.gate.wording import amount, percent, plural, times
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
    points = [*analysis.rerankers, *analysis.by_count.values()] if analysis else []
    title = f"BCR with {analysis.candidates}" if analysis else ""
    return Table(title, [title, record.metric, "NFR", "NFI"], [[point.name, *_figures(point)] for point in points], 1)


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


def _figures(point: Point) -> list[str]:
    return [percent(point.accuracy), percent(point.nfr), percent(point.nfi)]
