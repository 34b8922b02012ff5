"""The deep biaffine dependency parser (Dozat and Manning, 2017).

One term is added to their arc score: how far away, and on which side, the dependent expects its head. An LSTM learns to
count distances only slowly, so this saves most of the epochs.
"""

from collections.abc import Sequence

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn

from regress.decoding.mst import best_trees
from regress.errors import RegressError
from regress.models.lstm_encoder import EncoderSizes, Lexicon, LstmEncoder, SharedDropout
from regress.models.padding import pad
from regress.models.vocabulary import frequent
from regress.tasks.data import Sentence, Tree

NOT_SCORED = -100  # the target at the root and in the padding
DISTANCE_LIMITS = (0, 1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40)  # the longest distance in each band; one more band is open
ROOT_BAND = 2 * len(DISTANCE_LIMITS) + 1  # after the bands to the left and to the right


class BiaffineSizes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    encoder: EncoderSizes
    arc: int
    label: int
    dropout: float


class BiaffineConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that a checkpoint needs beside the weights."""

    sizes: BiaffineSizes
    lexicon: Lexicon
    labels: tuple[str, ...]


class BiaffineParser(nn.Module):
    task = "dependency"

    def __init__(self, config: BiaffineConfig) -> None:
        super().__init__()
        self.config = config
        self.label_ids = {label: number for number, label in enumerate(config.labels)}
        sizes = config.sizes
        self.encoder = LstmEncoder(sizes.encoder, config.lexicon)

        def view(width: int) -> nn.Module:
            return nn.Sequential(nn.Linear(self.encoder.width, width), nn.LeakyReLU(0.1), SharedDropout(sizes.dropout))

        self.arc_dependent, self.arc_head = view(sizes.arc), view(sizes.arc)
        self.label_dependent, self.label_head = view(sizes.label), view(sizes.label)
        # A biaffine form is a linear layer on the dependent, whose output is multiplied with the head.
        self.arc_form = nn.Linear(sizes.arc, sizes.arc)
        self.label_form = nn.Linear(sizes.label, len(config.labels) * (sizes.label + 1))
        self.distance_scores = nn.Linear(sizes.arc, ROOT_BAND + 1)
        for layer in (self.arc_form, self.label_form, self.distance_scores):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    @classmethod
    def for_data(cls, sizes: BiaffineSizes, sentences: Sequence[Sentence], trees: Sequence[Tree]) -> "BiaffineParser":
        """An untrained parser with the words, tags and labels of this data."""
        labels = frequent(label for tree in trees for label in tree.labels)
        return cls(BiaffineConfig(sizes=sizes, lexicon=Lexicon.of(sentences), labels=labels))

    def length(self, item: Sentence) -> int:
        return len(item.words) + 1

    def arc_scores(self, states: Tensor, is_real: Tensor) -> Tensor:
        """(batch, dependent, head), from the encoder's output. Padding is never a head."""
        dependents = self.arc_dependent(states)
        scores: Tensor = self.arc_form(dependents) @ self.arc_head(states).transpose(1, 2)
        bands = _distance_bands(states.shape[1], states.device)
        by_distance: Tensor = self.distance_scores(dependents).gather(2, bands.expand_as(scores))
        return (scores + by_distance).masked_fill(~is_real[:, None, :], -torch.inf)

    def label_scores(self, states: Tensor, heads: Tensor) -> Tensor:
        """(batch, positions, labels), for the arcs in `heads` (batch, positions) alone rather than for all pairs."""
        candidates = self.label_head(states)
        chosen = candidates.gather(1, heads[:, :, None].expand_as(candidates))
        with_bias = nn.functional.pad(chosen, (0, 1), value=1.0)
        forms: Tensor = self.label_form(self.label_dependent(states)).unflatten(-1, (len(self.config.labels), -1))
        return (with_bias[:, :, None, :] @ forms.transpose(2, 3)).squeeze(2)

    def loss(self, inputs: Sequence[Sentence], golds: Sequence[Tree]) -> Tensor:
        """The cross-entropy of the gold heads plus that of the gold labels, for the average word."""
        states, is_real = self.encoder(inputs)
        heads = pad([(NOT_SCORED, *tree.heads) for tree in golds], NOT_SCORED, states.device)
        label_rows = [(NOT_SCORED, *(self.label_ids[label] for label in tree.labels)) for tree in golds]
        labels = pad(label_rows, NOT_SCORED, states.device)
        arc_loss = _cross_entropy(self.arc_scores(states, is_real), heads)
        return arc_loss + _cross_entropy(self.label_scores(states, heads.clamp(min=0)), labels)

    @torch.inference_mode()
    def predict_batch(self, inputs: Sequence[Sentence]) -> tuple[list[Tree], list[float]]:
        """The best trees, and for each the product of the probabilities of its heads and labels."""
        states, is_real = self.encoder(inputs)
        lengths = [len(sentence.words) for sentence in inputs]
        arcs = self.arc_scores(states, is_real).log_softmax(dim=-1)
        _require_finite(arcs.masked_fill(~is_real[:, None, :], 0.0))
        head_rows = best_trees(arcs.cpu().numpy(), np.array(lengths))

        heads = torch.from_numpy(head_rows).to(states.device)
        best_labels = self.label_scores(states, heads).log_softmax(dim=-1).max(dim=-1)
        log_probabilities = arcs.gather(2, heads[:, :, None]).squeeze(2) + best_labels.values
        _require_finite(log_probabilities)
        confidences = log_probabilities.masked_fill(~is_real, 0.0)[:, 1:].sum(dim=1).exp()

        label_rows = np.array(self.config.labels, dtype=object)[best_labels.indices.cpu().numpy()]
        trees = [
            Tree(tuple(row_heads[1 : length + 1]), tuple(row_labels[1 : length + 1]))
            for row_heads, row_labels, length in zip(head_rows.tolist(), label_rows.tolist(), lengths, strict=True)
        ]
        return trees, confidences.tolist()


def _distance_bands(size: int, device: torch.device) -> Tensor:
    """(dependent, head): the band of each arc's signed length. Arcs from the root have a band of their own."""
    positions = torch.arange(size, device=device)
    offsets = positions - positions[:, None]
    distances = torch.bucketize(offsets.abs(), torch.tensor(DISTANCE_LIMITS, device=device))
    return torch.where(positions == 0, ROOT_BAND, len(DISTANCE_LIMITS) + offsets.sign() * distances)


def _cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=NOT_SCORED)


def _require_finite(scores: Tensor) -> None:
    if not scores.isfinite().all():
        raise RegressError(
            "The parser's scores are not finite numbers (NaN or infinity), so it has no tree to give.\n"
            "Its weights are damaged, or its training diverged. Train it again."
        )
