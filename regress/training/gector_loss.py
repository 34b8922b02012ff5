"""What a corrector learns from: gold's tags and, in distillation, a teacher's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from regress.models.gector.model import WRONG, Gector, Logits
from regress.models.gector.tags import KEEP, UNKNOWN
from regress.tasks.data import Words

TOP_TAGS = 8  # of the teacher's, for each word. The others count as one, or a corpus's scores would not fit in memory.


@dataclass(frozen=True, kw_only=True)
class Distillation:
    distance_weight: float = 1.0  # of the distance to the teacher's scores
    keep_weight: float = 8.0  # is added to it where the teacher's tag is gold's


class Scores(NamedTuple):
    """A teacher's, with a row for each position of a sentence. All is 0 at one that it did not see."""

    ids: np.ndarray  # (positions, TOP_TAGS), the likeliest first
    chances: np.ndarray  # (positions, TOP_TAGS + 1): theirs, and then that of the word being wrong


class Teacher:
    """It reads each sentence once, however many epochs and students there are."""

    def __init__(self, model: Gector, hash: str | None) -> None:
        self.model = model
        self.hash = hash
        self.scores: dict[Words, Scores] = {}

    @torch.inference_mode()
    def read(self, sentences: Sequence[Words]) -> None:
        new = [words for words in dict.fromkeys(sentences) if words not in self.scores]
        for batch in self.model.batches(new):
            logits = self.model(batch)
            top, ids = logits.tags.softmax(dim=-1).topk(min(TOP_TAGS, logits.tags.shape[1]))
            chances = torch.cat([top, logits.detection.softmax(dim=-1)[:, WRONG, None]], dim=1)
            sizes = list(map(len, logits.positions))
            parts = zip(batch, logits.positions, ids.cpu().split(sizes), chances.cpu().split(sizes), strict=True)
            for words, positions, own_ids, own_chances in parts:
                size = len(words) + 1
                scores = Scores(
                    np.zeros((size, ids.shape[1]), np.int32), np.zeros((size, chances.shape[1]), np.float32)
                )
                scores.ids[positions], scores.chances[positions] = own_ids.numpy(), own_chances.numpy()
                self.scores[words] = scores


class Learner(nn.Module):
    """A corrector with a loss, for the training loop. A sentence's gold is its tags."""

    task = Gector.task

    def __init__(self, model: Gector, teacher: Teacher | None = None, weights: Distillation | None = None) -> None:
        super().__init__()
        self.model = model
        self.teacher = teacher
        self.weights = weights or Distillation()
        self.length, self.predict_batch = model.length, model.predict_batch
        self._ids = {tag: number for number, tag in enumerate(model.config.tags)}

    def train(self, mode: bool = True) -> Self:
        """Dropout is for an encoder that is trained whole. A few layers have little room to overfit."""
        return super().train(mode and all(parameter.requires_grad for parameter in self.parameters()))

    def loss(self, inputs: Sequence[Words], golds: Sequence[Sequence[str]]) -> Tensor:
        logits = self.model(inputs)
        unknown = self._ids.get(UNKNOWN, self.model.keep_id)
        tags = [own[position] for own, positions in zip(golds, logits.positions, strict=True) for position in positions]
        gold, wrong = (
            torch.tensor([[self._ids.get(tag, unknown), tag != KEEP] for tag in tags]).to(logits.tags.device).T
        )
        losses: Tensor = cross_entropy(logits.tags, gold, reduction="none")
        losses = losses + cross_entropy(logits.detection, wrong, reduction="none")
        if self.teacher is None:
            return losses.mean()

        scores = [self.teacher.scores[words] for words in inputs]
        ids, chances = (
            torch.from_numpy(np.concatenate([own[seen] for own, seen in zip(part, logits.positions, strict=True)]))
            for part in zip(*scores, strict=True)
        )
        ids, chances = ids.to(gold.device, torch.long), chances.to(gold.device)
        seen = chances[:, 0] > 0
        weights = self.weights.distance_weight + self.weights.keep_weight * (ids[:, 0] == gold)
        losses = losses + weights * seen * _distances(logits, ids, chances)
        return losses.mean()


def _distances(logits: Logits, ids: Tensor, chances: Tensor) -> Tensor:
    """At each position, the Kullback-Leibler divergence from the teacher, summed over both heads."""
    wrong = torch.full_like(ids[:, :1], WRONG)
    return _divergence(logits.tags, ids, chances[:, :-1]) + _divergence(logits.detection, wrong, chances[:, -1:])


def _divergence(logits: Tensor, ids: Tensor, chances: Tensor) -> Tensor:
    """Over the classes in `ids`, and one more for all the others."""
    own = logits.float().log_softmax(dim=-1)
    others = own.scatter(1, ids, torch.finfo(own.dtype).min).logsumexp(dim=1, keepdim=True).clamp(min=-100)
    theirs = torch.cat([chances, (1 - chances.sum(dim=1, keepdim=True)).clamp(min=0)], dim=1)
    return (torch.xlogy(theirs, theirs) - theirs * torch.cat([own.gather(1, ids), others], dim=1)).sum(dim=1)
