"""One comparison, from a suite and its sources to a result."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, overload

from regress.config import Config, configured_out, load_config
from regress.errors import InputError, RegressError
from regress.gate.judge import Gate, Run, named_waivers
from regress.gate.ranking import RankedRuns, Ranking, rank
from regress.gate.result import Cost, Result
from regress.gate.rules import COST, read_checks, read_pack, rules_hash
from regress.reports.folder import clear_stale_reports, fresh_folder, report_files, write_reports
from regress.running.options import ModelOptions
from regress.running.sides import predict_all
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.yaml_files import YamlFile

PathLike = str | os.PathLike[str]
Side = tuple[object, ModelOptions]


@overload
def compare(old: object, new: list[Any] | tuple[Any, ...], **options: Any) -> Ranking: ...
@overload
def compare(old: object = None, new: object = None, **options: Any) -> Result: ...
def compare(
    old: object = None,
    new: object = None,
    *,
    suite: PathLike | None = None,
    checks: PathLike | None = None,
    out: PathLike | None = None,
    old_options: Mapping[str, Any] | None = None,
    new_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result | Ranking:
    """Run the gate, as `regress compare` does. Raises `RegressError` where that exits with 2.

    `old` and `new` are paths, hub names or objects with `predict`. `options` are keys of `regress.yaml`, which
    supplies whatever is left out; `old_options` and `new_options` apply to one side. Reports are written only
    if `out` is given. With a list as `new`, it gives a `Ranking` of those candidates.
    """
    is_list = isinstance(new, list | tuple)
    candidates = list(new) if isinstance(new, list | tuple) else [] if new is None else [new]
    if out is not None:
        clear_earlier_run(Path(out), [old, *candidates, suite, *map(options.get, ("patch", "dev"))])
    if is_list and not candidates:
        raise RegressError("The list of candidates is empty, so there is nothing to judge.")
    config = load_config(suite=suite, checks=checks, old=old_options, new=new_options, **options)
    gate = open_gate(config)
    with nullcontext() if out is None else fresh_folder(Path(out)):
        run = rank_candidates(gate, config, old, candidates) if is_list else run_gate(gate, config, old, new)
        if out is not None:
            write_reports(run, Path(out))
    return run.result


def open_comparison(**flags: Any) -> tuple[Config, Gate]:
    """Start a comparison that writes reports. Whatever fails from here on, no earlier run's are left."""
    new = flags.get("new")
    inputs = [flags.get("old"), *(new if isinstance(new, list) else [new]), *map(flags.get, ("suite", "patch", "dev"))]
    clear_earlier_run(Path(flags.get("out") or configured_out()), inputs)
    config = load_config(**flags)
    patch = config.patch_settings() or {}
    clear_earlier_run(Path(config.out), [config.suite, patch.get("patch"), patch.get("dev")])
    return config, open_gate(config)


def clear_earlier_run(out: Path, inputs: list[object]) -> None:
    reports = {path.resolve() for path in report_files(out)}
    for path in inputs:
        if isinstance(path, str | os.PathLike) and Path(path).resolve() in reports:
            raise InputError(path, "the reports would overwrite this input.", "Choose another --out folder.")
    clear_stale_reports(out)


def open_gate(config: Config) -> Gate:
    """Everything that can be checked without a model."""
    checks = read_checks(config.checks) if config.checks is not None else None
    waivers, options = named_waivers(config.waivers), config.read_options()
    suite = load_suite(config.required_suite(), options)
    return Gate(suite, options, checks or read_pack(suite.task), waivers)


def run_gate(gate: Gate, config: Config, old: object = None, new: object = None) -> Run:
    """Judge one new model and, if a patch is asked for, build that and judge it too."""
    old_side, new_side = config.single("old", old), config.single("new", new)
    if settings := config.patch_settings():
        return _judge_with_patch(gate, config, old_side, new_side, settings)
    return _judge_each(gate, config, old_side, [new_side])[0]


def rank_candidates(gate: Gate, config: Config, old: object = None, new: Sequence[object] = ()) -> RankedRuns:
    """Judge several new models. The old one runs once."""
    if config.patch_settings():
        raise RegressError("A patch is for one new model, and there are several.\nName the one to patch.")
    runs = _judge_each(gate, config, config.single("old", old), config.models("new", new), is_ranking=True)
    return rank(runs, _command(config, runs[0].result.old.name, *(run.result.new.name for run in runs)))


def _judge_with_patch(gate: Gate, config: Config, old: Side, new: Side, settings: dict[str, Any]) -> Run:
    from regress.patching.request import PatchOptions

    file, dev = settings.pop("patch"), settings.pop("dev")
    options = PatchOptions.parse(settings)
    _prepare_costs(gate, config, [old, new], is_ranking=False)  # for its refusals, before the tuning takes its time
    from regress.patching.build import build_patch  # it imports torch

    record, patch_options = build_patch(old[0], new[0], dev, Path(file), config, options, gate.suite, gate.checks)
    run, *patched = _judge_each(gate, config, old, [new, (file, patch_options)] if record.chosen else [new])
    run.result.command = _command(config, run.result.old.name, run.result.new.name, with_patch=True)
    return run.with_patch(file, record, patched[0] if patched else None)


def _judge_each(gate: Gate, config: Config, old: Side, candidates: list[Side], is_ranking: bool = False) -> list[Run]:
    sides = [old, *candidates]
    measure_costs = _prepare_costs(gate, config, sides, is_ranking)
    (old_predictions, old_source), *predicted = predict_all(sides, gate.suite, config.read_options())
    mapped = old[1].label_map.values()
    # A baseline that is refused is so before the costs take their time.
    flips = [gate.flips(old_predictions, predictions, old_source, mapped) for predictions, _ in predicted]
    runs = [
        gate.judge(own_flips, old_source, source, cost)
        for own_flips, (_, source), cost in zip(flips, predicted, measure_costs(), strict=True)
    ]
    for run in runs:
        run.result.command = _command(config, old_source.name, run.result.new.name)
    return runs


def _prepare_costs(gate: Gate, config: Config, sides: list[Side], is_ranking: bool) -> Callable[[], list[Cost]]:
    """Refuse costs that cannot be had. Gives a function that measures them, for each side after the first."""
    rules = {check.name: check.field for check in gate.checks if check.target == COST}
    if rules and config.costs is False:
        raise RegressError(
            f"Costs are off, so the rule `{next(iter(rules))}` has no data.\nTurn them on, or remove it."
        )
    with_speed = is_ranking and config.costs is not False  # a ranking names the fastest
    if not (rules or config.costs or with_speed):
        return lambda: [Cost() for _ in sides[1:]]
    from regress.running.costs_meter import CostMeter  # which comparing files need not wait for

    meter = CostMeter(sides, gate.suite, config.read_options(), rules, bool(config.costs))
    return lambda: meter.measure(config.cost_seconds, with_speed)


def _command(config: Config, *models: str, with_patch: bool = False) -> str:
    return shlex.join(["regress", "compare", *models, *config.as_flags(with_patch)])


def rank_again(ranked: RankedRuns, checks: str | None, waivers: str | None) -> RankedRuns:
    runs = [judge_again(run, checks, waivers) for run in ranked.runs]
    return rank(runs, _with_flags(ranked.result.command, checks, waivers))


def judge_again(run: Run, checks: str | None, waivers: str | None) -> Run:
    """The saved run under other rules or waivers. What is not replaced stays as it was."""
    saved = run.result
    if rules_hash(saved.checks.content) != saved.checks.hash:
        raise RegressError("The rules in this saved run were edited.\nRun `regress compare` again.")
    rules = (saved.checks, YamlFile(Path(saved.checks.name))) if checks is None else read_checks(checks)
    kept = (saved.waived.file, [outcome.waiver for outcome in saved.waived.waivers]) if saved.waived else None
    gate = Gate(
        run.flips.suite, ReadOptions(punctuation=saved.suite.punctuation), rules, named_waivers(waivers) or kept
    )
    again = gate.judge(run.flips, saved.old, saved.new, saved.cost)
    again.result.command = _with_flags(saved.command, checks, waivers)
    if (again.result.checks, again.result.rules) == (saved.checks, saved.rules):
        again.result.created = saved.created
    if saved.patch is None:
        return again
    patched = judge_again(run.patched, checks, waivers) if run.patched else None
    return again.with_patch(saved.patch.file, saved.patch.tuning, patched)


def _with_flags(command: str, checks: str | None, waivers: str | None) -> str:
    replaced = [f"--{flag}={name}" for flag, name in (("checks", checks), ("waivers", waivers)) if name is not None]
    return f"{command} {shlex.join(replaced)}".rstrip()
