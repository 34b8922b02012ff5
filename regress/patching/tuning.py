"""Try the settings on dev, choose one, and record how each did."""

from collections.abc import Sequence

from msgspec import structs

from regress.errors import ClusterError, RegressError
from regress.gate.patch_record import Tried
from regress.patching.goals import Goal
from regress.patching.request import PatchOptions
from regress.patching.settings import Bcr
from regress.patching.trials import Bench, Trial, point_of


def run_trials(bench: Bench, options: PatchOptions, notices: list[str]) -> list[Trial]:
    """`auto` goes on without BCR where the models cannot do it, and adds a notice."""
    trials = [] if options.method == "bcr" or options.rerankers else list(bench.try_risk())
    if options.method == "risk":
        return trials
    try:
        if not bench.can_score:
            raise RegressError(
                "BCR needs the re-ranking model's scores, and it can only predict.\n"
                "Use `--method risk`, or distil it with `regress train --teacher` and pass the student as `--reranker`."
            )
        return trials + bench.try_bcr(options.proposals())
    except RegressError as error:
        if not trials or options.candidates or isinstance(error, ClusterError):
            raise
        notices.append(f"BCR was not tried. {str(error).splitlines()[0]}")
        return trials


def choose(trials: Sequence[Trial], goal: Goal) -> tuple[Trial | None, list[Tried]]:
    meets = [goal.is_met(trial.flips) for trial in trials]
    chosen = goal.choose([trial for trial, is_met in zip(trials, meets, strict=True) if is_met])
    tried = [
        Tried(
            **structs.asdict(point_of(trial.setting.name, trial.flips, goal.metric)),
            method="bcr" if isinstance(trial.setting, Bcr) else "risk",
            meets_goal=is_met,
            on_frontier=False,
            chosen=trial is chosen,
        )
        for trial, is_met in zip(trials, meets, strict=True)
    ]
    best_so_far: dict[str, float] = {}
    for point in sorted(tried, key=lambda point: (point.nfr, -point.accuracy, not point.chosen)):
        if point.accuracy > best_so_far.get(point.method, -1):
            point.on_frontier, best_so_far[point.method] = True, point.accuracy
    return chosen, tried
