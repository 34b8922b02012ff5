"""The sections of the page that ranks several candidates."""

from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from regress.gate.ranking import RankedRuns, Ranking
from regress.gate.result import Interval, Result
from regress.gate.wording import amount, percent, times
from regress.reports.html.figures import Context
from regress.reports.html.scatter import Dimension, Mark, Scatter, number_tick, percent_tick
from regress.reports.ranking_tables import candidates_table, quality
from regress.reports.saved import candidate_folder

_MAX_LABEL = 18


class _Figure(NamedTuple):
    dimension: Dimension
    of: Callable[[Result], tuple[float | None, Interval | None]]  # a candidate's value and interval
    old: float | None
    text: Callable[[float], str]


def candidates_context(run: RankedRuns) -> Context:
    table = candidates_table(run.result)
    links = [f"{candidate_folder(one.number).as_posix()}/report.html" for one in run.result.candidates]
    return {
        "header": table.header,
        "rows": list(zip(run.result.candidates, links, table.rows, strict=False)),
        "old": table.rows[-1],
    }


def trade_offs_context(run: RankedRuns) -> Context:
    """Quality and flips against speed and size or, where no cost was measured, against each other."""
    first = run.result.candidates[0].result
    name, score = quality(first)
    good = _Figure(
        Dimension(f"{name}, higher is better", percent_tick),
        lambda result: (quality(result)[1].new, None),
        score.old,
        percent,
    )
    flips = _Figure(
        Dimension(f"{first.first_metric[0]} NFR, lower is better", percent_tick),
        lambda result: (result.first_metric[1].nfr, result.first_metric[1].intervals.get("nfr")),
        0,
        percent,
    )
    speed = _Figure(
        Dimension("speed, as a multiple of old's", lambda value: f"{number_tick(value)}×"),
        lambda result: (result.cost.speedup, result.cost.intervals.get("speedup")),
        1,
        times,
    )
    size = _Figure(
        Dimension("size on disk, MB", number_tick),
        lambda result: (result.cost.new.size_mb if result.cost.new else None, None),
        first.cost.old.size_mb if first.cost.old else None,
        lambda value: f"{amount(value)} MB",
    )
    plots = [plot for up in (good, flips) for across in (speed, size) if (plot := _plot(run.result, across, up))]
    return {"plots": plots or list(filter(None, [_plot(run.result, flips, good)])), "has_costs": bool(plots)}


def _plot(ranking: Ranking, across: _Figure, up: _Figure) -> Scatter | None:
    marks = []
    for candidate, label in zip(ranking.candidates, _labels(ranking), strict=True):
        (x, x_interval), (y, y_interval) = across.of(candidate.result), up.of(candidate.result)
        if x is not None and y is not None:
            verdict = candidate.result.verdict
            title = f"{candidate.name} ({verdict}): {up.text(y)} at {across.text(x)}"
            marks.append(Mark(x, y, verdict, title, label, x_interval, y_interval))
    if marks and across.old is not None and up.old is not None:
        marks.append(Mark(across.old, up.old, "level", f"old: {up.text(up.old)} at {across.text(across.old)}", "old"))
    return Scatter(across.dimension, up.dimension, marks) if marks else None


def _labels(ranking: Ranking) -> list[str]:
    """The names without the folders that they all start with, or the suffix or file that they all end with."""
    paths = [candidate.name.split("/") for candidate in ranking.candidates]
    for end in (0, -1):
        while all(len(path) > 1 and path[end] == paths[0][end] for path in paths):
            paths = [path[1:] if end == 0 else path[:-1] for path in paths]
    labels = ["/".join(path) for path in paths]
    if len(suffixes := {PurePath(label).suffix for label in labels}) == 1:
        labels = [label.removesuffix(*suffixes) for label in labels]
    return [label if len(label) <= _MAX_LABEL else f"…{label[1 - _MAX_LABEL :]}" for label in labels]


def ranked_context(run: RankedRuns) -> Context:
    sides = {f"Candidate {number}": one.result.new for number, one in enumerate(run.runs, 1)}
    return {"judged": run.result.candidates[0].result, "sides": sides}
