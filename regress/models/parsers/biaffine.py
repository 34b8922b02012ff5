"""The deep biaffine parser (Dozat and Manning, 2017): each word scores every head, and the best tree wins."""

from collections.abc import Sequence

import torch
from torch import Tensor

from regress.decoding.k_best import k_best_trees
from regress.decoding.loop import average
from regress.decoding.mst import best_trees
from regress.decoding.replay import NOT_SCORED, cross_entropy
from regress.models.candidates import FACTORED, Candidate, Proposal
from regress.models.numerics import require_finite
from regress.models.padding import pad
from regress.models.parsers.dependency_parser import (
    DependencyParser,
    Heads,
    ParserConfig,
    ParserSizes,
    Reading,
    as_grid,
    distance_bands,
    sum_words,
)


class BiaffineSizes(ParserSizes, frozen=True):
    """It needs none beyond those of every parser."""


class BiaffineConfig(ParserConfig, frozen=True, kw_only=True):
    sizes: BiaffineSizes


class BiaffineParser(DependencyParser):
    arch = "biaffine"
    config_type = BiaffineConfig
    proposes_by = FACTORED

    def arc_scores(self, states: Tensor, is_real: Tensor) -> Tensor:
        """(batch, dependent, head), from the encoder's output. Padding is never a head."""
        dependents = self.arc_dependent(states)
        scores: Tensor = self.arc_form(dependents) @ self.arc_head(states).transpose(1, 2)
        bands = distance_bands(states.shape[1], states.device)
        by_distance: Tensor = self.distance_scores(dependents).gather(2, bands.expand_as(scores))
        return (scores + by_distance).masked_fill(~is_real[:, None, :], -torch.inf)

    def heads_loss(self, states: Tensor, is_real: Tensor, trees: Sequence[Heads]) -> Tensor:
        targets = pad([(NOT_SCORED, *heads) for heads in trees], NOT_SCORED, states.device)
        return cross_entropy(self.arc_scores(states, is_real), targets)

    @classmethod
    def find_heads(cls, readings: Sequence[Reading], proposal: Proposal | None) -> list[list[Candidate]]:
        arcs = arc_log_probabilities(readings)
        lengths = readings[0].is_real.sum(dim=1).cpu().numpy() - 1
        if proposal:
            heads, found = k_best_trees(arcs.cpu().numpy(), lengths, proposal.count)
            counts = found.tolist()
        else:
            heads, counts = best_trees(arcs.cpu().numpy(), lengths)[:, None], [1] * len(lengths)
        scores = _tree_scores(arcs, torch.from_numpy(heads).to(arcs.device), readings[0])
        return [
            [Candidate(trees[number][1 : length + 1], own_scores[number]) for number in range(count)]
            for trees, own_scores, length, count in zip(heads.tolist(), scores, lengths.tolist(), counts, strict=True)
        ]

    @classmethod
    def score_heads(cls, readings: Sequence[Reading], trees: Sequence[Sequence[Heads]]) -> list[list[float]]:
        scores = _tree_scores(arc_log_probabilities(readings), as_grid(trees, readings[0]), readings[0])
        return [own_scores[: len(own)] for own_scores, own in zip(scores, trees, strict=True)]


def arc_log_probabilities(readings: Sequence[Reading]) -> Tensor:
    """(batch, dependent, head)"""
    arcs = average([each.parser.arc_scores(each.states, each.is_real).log_softmax(dim=-1) for each in readings])
    require_finite(arcs.masked_fill(~readings[0].is_real[:, None, :], 0.0))
    return arcs


def _tree_scores(arcs: Tensor, heads: Tensor, reading: Reading) -> list[list[float]]:
    """For `heads` (batch, trees, positions)."""
    return sum_words(arcs.gather(2, heads.transpose(1, 2)).transpose(1, 2), reading)
