"""What the two dependency parsers share: the encoder, the biaffine forms, and labelling the arcs of a given tree.

One term is added to the published arc scores: how far away, and on which side, the other word is expected. An LSTM
learns to count distances only slowly, so this saves most of the epochs.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn

from regress.decoding.loop import average
from regress.decoding.replay import NOT_SCORED, cross_entropy
from regress.decoding.rows import vectors_at
from regress.models.candidates import Candidate, Proposal
from regress.models.numerics import require_finite
from regress.models.padding import pad
from regress.models.parsers.family import Family
from regress.models.parsers.lstm_encoder import EncoderSizes, Lexicon, LstmEncoder, SharedDropout
from regress.models.parsers.vocabulary import frequent
from regress.models.pretrained_encoder import Pretrained
from regress.tasks.data import Sentence, Tree

DISTANCE_LIMITS = (0, 1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40)  # the longest distance in each band; one more band is open
ROOT_BAND = 2 * len(DISTANCE_LIMITS) + 1  # after the bands to the left and to the right

Heads = Sequence[int]  # of each word


class ParserSizes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    encoder: EncoderSizes
    arc: int
    label: int
    dropout: float


class ParserConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sizes: ParserSizes
    lexicon: Lexicon
    labels: tuple[str, ...]


class Reading(NamedTuple):
    """One parser's view of a batch."""

    parser: Any
    states: Tensor  # (batch, positions, width)
    is_real: Tensor  # (batch, positions)
    label_dependents: Tensor  # (batch, positions, label width)
    label_heads: Tensor


class DependencyParser(Family):
    """A tree's probability is that of its heads times that of each arc's label."""

    task = "dependency"
    dev_metrics = ("las", "uas")

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.config = config
        self.label_ids = {label: number for number, label in enumerate(config.labels)}
        sizes = config.sizes
        self.encoder = LstmEncoder(sizes.encoder, config.lexicon)

        def view(width: int) -> nn.Module:
            return nn.Sequential(nn.Linear(self.encoder.width, width), nn.LeakyReLU(0.1), SharedDropout(sizes.dropout))

        self.arc_dependent, self.arc_head = view(sizes.arc), view(sizes.arc)
        self.label_dependent, self.label_head = view(sizes.label), view(sizes.label)
        # A biaffine form is a linear layer on one word, whose output is multiplied with the other.
        self.arc_form = nn.Linear(sizes.arc, sizes.arc)
        self.label_form = nn.Linear(sizes.label, len(config.labels) * (sizes.label + 1))
        self.distance_scores = nn.Linear(sizes.arc, ROOT_BAND + 1)
        for layer in (self.arc_form, self.label_form, self.distance_scores):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    @classmethod
    def for_data(
        cls, sizes: Any, inputs: Sequence[Sentence], golds: Sequence[Tree], pretrained: Pretrained | None = None
    ) -> Self:
        labels = frequent(label for tree in golds for label in tree.labels)
        return cls(cls.config_type(sizes=sizes, lexicon=Lexicon.of(inputs, pretrained), labels=labels))

    @abstractmethod
    def heads_loss(self, states: Tensor, is_real: Tensor, trees: Sequence[Heads]) -> Tensor:
        """Summed over the batch."""

    @classmethod
    @abstractmethod
    def find_heads(cls, readings: Sequence[Reading], proposal: Proposal | None) -> list[list[Candidate]]:
        """Candidates whose outputs are `Heads`."""

    @classmethod
    @abstractmethod
    def score_heads(cls, readings: Sequence[Reading], trees: Sequence[Sequence[Heads]]) -> list[list[float]]: ...

    @staticmethod
    def is_valid(item: Sentence, output: Tree) -> bool:
        heads, words = output.heads, len(item.words)
        if not len(heads) == len(output.labels) == words or not all(0 <= head <= words for head in heads):
            return False
        ancestors = [0, *heads]
        for _ in range(words.bit_length()):  # each round doubles the steps taken
            ancestors = [ancestors[word] for word in ancestors]
        return not any(ancestors) and heads.count(0) == min(1, words)

    def read(self, inputs: Sequence[Sentence]) -> Reading:
        return self._reading(*self.encoder(inputs))

    def _reading(self, states: Tensor, is_real: Tensor) -> Reading:
        label_heads = self.label_head(states)  # first, as the order of the calls decides a seed's dropout
        return Reading(self, states, is_real, self.label_dependent(states), label_heads)

    def label_scores(self, reading: Reading, heads: Tensor) -> Tensor:
        """(batch, trees, positions, labels), for the arcs in `heads` (batch, trees, positions), not for all pairs."""
        chosen = vectors_at(reading.label_heads, heads.transpose(1, 2).flatten(1)).unflatten(1, (-1, heads.shape[1]))
        with_bias = nn.functional.pad(chosen, (0, 1), value=1.0)
        forms: Tensor = self.label_form(reading.label_dependents).unflatten(-1, (len(self.config.labels), -1))
        return (with_bias @ forms.transpose(2, 3)).transpose(1, 2)

    def loss(self, inputs: Sequence[Sentence], golds: Sequence[Tree]) -> Tensor:
        states, is_real = self.encoder(inputs)
        heads_loss = self.heads_loss(states, is_real, [tree.heads for tree in golds])
        heads = pad([(0, *tree.heads) for tree in golds], 0, states.device)
        label_rows = [(NOT_SCORED, *(self.label_ids[label] for label in tree.labels)) for tree in golds]
        label_scores = self.label_scores(self._reading(states, is_real), heads[:, None])[:, 0]
        label_loss = cross_entropy(label_scores, pad(label_rows, NOT_SCORED, states.device))
        return (heads_loss + label_loss) / sum(len(tree.heads) for tree in golds)

    @classmethod
    def decode_with(
        cls, members: Sequence[Self], inputs: Sequence[Sentence], proposal: Proposal | None
    ) -> list[list[Candidate]]:
        return cls.decode_readings([member.read(inputs) for member in members], proposal)

    @classmethod
    def decode_readings(cls, readings: Sequence[Reading], proposal: Proposal | None) -> list[list[Candidate]]:
        """The search is over heads. Each arc then takes its best label."""
        found = cls.find_heads(readings, proposal)
        heads = as_grid([[heads for heads, _ in own] for own in found], readings[0])
        best = label_log_probabilities(readings, heads).max(dim=-1)
        names = np.array(readings[0].parser.config.labels, dtype=object)[best.indices.cpu().numpy()].tolist()
        return [
            [
                Candidate(Tree(tuple(heads), tuple(labels[1 : len(heads) + 1])), score + label_score)
                for (heads, score), labels, label_score in zip(own, own_labels, label_scores, strict=False)
            ]
            for own, own_labels, label_scores in zip(found, names, sum_words(best.values, readings[0]), strict=True)
        ]

    @classmethod
    def score_with(
        cls, members: Sequence[Self], inputs: Sequence[Sentence], outputs: Sequence[Sequence[Tree]]
    ) -> list[list[float]]:
        label_ids = members[0].label_ids
        can_give = [
            [cls.is_valid(item, tree) and label_ids.keys() >= set(tree.labels) for tree in own]
            for item, own in zip(inputs, outputs, strict=True)
        ]
        trees = [list(compress(own, flags)) for own, flags in zip(outputs, can_give, strict=True)]
        readings = [member.read(inputs) for member in members]
        heads = [[tree.heads for tree in own] for own in trees]
        labels = as_grid([[[label_ids[label] for label in tree.labels] for tree in own] for own in trees], readings[0])
        by_word = label_log_probabilities(readings, as_grid(heads, readings[0])).gather(3, labels[..., None])[..., 0]
        both = zip(cls.score_heads(readings, heads), sum_words(by_word, readings[0]), strict=True)
        totals = chain.from_iterable(map(sum, zip(*own, strict=False)) for own in both)
        return [[next(totals) if flag else -math.inf for flag in flags] for flags in can_give]


def distance_bands(size: int, device: torch.device) -> Tensor:
    """(dependent, head): the band of each arc's signed length. Arcs from the root have a band of their own."""
    positions = torch.arange(size, device=device)
    offsets = positions - positions[:, None]
    distances = torch.bucketize(offsets.abs(), torch.tensor(DISTANCE_LIMITS, device=device))
    return torch.where(positions == 0, ROOT_BAND, len(DISTANCE_LIMITS) + offsets.sign() * distances)


def as_grid(trees: Sequence[Sequence[Sequence[int]]], reading: Reading) -> Tensor:
    """(batch, most trees, positions), from a number for each word of each tree. The root and the padding have 0."""
    most = max(1, *map(len, trees))
    rows = [(0, *numbers) for own in trees for numbers in (*own, *[()] * (most - len(own)))]
    return pad(rows, 0, reading.states.device, reading.states.shape[1]).view(len(trees), most, -1)


def sum_words(by_position: Tensor, reading: Reading) -> list[list[float]]:
    """The sums over the words of (batch, trees, positions)."""
    sums = by_position.masked_fill(~reading.is_real[:, None], 0.0)[:, :, 1:].sum(dim=2).cpu()
    require_finite(sums)
    return sums.tolist()


def label_log_probabilities(readings: Sequence[Reading], heads: Tensor) -> Tensor:
    """(batch, trees, positions, labels), for `heads` (batch, trees, positions)."""
    return average([reading.parser.label_scores(reading, heads).log_softmax(dim=-1) for reading in readings])
