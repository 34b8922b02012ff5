"""The stack-pointer dependency parser (Ma et al., 2018). `regress.decoding.stack` has its moves."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from regress.decoding.loop import Together
from regress.decoding.policies import score_paths, search
from regress.decoding.replay import NOT_SCORED, cross_entropy, replay
from regress.decoding.rows import InputMemory
from regress.decoding.stack import ROOT, Stack, actions_for, heads_from
from regress.errors import RegressError, quote
from regress.models.candidates import STEPWISE, Candidate, Proposal
from regress.models.padding import pad
from regress.models.parsers.dependency_parser import (
    DependencyParser,
    Heads,
    ParserConfig,
    ParserSizes,
    Reading,
    distance_bands,
)
from regress.models.parsers.recurrence import Carry, Recurrence
from regress.models.pretrained_encoder import Pretrained
from regress.tasks.data import Sentence, Tree

ROLES = 3  # the word on top of the stack, its latest child and its own head


class StackPointerSizes(ParserSizes, frozen=True, kw_only=True):
    decoder: int
    beam: int  # its width when predicting; 1 is greedy


class StackPointerConfig(ParserConfig, frozen=True, kw_only=True):
    sizes: StackPointerSizes


class StackPointerParser(DependencyParser):
    arch = "stackptr"
    config_type = StackPointerConfig
    proposes_by = STEPWISE

    def __init__(self, config: StackPointerConfig) -> None:
        super().__init__(config)
        sizes = config.sizes
        self.roles = nn.Linear(self.encoder.width, ROLES * sizes.decoder)
        self.decoder = Recurrence(sizes.decoder, 1, sizes.dropout)
        self.from_decoder = nn.Linear(sizes.decoder, self.encoder.width)

    @classmethod
    def for_data(
        cls, sizes: Any, inputs: Sequence[Sentence], golds: Sequence[Tree], pretrained: Pretrained | None = None
    ) -> Self:
        for sentence, tree in zip(inputs, golds, strict=True):
            if not cls.is_valid(sentence, tree):
                raise RegressError(
                    f"The training sentence {quote(' '.join(sentence.words))} is not a tree with one root, so a "
                    "stack-pointer parser has no way to build it.\nCorrect its heads, or use `--arch biaffine`."
                )
        return super().for_data(sizes, inputs, golds, pretrained)

    def heads_loss(self, states: Tensor, is_real: Tensor, trees: Sequence[Heads]) -> Tensor:
        actions = pad([actions_for(heads) for heads in trees], NOT_SCORED, states.device)
        context, allowed = replay(Stack(is_real), actions, idle_action=ROOT)
        pointer = _Pointer(self, states)
        owners = torch.arange(len(states), device=states.device)
        return cross_entropy(pointer.scores(owners, pointer.children, context, allowed, None), actions)

    @classmethod
    def find_heads(cls, readings: Sequence[Reading], proposal: Proposal | None) -> list[list[Candidate]]:
        found = search(_steps(readings), proposal, readings[0].parser.config.sizes.beam)
        sizes = readings[0].is_real.sum(dim=1).tolist()
        return [
            [Candidate(heads_from(path.actions, size - 1), path.score) for path in paths]
            for paths, size in zip(found, sizes, strict=True)
        ]

    @classmethod
    def score_heads(cls, readings: Sequence[Reading], trees: Sequence[Sequence[Heads]]) -> list[list[float]]:
        return score_paths(_steps(readings), [list(map(actions_for, own)) for own in trees])


class _Pointer:
    """The decoder, with what it needs of each word worked out once."""

    def __init__(self, parser: StackPointerParser, states: Tensor) -> None:
        self.parser = parser
        self.size = states.shape[1]
        self.states = states.flatten(0, 1)
        self.in_role = parser.roles(self.states).unflatten(1, (ROLES, -1)).flatten(0, 1)
        self.children: Tensor = parser.arc_dependent(states)
        self.bands = distance_bands(self.size, states.device).T.contiguous()

    def scores(self, owners: Tensor, children: Tensor, context: Tensor, allowed: Tensor, carry: Carry | None) -> Tensor:
        """(rows, steps, positions), from each row's sentence and its `children`, and `context` (rows, steps, ROLES)."""
        parser, embedding = self.parser, nn.functional.embedding
        words = owners[:, None, None] * self.size + context
        inputs = embedding(words * ROLES + torch.arange(ROLES, device=words.device), self.in_role).sum(dim=2)
        # The decoder only adjusts the word on top, so the pointer learns from the first step.
        heads = parser.arc_head(
            embedding(words[:, :, 0], self.states) + parser.from_decoder(parser.decoder(inputs, carry))
        )
        by_distance = parser.distance_scores(heads).gather(2, self.bands[context[:, :, 0]])
        scores: Tensor = parser.arc_form(heads) @ children.transpose(1, 2) + by_distance
        return scores.masked_fill(~allowed, -torch.inf)


class _Steps:
    def __init__(self, reading: Reading) -> None:
        self.pointer = _Pointer(reading.parser, reading.states)
        self.memory = InputMemory(self.pointer.children)
        self.stack = Stack(reading.is_real)
        self.carry = reading.parser.decoder.start(reading.states)

    def finished(self) -> Tensor:
        return self.stack.finished()

    def log_probabilities(self) -> Tensor:
        [children], context, allowed = self.memory.by_row(), self.stack.context(), self.stack.allowed()
        scores = self.pointer.scores(self.memory.owners, children, context[:, None], allowed[:, None], self.carry)
        return scores[:, 0].log_softmax(dim=1)

    def take(self, actions: Tensor) -> None:
        self.stack.take(actions)

    def keep(self, rows: Tensor) -> None:
        for part in (self.memory, self.stack, self.carry):
            part.keep(rows)


def _steps(readings: Sequence[Reading]) -> Together:
    return Together([_Steps(reading) for reading in readings])
