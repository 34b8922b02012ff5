"""Run decoders on a suite, and count their flips against the old model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from regress.gate.flips import Counts, Flips
from regress.gate.patch_record import Point
from regress.models.candidates import Proposal
from regress.patching import bcr, risk
from regress.patching.members import Members
from regress.patching.settings import Bcr, Risk, Setting
from regress.running.devices import exact_inference
from regress.running.plan import in_order, plan_batches
from regress.running.progress import progress
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Suite
from regress.tasks.options import ReadOptions
from regress.tasks.scoring import Ints

WEIGHTS = (0.5, 0.65, 0.8, 0.9)
# Close together where the frontier is steep, and far enough to overrule a model that is always sure of itself.
PENALTIES = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 20, 50, 200, 1e3, 1e4, 1e6)

Found = TypeVar("Found")


class Trial(NamedTuple):
    setting: Setting
    flips: Flips


@dataclass
class Bench:
    """A suite, the models of a patch, and what the old and the new model make of it."""

    suite: Suite
    read_options: ReadOptions
    members: Members
    to_gold: Mapping[str, str]  # from the new model's labels
    old: Predictions  # both with gold's labels
    new: Predictions

    def __post_init__(self) -> None:
        self.scorer = TASKS[self.suite.task].scorer(self.suite, self.read_options)
        self.untreated = Flips(self.suite, self.scorer, self.old, self.new)
        members, self._inputs = self.members, self.suite.inputs
        lengths = list(map(members.new.model.length, self._inputs))
        self._plan = plan_batches(lengths, members.batch_tokens)

    def judge(self, outputs: Sequence[Any]) -> Flips:
        """For outputs with the new model's labels. They are not kept."""
        if self.to_gold:
            outputs = [TASKS[self.suite.task].rename_labels(output, self.to_gold) for output in outputs]
        return self.judge_gold_named(outputs)

    def judge_gold_named(self, outputs: Sequence[Any]) -> Flips:
        judgements = self.untreated.old, self.scorer.judge(outputs)
        return Flips(self.suite, self.scorer, self.old, Predictions([]), judgements)

    def try_risk(self) -> Iterator[Trial]:
        evidence = self._each_batch("Risk decoding", lambda inputs: risk.gather(self.members, inputs))
        for weight in WEIGHTS if self.members.old.offers else (1.0,):
            for penalty in PENALTIES:
                setting = Risk(weight, penalty)
                with exact_inference():
                    flips = self.judge(in_order(self._plan, [each.decode(setting) for each in evidence]))
                yield Trial(setting, flips)
                if not any(flips.negative(metric).any() for metric in self.scorer.units):
                    break

    def try_bcr(self, proposal: Proposal) -> Trial:
        return Trial(Bcr(proposal), self.judge(self.rerank(self.pools(proposal))))

    def pools(self, proposal: Proposal) -> list[list[Any]]:
        title = f"BCR with {Bcr(proposal).name}"
        return in_order(
            self._plan, self._each_batch(title, lambda inputs: bcr.find_pools(self.members, inputs, proposal))
        )

    def rerank(self, pools: Sequence[Sequence[Any]]) -> list[Any]:
        return bcr.rerank(self.members, self._inputs, pools)

    def _each_batch(self, title: str, work: Callable[[list[Any]], Found]) -> list[Found]:
        found = []
        with progress(title, len(self._inputs), 0) as advance, exact_inference():
            for batch in self._plan:
                found.append(work([self._inputs[index] for index in batch]))
                advance(len(batch))
        return found


def right_in_each(counts: Counts) -> Ints:
    """The newer side's right units, in each example."""
    return counts.old_correct + counts.positive - counts.negative


def point_of(name: str, flips: Flips, metric: str) -> Point:
    counts = flips.counts(metric)
    total, right, flipped = (int(column.sum()) for column in (counts.total, right_in_each(counts), counts.negative))
    nfi = flipped / (total - right) if right < total else None
    return Point(name=name, accuracy=right / total, nfr=flipped / total, nfi=nfi)
