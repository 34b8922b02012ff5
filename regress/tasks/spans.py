"""Scoring for the tasks whose parts are labelled spans."""

from abc import abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from regress.tasks.data import Examples
from regress.tasks.packed import Packed
from regress.tasks.scoring import (
    INVALID,
    MISSED,
    OTHER_BOUNDS,
    Judgement,
    Labels,
    Scorer,
    Tally,
    Units,
    f_score,
    precision,
    recall,
)

Span = tuple[int, int, str]  # first word, the word after the last, label


def overlap_test(spans: Iterable[Span]) -> Callable[[Span], bool]:
    """A function that tells whether a span overlaps one of these that has its label, without trying each."""
    starts: dict[str, list[int]] = defaultdict(list)
    furthest: dict[str, list[int]] = defaultdict(lambda: [0])  # the last end, of the first so many to start
    for start, end, label in sorted(spans):
        starts[label].append(start)
        furthest[label].append(max(furthest[label][-1], end))
    return lambda span: furthest[span[2]][bisect_left(starts[span[2]], span[1])] > span[0]


class SpanScorer(Scorer):
    counts_spurious = True

    def __init__(self, examples: Examples, part: str, noun: str, whole: str, whole_noun: str) -> None:
        self.inputs, self._gold_outputs = examples.column("input"), examples.column("gold")
        self.lengths = self.inputs.sizes()
        self.labelled_metric, self._whole = part, whole
        self.gold: Packed[list[Span]] = Packed(list[Span], map(self.gold_spans, self._gold_outputs))
        self._gold_items = np.fromiter((len(self.items(spans)) for spans in self.gold), np.int64)
        labels = Labels.of(label for spans in self.gold for _, _, label in spans)
        self.units = {
            part: Units("part", noun, self.gold.sizes(), labels),
            whole: Units.whole(whole_noun, len(examples)),
        }
        self.scores = {"precision": precision(), "recall": recall(), "f1": f_score()}
        self.conventions = {}

    @abstractmethod
    def gold_spans(self, gold: Any) -> list[Span]: ...

    @abstractmethod
    def spans(self, index: int, output: Any) -> list[Span] | None:
        """The output's units in reading order, or None if it is malformed."""

    def items(self, spans: list[Span]) -> Sequence[Any]:
        """What precision and recall count, none of them twice."""
        return spans

    def judge(self, outputs: Sequence[Any]) -> Judgement:
        count, bounds = len(outputs), self.units[self.labelled_metric].bounds
        parts, whole, invalid = np.ones(bounds[-1], np.bool_), np.ones(count, np.bool_), np.zeros(count, np.bool_)
        hits, predicted = self._gold_items.copy(), self._gold_items.copy()

        def mark(index: int, output: Any) -> list[Span]:
            """Record how an output differs from gold. Gives the spans that gold does not have."""
            gold, spans = self.gold[index], self.spans(index, output)
            if spans == gold:
                return []
            whole[index], invalid[index] = False, spans is None
            made, wanted, items = set(spans or ()), set(gold), self.items(spans or [])
            parts[bounds[index] : bounds[index + 1]] = [span in made for span in gold]
            hits[index], predicted[index] = len(set(items).intersection(self.items(gold))), len(items)
            return [span for span in spans or () if span not in wanted]

        differing = set(self._gold_outputs.differences(outputs))
        extras = Packed(list[Span], (mark(at, outputs[at]) if at in differing else [] for at in range(count)))
        correct = {self.labelled_metric: parts, self._whole: whole}
        return Judgement(correct, invalid, dict.fromkeys(self.scores, Tally(hits, predicted, self._gold_items)), extras)

    def answers(self, index: int, output: Any) -> list[str]:
        spans = self.spans(index, output)
        if spans is None:
            return [INVALID] * len(self.gold[index])
        label_at, is_moved = {(start, end): label for start, end, label in spans}, overlap_test(spans)
        return [label_at.get(span[:2]) or (OTHER_BOUNDS if is_moved(span) else MISSED) for span in self.gold[index]]
