"""The models inside a patch. All of them speak the new model's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import structs

from regress.models.candidates import Candidate, Proposal
from regress.models.offers import offers_of, propose_all, score_all
from regress.models.parsers.family import Parser
from regress.models.protocols import Answer, StagedModel
from regress.running.options import ModelOptions
from regress.running.plan import plan_batches
from regress.running.runner import answer_all
from regress.running.workers import Held
from regress.tasks import TASKS
from regress.tasks.data import Tree

BATCHES_AT_ONCE = 8


@dataclass
class Member:
    model: StagedModel
    options: ModelOptions  # its label map leads to the new model's labels
    task: str
    weight: float = 1.0  # among several re-rankers
    offers: Any = field(init=False)  # None if it can only predict

    def __post_init__(self) -> None:
        self.offers = offers_of(self.model)

    @cached_property
    def own_labels(self) -> tuple[str, ...]:
        """Those of its output layer, in order. Empty for a model that has none, such as one that writes text."""
        if isinstance(self.offers, Parser):
            return tuple(self.offers.members()[0].config.labels)
        return self.model.profile.labels

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(rename_label(self.task, label, self.options.label_map) for label in self.own_labels)

    def predict(self, inputs: Sequence[Any]) -> list[Answer[Any]]:
        answers = answer_all(self.model, inputs, self.options.batch_tokens)
        for answer in answers if self.options.label_map else ():
            answer.output = TASKS[self.task].rename_labels(answer.output, self.options.label_map)
        return answers

    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]:
        """An input with no output to score is not read."""
        wanted = [index for index, own in enumerate(outputs) if own]
        found = score_all(
            self.model, self.options, [inputs[index] for index in wanted], [outputs[index] for index in wanted]
        )
        placed = dict(zip(wanted, found, strict=True))
        return [placed.get(index, []) for index in range(len(inputs))]

    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
        return propose_all(self.model, self.options, inputs, proposal)


@dataclass(frozen=True)
class Members:
    new: Member
    earlier: Sequence[Member]  # the old model or, for BCR, the re-rankers in its place
    added_labels: frozenset[str]  # that the new model writes and an earlier one does not

    @property
    def old(self) -> Member:
        return self.earlier[0]

    @property
    def everyone(self) -> list[Member]:
        return [self.new, *self.earlier]

    @property
    def batch_tokens(self) -> int:
        """Of a patch's own batch. Few inputs need scoring, so it takes several of a model's batches to fill one."""
        return BATCHES_AT_ONCE * (self.new.options.batch_tokens or self.new.model.batch_tokens)

    def plan(self, inputs: Sequence[Any]) -> list[list[int]]:
        """Batches that suit every model."""
        budgets = [
            0 if member.model.one_at_a_time else member.options.batch_tokens or member.model.batch_tokens
            for member in self.everyone
        ]
        return plan_batches(list(map(self.new.model.length, inputs)), min(budgets))

    def has_added_label(self, output: Any) -> bool:
        """The old model would always vote against such an output, and so undo what the update added."""
        return bool(self.added_labels) and not self.added_labels.isdisjoint(TASKS[self.new.task].labels_of(output))


class Roster(NamedTuple):
    """What turns a worker's models into `Members`. Each list has the new model's entry, then the earlier ones'."""

    label_maps: list[dict[str, str]]
    weights: list[float]
    added_labels: frozenset[str] = frozenset()

    def members(self, held: Held) -> Members:
        new, *earlier = (
            Member(model, structs.replace(options, label_map=names), held.task, weight)
            for model, (_, options), names, weight in zip(
                held.models, held.given, self.label_maps, self.weights, strict=True
            )
        )
        return Members(new, earlier, self.added_labels)


def output_with(task: str, label: str) -> Any:
    """The smallest output that has this label."""
    return {"dependency": Tree((0,), (label,)), "tagging": (label,), "semantic": f"[{label} "}.get(task, label)


def rename_label(task: str, label: str, names: Mapping[str, str]) -> str:
    """A map may name a part of a label: a tag's entity type, or a relation without its subtype."""
    if task not in ("dependency", "tagging"):
        return names.get(label, label)
    output = TASKS[task].rename_labels(output_with(task, label), names)
    return str(getattr(output, "labels", output)[0])
