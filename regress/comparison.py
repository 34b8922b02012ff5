"""One comparison, from a suite and two sources to a result."""

import gc
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from regress.config import Config, configured_out, load_config
from regress.errors import InputError
from regress.gate.judge import Gate, Run, named_waivers
from regress.gate.result import Result
from regress.gate.rules import read_checks, read_pack
from regress.reports.folder import clear_reports, report_files, write_or_clear
from regress.running.sides import predict_all
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.yaml_files import YamlFile

PathLike = str | os.PathLike[str]
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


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
) -> Result:
    """Run the gate, as `regress compare` does. Raises `RegressError` where that exits with 2.

    `old` and `new` are paths, hub names or objects with `predict`. `options` are keys of `regress.yaml`, which
    supplies whatever is left out; `old_options` and `new_options` apply to one side. Reports are written only
    if `out` is given.
    """
    if out is not None:
        clear_earlier_run(Path(out), [old, new, suite])
    config = load_config(suite=suite, checks=checks, old=old_options, new=new_options, **options)
    run = run_gate(open_gate(config), config, old, new)
    if out is not None:
        write_or_clear(run, Path(out))
    return run.result


def open_comparison(**flags: Any) -> tuple[Config, Gate]:
    """Start a comparison that writes reports. Whatever fails from here on, no earlier run's are left."""
    clear_earlier_run(Path(flags.get("out") or configured_out()), [flags.get(name) for name in ("old", "new", "suite")])
    config = load_config(**flags)
    clear_earlier_run(Path(config.out), [config.suite])
    return config, open_gate(config)


def clear_earlier_run(out: Path, inputs: list[object]) -> None:
    reports = {path.resolve() for path in report_files(out)}
    for path in inputs:
        if isinstance(path, str | os.PathLike) and Path(path).resolve() in reports:
            raise InputError(path, "the reports would overwrite this input.", "Choose another --out folder.")
    clear_reports(out)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """A large suite is millions of small objects with no cycles, which the collector would walk again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_collecting_rarely()
def open_gate(config: Config) -> Gate:
    """Everything that can be checked without a model."""
    checks = read_checks(config.checks) if config.checks is not None else None
    waivers, options = named_waivers(config.waivers), config.read_options()
    suite = load_suite(config.required_suite(), options)
    return Gate(suite, options, checks or read_pack(suite.task), waivers)


@_collecting_rarely()
def run_gate(gate: Gate, config: Config, old: object = None, new: object = None) -> Run:
    sides = [
        (config.model("old") if old is None else old, config.side("old")),
        (config.model("new") if new is None else new, config.side("new")),
    ]
    (old_predictions, old_source), (new_predictions, new_source) = predict_all(sides, gate.suite, config.read_options())
    mapped = config.side("old").label_map.values()
    run = gate.judge(gate.flips(old_predictions, new_predictions, old_source, mapped), old_source, new_source)
    run.result.command = shlex.join(["regress", "compare", old_source.name, new_source.name, *config.as_flags()])
    return run


def judge_again(run: Run, checks: str | None, waivers: str | None) -> Run:
    """The saved run under other rules or waivers. What is not replaced stays as it was."""
    saved = run.result
    rules = (saved.checks, YamlFile(Path(saved.checks.name))) if checks is None else read_checks(checks)
    kept = (saved.waived.file, [outcome.waiver for outcome in saved.waived.waivers]) if saved.waived else None
    gate = Gate(
        run.flips.suite, ReadOptions(punctuation=saved.suite.punctuation), rules, named_waivers(waivers) or kept
    )
    again = gate.judge(run.flips, saved.old, saved.new)
    replaced = [f"--{flag}={name}" for flag, name in (("checks", checks), ("waivers", waivers)) if name is not None]
    again.result.command = f"{saved.command} {shlex.join(replaced)}".rstrip()
    return again
