"""What a model can do. Inputs and outputs are those of `regress.tasks.data`, never token ids."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

from msgspec import Struct

Output = TypeVar("Output")

GPU_BATCH_TOKENS = 32_768


@runtime_checkable
class Predictor(Protocol):
    def predict(self, inputs: Sequence[Any]) -> list[Any]:
        """One output for each input, in order."""


class BatchModel(Protocol):
    """A model that the runner can drive batch by batch. It is on its device and in evaluation mode."""

    task: str

    def length(self, item: Any) -> int:
        """What one input counts against a batch's token budget."""

    def predict_batch(self, inputs: Sequence[Any]) -> tuple[list[Any], list[float]]:
        """Outputs for inputs of similar length, and the model's confidence in each, from 0 to 1."""


class Answer(Struct, Generic[Output], array_like=True, gc=False):
    output: Output
    confidence: float | None = None
    truncated: bool = False  # the input or the output did not fit the model


class Profile(Struct, kw_only=True):
    """What is known of a loaded model. It is cached with the predictions, so that a hit needs no model."""

    kind: str
    tasks: tuple[str, ...] = ()  # those it can do; empty if that is not known
    device: str | None = None
    precision: str | None = None
    labels: tuple[str, ...] = ()  # a classifier's or a tagger's, in the order of its output layer
    writes_text: bool = False
    tuned_on: tuple[str, ...] = ()  # for a patch, the digests of its dev inputs
    notes: list[str] = []


class StagedModel(ABC):
    """Any model as the runner sees it. `prepare` works on the next batch, in a thread, while `run` computes."""

    profile: Profile
    batch_tokens = 4096
    one_at_a_time = False  # for a model whose output depends on the other rows of its batch
    samples_in_batches: bool | None = None  # whether several inputs may share a batch of dropout samples, once known

    def length(self, item: Any) -> int:
        """What one input counts against a batch's token budget: a guess, at four characters a token."""
        parts = (item,) if isinstance(item, str) else getattr(item, "words", item)
        return 2 + sum(1 + len(part) // 4 for part in parts)

    def prepare(self, inputs: Sequence[Any]) -> Any:
        return inputs

    @abstractmethod
    def run(self, prepared: Any) -> list[Answer[Any]]: ...

    def too_long(self, inputs: Sequence[Any]) -> list[bool]:
        """Which inputs are cut to fit the model."""
        return [False] * len(inputs)

    def unwritable(self, texts: Sequence[str]) -> list[str | None]:
        """For each text, the reason why this model could never write it, or None if it could."""
        return [None] * len(texts)
