"""From two models and dev data to a patch on disk, and the record of its tuning."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from regress.config import Config
from regress.errors import InputError, RegressError, first_few, suggest
from regress.files import replacing
from regress.gate.patch_record import Analysis, PatchRecord
from regress.gate.rules import Check
from regress.outputs import check_output, require_room
from regress.patching.analysis import analyse
from regress.patching.cost import measure_cost
from regress.patching.dev_set import usable_dev
from regress.patching.goals import Goal, checks_on_dev
from regress.patching.opening import open_bench
from regress.patching.patch_file import write_patch
from regress.patching.request import DEFAULT_KEEP_GAIN, PatchOptions
from regress.patching.settings import Bcr
from regress.patching.trials import Bench, Trial, point_of
from regress.patching.tuning import choose, run_trials
from regress.running.needed_files import needed_files
from regress.running.options import ModelOptions
from regress.running.sources import is_patch, locate
from regress.running.workers import Given
from regress.tasks import TASKS
from regress.tasks.data import Suite
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite


class Built(NamedTuple):
    record: PatchRecord  # if `record.chosen` is None, no patch was written, and `record.notices` says why
    options: ModelOptions  # with which the patch runs as a side of a comparison


def build_patch(
    old: object,
    new: object,
    dev: str | Path,
    output: Path,
    config: Config,
    options: PatchOptions = PatchOptions(),  # noqa: B008
    suite: Suite | None = None,
    checks: Sequence[Check] = (),
) -> Built:
    """Tune a patch on `dev`, and write it to `output` if a setting meets the goal.

    `suite` is what it will be judged on: dev must not be that. `checks` are a gate's rules for that suite; if they are
    given and `options` set no goal, the patch aims to pass them. A patch that an earlier run left at `output` stays.
    """
    read_options = _for_dev(config.read_options(), suite, options)
    whole_dev = load_suite(dev, read_options)
    usable, overlap, notices = usable_dev(whole_dev, suite)
    metric = _metric(usable, read_options, options.metric)
    old_given, new_given, rerankers = _locate(old, new, config, options)
    stored = [new_given, *([given for given, _ in rerankers] or [old_given])]
    _check_output(output, [old_given, *stored])
    require_room(output, sum(file.stat().st_size for given in stored for file in needed_files(given.location)))

    with open_bench(new_given, old_given, rerankers, usable, read_options) as bench:
        goal = _goal(bench, metric, options, checks, suite, notices)
        trials = run_trials(bench, options, notices)
        chosen, tried = choose(trials, goal)
        analysis = _analysis(bench, trials, chosen, metric) if options.analysis else None
    record = PatchRecord(
        dev=str(dev),
        dev_hash=whole_dev.hash,
        examples=len(usable.examples),
        overlap=overlap,
        metric=metric,
        goal=goal.text,
        old=point_of("old", bench.judge_gold_named(bench.old.outputs), metric),
        new=point_of("new", bench.untreated, metric),
        tried=tried,
        notices=notices + _verdict(goal, trials, chosen),
        analysis=analysis,
    )
    factory = next(filter(None, (given.options.factory for given in stored)), None)
    running = structs.replace(new_given.options, factory=factory)
    if chosen and (point := record.chosen):
        with replacing(output) as draft:  # it takes its place only once it has been loaded and run
            write_patch(draft, stored, bench.crew.roster, chosen.setting, usable, goal.text)
            for given in stored:
                given.location.require_unchanged()
            record.cost = measure_cost(new_given, Given(locate(draft, running), running), usable)
        if goal.gain > 0:
            record.gain_kept = (point.accuracy - record.old.accuracy) / (record.new.accuracy - record.old.accuracy)
    elif output.exists():
        record.notices.append(f"{output} is from an earlier run.")
    return Built(record, running)


def _for_dev(read_options: ReadOptions, suite: Suite | None, options: PatchOptions) -> ReadOptions:
    """The suite's reference files are not dev's."""
    task = suite.task if suite else read_options.task
    return structs.replace(read_options, task=task, references=options.dev_references)


def _metric(dev: Suite, read_options: ReadOptions, name: str | None) -> str:
    units = TASKS[dev.task].scorer(dev, read_options).units
    metric = name or next(iter(units))
    if metric not in units:
        raise RegressError(f"Flips are not counted in `{metric}` for the {dev.task} task.\n{suggest(metric, units)}")
    if not units[metric].sizes.any():
        raise InputError(dev.path, f"it has no {units[metric].noun} to tune `{metric}` on.", "Give --dev other data.")
    return metric


def _locate(
    old: object, new: object, config: Config, options: PatchOptions
) -> tuple[Given, Given, list[tuple[Given, float]]]:
    def given(source: object, side: ModelOptions) -> Given:
        return Given(locate(source, side), side)

    # A re-ranker has to score, so it is never a factory's.
    scoring = structs.replace(config.side("old"), factory=None)
    rerankers = [(given(name, scoring), weight) for name, weight in options.rerankers]
    return given(old, config.side("old")), given(new, config.side("new", new)), rerankers


def _check_output(output: Path, models: Sequence[Given]) -> None:
    check_output(output, [file for given in models for file in given.location.contents], "model")
    if output.exists() and not is_patch(output):
        raise InputError(output, "this file is not a patch, and would be overwritten.", "Give -o another name.")
    for location in (given.location for given in models):
        if location.contents and output.resolve().parent == location.path.resolve():
            raise InputError(output, f"it would become a part of {location.name}.", "Write it to another folder.")


def _goal(
    bench: Bench, metric: str, options: PatchOptions, checks: Sequence[Check], suite: Suite | None, notices: list[str]
) -> Goal:
    if options.sets_goal:
        return Goal(metric, bench.untreated, options.keep_gain, options.min_accuracy, options.max_nfr)
    if checks and suite:
        on_dev, left_out = checks_on_dev(checks, len(suite.examples), bench.untreated)
        if left_out:
            notices.append(
                f"Dev has no data for these rules, so the patch does not aim at them: {first_few(left_out)}."
            )
        if on_dev:
            return Goal(metric, bench.untreated, checks=on_dev)
    return Goal(metric, bench.untreated, None if options.method == "bcr" else DEFAULT_KEEP_GAIN)


def _verdict(goal: Goal, trials: Sequence[Trial], chosen: Trial | None) -> list[str]:
    notices = [f"The update has no gain in {goal.metric} on dev."] if goal.gain <= 0 else []
    if chosen:
        return notices
    if goal.keep_gain is not None and goal.gain <= 0:
        advice = "There is no gain to keep: stay with the old model, or set a goal with --min-accuracy or --max-nfr."
    elif names := goal.out_of_reach(trials):
        advice = f"None passes {first_few(names)}."
    else:
        advice = "Ask for less, or use more dev data, which narrows the margin."
    return [*notices, f"No setting meets the goal on dev with a margin, so no patch was written. {advice}"]


def _analysis(bench: Bench, trials: Sequence[Trial], chosen: Trial | None, metric: str) -> Analysis | None:
    """Of the chosen setting if that is BCR's, else of BCR's best."""
    by_bcr = [trial for trial in trials if isinstance(trial.setting, Bcr)]
    best = Goal(metric, bench.untreated).choose([chosen] if chosen in by_bcr else by_bcr) if by_bcr else None
    return analyse(bench, best.setting.proposal, metric) if best and isinstance(best.setting, Bcr) else None
