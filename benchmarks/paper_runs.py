"""Each decoder's results on one update, kept on disk so that nothing runs twice."""

import io
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from paper_models import Update

from regress.files import atomic_writer
from regress.gate.flips import Flips
from regress.patching.dev_set import usable_dev
from regress.patching.members import Members
from regress.patching.opening import open_bench
from regress.patching.served import PatchedModel
from regress.patching.settings import Bcr, Risk, Setting
from regress.patching.trials import Bench, right_in_each
from regress.running.api import Model, load
from regress.running.options import ModelOptions
from regress.running.sources import locate
from regress.running.workers import Given, Held
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite

METRICS = {"ewt": ("uas", "ucm"), "top": ("span_em", "em")}
PART, WHOLE = 0, 1
OPTIONS = ModelOptions()


class Outcome(NamedTuple):
    """Each field is (level, example)."""

    total: np.ndarray
    right: np.ndarray
    flipped: np.ndarray

    @property
    def accuracy(self) -> np.ndarray:
        return 100 * self.right.sum(1) / self.total.sum(1)

    @property
    def nfr(self) -> np.ndarray:
        return 100 * self.flipped.sum(1) / self.total.sum(1)

    @property
    def nfi(self) -> np.ndarray:
        return 100 * self.nfr / (100 - self.accuracy)


class Runs:
    """One update on `dev` or on `test`. Dev loses the inputs that test has too."""

    def __init__(self, update: Update, split: str, folder: Path) -> None:
        self.update, self.split, self.folder = update, split, folder
        self._open = ExitStack()

    @cached_property
    def bench(self) -> Bench:
        suite = test = load_suite(self.folder / f"{self.update.corpus}-test")
        if self.split == "dev":
            suite, _, _ = usable_dev(load_suite(self.folder / f"{self.update.corpus}-dev"), test)
        return self._open.enter_context(open_bench(*self.given, [], suite, ReadOptions()))

    @cached_property
    def given(self) -> list[Given]:
        return [Given(locate(self.path(name), OPTIONS), OPTIONS) for name in (self.update.new, self.update.old)]

    @cached_property
    def members(self) -> Members:
        return self.bench.crew.roster.members(Held(self.given, self.bench.suite.task))

    def path(self, model: str) -> Path:
        return self.folder / f"{model}.pt"

    def of_model(self, name: str) -> Outcome:
        return self.of(name, lambda: self.bench.judge(load(self.path(name)).predict(self.bench.suite.inputs)))

    def served(self, setting: Setting) -> Model:
        return Model(PatchedModel(self.members, setting), OPTIONS)

    def of_patch(self, setting: Setting) -> Outcome:
        name = f"{setting.name}, {setting.proposal.count} candidates" if isinstance(setting, Bcr) else setting.name
        return self.of(name, lambda: self.bench.judge(self.served(setting).predict(self.bench.suite.inputs)))

    def of_every_risk(self) -> dict[Risk, Outcome]:
        def run() -> dict[str, np.ndarray]:
            trials = list(self.bench.try_risk())
            settings = [(setting.weight, setting.penalty) for setting, _ in trials if isinstance(setting, Risk)]
            return {"settings": np.array(settings), "counts": self._counts([flips for _, flips in trials])}

        kept = self.kept("every risk", run)
        pairs = zip(kept["settings"].tolist(), kept["counts"], strict=True)
        return {Risk(*setting): Outcome(*counts) for setting, counts in pairs}

    def of(self, name: str, run: Callable[[], Flips]) -> Outcome:
        return Outcome(*self.kept(name, lambda: {"counts": self._counts([run()])})["counts"][0])

    def kept(self, name: str, run: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        path = self.folder / "results" / f"{self.update.old} to {self.update.new}" / f"{self.split}, {name}.npz"
        if not path.exists():
            content = io.BytesIO()
            np.savez_compressed(content, **run())
            with atomic_writer(path) as file:
                file.write(content.getvalue())
        return dict(np.load(path))

    def _counts(self, runs: Sequence[Flips]) -> np.ndarray:
        """(run, field of an `Outcome`, level, example)"""
        by_level = [[flips.counts(metric) for metric in METRICS[self.update.corpus]] for flips in runs]
        fields = [[(each.total, right_in_each(each), each.negative) for each in levels] for levels in by_level]
        return np.array(fields).swapaxes(1, 2)
