"""What every report says of several candidates, as plain cells."""

from regress.gate.ranking import Ranking
from regress.gate.result import Footprint, Result, Score
from regress.gate.wording import amount, percent, plural, times
from regress.reports import tables
from regress.reports.saved import CANDIDATES_FOLDER
from regress.reports.tables import Table


def quality(result: Result) -> tuple[str, Score]:
    """The figure by which the task's models are usually compared."""
    return next(((name, result.scores[name]) for name in ("f05", "f1") if name in result.scores), result.first_metric)


def subject(ranking: Ranking) -> str:
    return tables.subject(ranking.candidates[0].result, plural(len(ranking.candidates), "candidate"))


def candidates_table(ranking: Ranking) -> Table:
    """The candidates, best first, and then the old model. A column that is empty for all is left out."""
    first = ranking.candidates[0].result
    header = ["status", "candidate", quality(first)[0], "retention", f"{first.first_metric[0]} NFR", "spurious"]
    header += ["speed", "words/s", "p95, ms", "MB", "memory, MB"]
    rows = []
    for candidate in ranking.candidates:
        result = candidate.result
        score, metric = quality(result)[1], result.first_metric[1]
        figures = [percent(score.new), percent(score.retention), percent(metric.nfr), _known(metric.spurious)]
        speed = times(result.cost.speedup) if result.cost.speedup else ""
        rows.append([result.verdict, candidate.name, *figures, speed, *_costs(result.cost.new)])
    rows.append(["old", first.old.name, percent(quality(first)[1].old), "", "", "", "", *_costs(first.cost.old)])
    filled = [place for place in range(len(header)) if any(row[place] for row in rows)]
    header, *rows = ([row[place] for place in filled] for row in [header, *rows])
    return Table("Candidates", header, rows, text_columns=2)


def _costs(footprint: Footprint | None) -> list[str]:
    fields = ("words_per_second", "latency_p95_ms", "size_mb", "peak_memory_mb")
    return [_known(getattr(footprint, field, None)) for field in fields]


def _known(value: float | None) -> str:
    return "" if value is None else amount(value)


def blocked_table(ranking: Ranking) -> Table:
    rows = [[one.name, one.result.reason] for one in ranking.candidates if not one.result.passed]
    return Table("Blocked", ["candidate", "why"], rows, text_columns=2)


def footnotes(ranking: Ranking) -> list[str]:
    first = ranking.candidates[0].result
    waivers = [f"The rules are judged with {first.waived.file}; these figures are without."] if first.waived else []
    folders = f"Each candidate's own reports are in {CANDIDATES_FOLDER}/, numbered in the order given."
    return [*tables.footnotes(first, with_new=False), *waivers, folders]
