"""The negative flips of a task's labelled metric, grouped by gold's label and the new model's answer."""

from dataclasses import dataclass

import numpy as np

from regress.gate.result import Pattern
from regress.tasks.scoring import Ints

Kind = tuple[str, str]  # gold's label, and the new model's answer


@dataclass(frozen=True)
class Patterns:
    metric: str
    kinds: list[Kind]
    codes: Ints  # for each flip, its place in `kinds`
    examples: Ints  # for each flip, in ascending order

    def commonest(self, most: int) -> list[Pattern]:
        flips = np.bincount(self.codes)
        order = np.argsort(-flips, kind="stable")[:most].tolist()
        kinds = map(self.kinds.__getitem__, order)
        return [
            Pattern(self.metric, gold, new, int(flips[code])) for code, (gold, new) in zip(order, kinds, strict=True)
        ]

    def in_example(self, index: int) -> list[Kind]:
        start, end = self.examples.searchsorted((index, index + 1))
        return [self.kinds[code] for code in self.codes[start:end].tolist()]

    def examples_with(self, pattern: Pattern) -> Ints:
        return self.examples[np.flatnonzero(self.codes == self.kinds.index((pattern.gold, pattern.new)))]
