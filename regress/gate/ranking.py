"""Several candidates, each judged against the same old model, in order of merit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from regress.gate.judge import Run
from regress.gate.result import FORMAT, Result, Status
from regress.gate.wording import times

_STATUS_ORDER = ("pass", "inconclusive", "fail")


class Candidate(Struct):
    name: str  # unique in a ranking
    number: int  # its place on the command line, from 1, which names its folder of reports
    result: Result


class Ranking(Struct, kw_only=True):
    """`result.json` where there are several candidates."""

    format: int = FORMAT
    task: str
    verdict: Status  # the worst of theirs
    reason: str
    notices: list[str]
    fastest: str | None  # of those that pass; null if none does, or if they were not timed
    candidates: Annotated[list[Candidate], Meta(min_length=1)]  # the best first
    created: datetime
    command: str

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


@dataclass(frozen=True)
class RankedRuns:
    """A ranking, with the examples and outputs behind it."""

    result: Ranking
    runs: list[Run]  # in the order of the command line


def rank(runs: Sequence[Run], command: str) -> RankedRuns:
    """Those that pass come first. Among equals, the faster one does, and then the one with fewer flips."""
    results = [run.result for run in runs]
    names = [result.new.name for result in results]
    candidates = [
        Candidate(name if names.count(name) == 1 else f"{name} ({number})", number, result)
        for number, (name, result) in enumerate(zip(names, results, strict=True), 1)
    ]
    candidates.sort(key=lambda candidate: _merit(candidate.result))
    best = candidates[0]
    ranking = Ranking(
        task=best.result.task,
        verdict=candidates[-1].result.verdict,
        reason=_reason(candidates),
        notices=_notices(candidates),
        fastest=best.name if best.result.passed and best.result.cost.speedup else None,
        candidates=candidates,
        created=max(result.created for result in results),
        command=command,
    )
    return RankedRuns(ranking, list(runs))


def _merit(result: Result) -> tuple[int, float, float]:
    return _STATUS_ORDER.index(result.verdict), -(result.cost.speedup or 0), result.first_metric[1].nfr or 0


def _reason(candidates: list[Candidate]) -> str:
    passing = [candidate for candidate in candidates if candidate.result.passed]
    if not passing:
        return "No candidate passes."
    count = f"{len(passing):,} of {len(candidates):,} candidates pass{'es' if len(passing) == 1 else ''}."
    best, cost = passing[0].name, passing[0].result.cost
    if cost.speedup is None:
        return f"{count} Of those, {best} has the fewest flips. Their speed was not measured."
    sentence = f"{count} The fastest that passes is {best}, at {times(cost.speedup)} the old model's speed."
    for second in passing[1:2]:
        if second.result.cost.intervals["speedup"][1] >= cost.intervals["speedup"][0]:
            sentence += f" {second.name} may be as fast: their intervals overlap."
    return sentence


def _notices(candidates: list[Candidate]) -> list[str]:
    """What holds for every candidate is said once."""
    everyones = [one for one in candidates[0].result.notices if all(one in c.result.notices for c in candidates)]
    found, first_with = list(everyones), dict[str, str]()
    for candidate in candidates:
        found += [f"{candidate.name}: {notice}" for notice in candidate.result.notices if notice not in everyones]
        if (content := candidate.result.new.hash) and first_with.setdefault(content, candidate.name) != candidate.name:
            found.insert(0, f"{first_with[content]} and {candidate.name} have identical bytes.")
    return found
