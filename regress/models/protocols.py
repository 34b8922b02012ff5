"""What a model can do. Inputs and outputs are those of `regress.tasks.data`, never token ids."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable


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
