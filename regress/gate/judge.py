"""A suite with its rules and waivers: checked before any model runs, then asked for a verdict."""

import platform
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec import structs

from regress import __version__
from regress.gate.evidence import check_baseline, check_not_tuned_on, notices
from regress.gate.flips import Flips
from regress.gate.measures import measure_metric
from regress.gate.outcomes import apply_checks, measure, verdict_of
from regress.gate.patch_record import PatchRecord
from regress.gate.result import (
    CONFIDENCE,
    ChecksRecord,
    Cost,
    Metric,
    Patch,
    Result,
    Score,
    SuiteRecord,
    Waived,
    Waiver,
)
from regress.gate.rules import resolve
from regress.gate.search import find_slices
from regress.gate.slices import Slicer
from regress.gate.statistics import Resampler
from regress.gate.waivers import apply_waivers, read_waivers
from regress.gate.wording import reason_text
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.options import ReadOptions
from regress.yaml_files import YamlFile

_MAX_PATTERNS = 50


@dataclass(frozen=True)
class Run:
    """A result, with the examples and outputs behind it."""

    result: Result
    flips: Flips
    slicer: Slicer
    patched: "Run | None" = None  # the patched decoder against the old model

    @cached_property
    def repairs(self) -> Flips | None:
        return self.flips.repairs(self.patched.flips) if self.patched else None

    def with_patch(self, file: str, tuning: PatchRecord, patched: "Run | None") -> "Run":
        patch = Patch(file=file, tuning=tuning, result=patched.result if patched else None)
        run = Run(structs.replace(self.result, patch=patch), self.flips, self.slicer, patched)
        if run.repairs:
            patch.repaired = {metric: int(run.repairs.positive(metric).sum()) for metric in self.result.metrics}
        return run

    def broken(self, metric: str) -> list[str]:
        """The ids of the examples with a negative flip in this metric."""
        return list(compress(self.flips.suite.examples.column("id"), self.flips.counts(metric).negative))


class Gate:
    def __init__(
        self,
        suite: Suite,
        options: ReadOptions,
        checks: tuple[ChecksRecord, YamlFile],
        waivers: tuple[str, list[Waiver]] | None,
    ) -> None:
        self.suite, self._options, self._waivers = suite, options, waivers
        self._scorer = TASKS[suite.task].scorer(suite, options)
        self._slicer = Slicer(suite, self._scorer)
        self._rules, file = checks
        self.checks = resolve(self._rules.content, file, suite, self._scorer, self._slicer)
        self._resampler_for = cache(Resampler)

    def flips(self, old: Predictions, new: Predictions, old_source: Source, mapped: Collection[str]) -> Flips:
        """`mapped` are the old model's labels that the user has accounted for."""
        flips = Flips(self.suite, self._scorer, old, new)
        check_baseline(flips, old_source, mapped)
        return flips

    def judge(self, flips: Flips, old: Source, new: Source, cost: Cost | None = None) -> Run:
        check_not_tuned_on(flips, new)
        cost = cost or Cost()
        now, suite = datetime.now(UTC).replace(microsecond=0), self.suite
        with_waivers, waived = flips, None
        if self._waivers:
            name, waivers = self._waivers
            statuses, forgiven = apply_waivers(waivers, flips, now.date())
            with_waivers = flips.forgiving(forgiven)
            waived = Waived(name, statuses, *self._figures(with_waivers))
        outcomes = apply_checks(self.checks, flips, with_waivers, cost, self._resampler_for)
        metrics, scores = self._figures(flips)
        result = Result(
            task=suite.task,  # type: ignore[arg-type]
            verdict=verdict_of(outcomes),
            reason=reason_text(outcomes),
            notices=notices(flips, old, new, cost),
            metrics=metrics,
            scores=scores,
            cost=cost,
            rules=outcomes,
            slices=find_slices(flips, self._slicer, self._resampler_for(CONFIDENCE)),
            patterns=flips.patterns.commonest(_MAX_PATTERNS),
            waived=waived,
            conventions=self._scorer.conventions,
            old=old,
            new=new,
            suite=SuiteRecord(
                str(suite.path), suite.hash, len(suite.examples), suite.frozen, self._options.punctuation
            ),
            checks=self._rules,
            versions={"regress": __version__, "python": platform.python_version(), "numpy": np.__version__},
            created=now,
        )
        return Run(result, flips, self._slicer)

    def _figures(self, flips: Flips) -> tuple[dict[str, Metric], dict[str, Score]]:
        resampler, units = self._resampler_for(CONFIDENCE), self._scorer.units
        metrics = {name: measure_metric(units[name], flips.counts(name), resampler) for name in units}
        return metrics, {name: measure(flips, name, None, resampler) for name in self._scorer.scores}


def named_waivers(name: str | None) -> tuple[str, list[Waiver]] | None:
    return (name, read_waivers(Path(name))) if name else None
