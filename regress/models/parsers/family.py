"""What the families of parsers have in common.

Each family decodes for a list of members. One model is a list of one, so an ensemble needs no decoder of its own.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from regress.decoding.dropout import sample_with_dropout
from regress.models.candidates import Candidate, Method, Proposal, distinct
from regress.models.own_model import OwnModel
from regress.models.parsers.lstm_encoder import LstmEncoder
from regress.models.pretrained_encoder import Pretrained


class Parser(OwnModel):
    """One network or an ensemble."""

    @abstractmethod
    def members(self) -> Sequence["Family"]: ...

    @property
    def methods(self) -> tuple[Method, ...]:
        return self.members()[0].proposes_by

    def length(self, item: Any) -> int:
        return len(getattr(item, "words", item)) + 1

    @torch.inference_mode()
    def predict_batch(self, inputs: Sequence[Any]) -> tuple[list[Any], list[float]]:
        best = [candidates[0] for candidates in self._decode(inputs)]
        return [output for output, _ in best], [math.exp(score) for _, score in best]

    @torch.inference_mode()
    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
        proposal.require_one_of(self.methods)
        if proposal.method == "dropout":
            return sample_with_dropout(self._decode, inputs, proposal)
        return list(map(distinct, self._decode(inputs, proposal)))

    @torch.inference_mode()
    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]:
        return self.members()[0].score_with(self.members(), inputs, outputs)

    def _decode(self, inputs: Sequence[Any], proposal: Proposal | None = None) -> list[list[Candidate]]:
        return self.members()[0].decode_with(self.members(), inputs, proposal)


class Family(Parser):
    """One network, which can be trained."""

    proposes_by: ClassVar[tuple[Method, ...]]
    dev_metrics: ClassVar[tuple[str, ...]]  # the first one chooses the epoch
    encoder: LstmEncoder

    def members(self) -> Sequence["Family"]:
        return [self]

    @classmethod
    @abstractmethod
    def for_data(
        cls, sizes: Any, inputs: Sequence[Any], golds: Sequence[Any], pretrained: Pretrained | None = None
    ) -> Self:
        """An untrained model with the words and labels of this data."""

    @staticmethod
    @abstractmethod
    def is_valid(item: Any, output: Any) -> bool:
        """Whether this is a well-formed output for this input, whatever its labels."""

    @abstractmethod
    def loss(self, inputs: Sequence[Any], golds: Sequence[Any]) -> Tensor:
        """Minus the log-probability of the gold outputs, divided by the number of words."""

    @classmethod
    @abstractmethod
    def decode_with(
        cls, members: Sequence[Any], inputs: Sequence[Any], proposal: Proposal | None
    ) -> list[list[Candidate]]:
        """With no proposal, each input's one prediction."""

    @classmethod
    @abstractmethod
    def score_with(
        cls, members: Sequence[Any], inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]
    ) -> list[list[float]]: ...
