"""What the drawings of all tasks share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from regress.gate.flips import Flips

# What became of a unit of gold's, in one letter. `script/marks.js` says how each looks.
KEPT, BROKEN, FIXED, STILL_WRONG = "k", "b", "f", "w"
# A part of an output that gold does not have.
SPURIOUS, DROPPED = "s", "d"  # only new makes it; only old does. One that both make is STILL_WRONG.
REPLACING = "r"  # spurious, and in the place of a broken unit


class Drawer(ABC):
    name: ClassVar[str]  # of the drawing in the script

    def __init__(self, flips: Flips) -> None:
        self.flips = flips

    @abstractmethod
    def drawing(self, index: int) -> Struct: ...

    def outputs(self, index: int) -> tuple[Any, Any]:
        return self.flips.old_predictions.outputs[index], self.flips.new_predictions.outputs[index]

    def states(self, index: int) -> str:
        """A letter for each of the example's units."""
        bounds = self.flips.scorer.units[self.flips.scorer.labelled_metric].bounds
        return self._states[bounds[index] : bounds[index + 1]]

    @cached_property
    def _states(self) -> str:
        metric = self.flips.scorer.labelled_metric
        codes = np.uint8(2) * self.flips.old.correct[metric] + self.flips.new.correct[metric]
        return np.array([STILL_WRONG, FIXED, BROKEN, KEPT], "S1")[codes].tobytes().decode()
