"""Run decoders on a suite, and count their flips against the old model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from regress.gate.flips import Counts, Flips
from regress.gate.patch_record import Point
from regress.models.candidates import Proposal
from regress.patching import bcr, risk
from regress.patching.crew import Crew
from regress.patching.members import Members
from regress.patching.settings import Bcr, Risk, Setting
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Suite
from regress.tasks.options import ReadOptions
from regress.tasks.scoring import Ints

WEIGHTS = (0.5, 0.65, 0.8, 0.9)
# Close together where the frontier is steep, and far enough to overrule a model that is always sure of itself.
PENALTIES = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 20, 50, 200, 1e3, 1e4, 1e6)


class Trial(NamedTuple):
    setting: Setting
    flips: Flips


@dataclass
class Bench:
    """A suite, the models of a patch, and what the old and the new model make of it."""

    suite: Suite
    read_options: ReadOptions
    crew: Crew
    can_score: bool  # whether every earlier model can
    to_gold: Mapping[str, str]  # from the new model's labels
    old: Predictions  # both with gold's labels
    new: Predictions

    def __post_init__(self) -> None:
        self.scorer = TASKS[self.suite.task].scorer(self.suite, self.read_options)
        self.untreated = Flips(self.suite, self.scorer, self.old, self.new)
        self._output = TASKS[self.suite.task].output_type

    def judge(self, outputs: Sequence[Any]) -> Flips:
        """For outputs with the new model's labels. They are not kept."""
        if self.to_gold:
            outputs = [TASKS[self.suite.task].rename_labels(output, self.to_gold) for output in outputs]
        return self.judge_gold_named(outputs)

    def judge_gold_named(self, outputs: Sequence[Any]) -> Flips:
        judgements = self.untreated.old, self.scorer.judge(outputs)
        return Flips(self.suite, self.scorer, self.old, Predictions([]), judgements)

    def try_risk(self) -> Iterator[Trial]:
        weights = WEIGHTS if self.can_score else (1.0,)
        settings = [Risk(weight, penalty) for weight in weights for penalty in PENALTIES]
        kind = tuple[list[self._output], list[int]]  # type: ignore[name-defined]
        [by_input] = self.crew.run("Risk decoding", [partial(_decode_with_each, settings=settings)], kind)
        flawless = set()  # the weights at which a higher penalty has no flip left to repair
        for place, setting in enumerate(settings):
            if setting.weight not in flawless:
                flips = self.judge([outputs[choices[place]] for outputs, choices in by_input])
                yield Trial(setting, flips)
                if not any(flips.negative(metric).any() for metric in self.scorer.units):
                    flawless.add(setting.weight)

    def try_bcr(self, proposals: Sequence[Proposal]) -> list[Trial]:
        found = self.crew.run("BCR", [partial(bcr.decode, proposal=proposal) for proposal in proposals], self._output)
        return [Trial(Bcr(proposal), self.judge(outputs)) for proposal, outputs in zip(proposals, found, strict=True)]

    def pools(self, proposal: Proposal) -> list[list[Any]]:
        step, kind = partial(bcr.find_pools, proposal=proposal), list[self._output]  # type: ignore[name-defined]
        return self.crew.run(f"Finding {proposal.count} candidates", [step], kind)[0]

    def rerank(self, pools: Sequence[Sequence[Any]]) -> list[Any]:
        return self.crew.run("Re-ranking", [partial(bcr.rerank)], self._output, pools)[0]


def _decode_with_each(members: Members, inputs: list[Any], settings: Sequence[Risk]) -> list[tuple[Any, list[int]]]:
    """Each input's distinct outputs, which are few, and which of them each setting gives."""
    evidence = risk.gather(members, inputs)
    distinct: list[dict[Any, int]] = [{} for _ in inputs]
    choices: list[list[int]] = [[] for _ in inputs]
    for setting in settings:
        for output, places, own in zip(evidence.decode(setting), distinct, choices, strict=True):
            own.append(places.setdefault(output, len(places)))
    return list(zip(map(list, distinct), choices, strict=True))


def right_in_each(counts: Counts) -> Ints:
    """The newer side's right units, in each example."""
    return counts.old_correct + counts.positive - counts.negative


def point_of(name: str, flips: Flips, metric: str) -> Point:
    counts = flips.counts(metric)
    total, right, flipped = (int(column.sum()) for column in (counts.total, right_in_each(counts), counts.negative))
    nfi = flipped / (total - right) if right < total else None
    return Point(name=name, accuracy=right / total, nfr=flipped / total, nfi=nfi)
