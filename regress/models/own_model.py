"""What the models that are trained here have in common: parsers, their ensembles, and GECToR."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from torch import nn

from regress.models.candidates import Candidate, Method, Proposal


class OwnModel(nn.Module, ABC):
    """A `BatchModel`, a `Scorer` and a `Proposer`, built from its `config` alone. Each call is one batch."""

    arch: ClassVar[str]
    config_type: ClassVar[Any]
    config: Any  # all that a checkpoint needs beside the weights
    task: Any  # a `TaskName`, typed loosely so that a model still fits `BatchModel`

    @property
    @abstractmethod
    def methods(self) -> tuple[Method, ...]: ...

    @abstractmethod
    def length(self, item: Any) -> int: ...

    @abstractmethod
    def predict_batch(self, inputs: Sequence[Any]) -> tuple[list[Any], list[float]]: ...

    @abstractmethod
    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]: ...

    @abstractmethod
    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]: ...
