"""Scoring for the tasks whose parts are labelled spans."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from regress.tasks.data import Example
from regress.tasks.scoring import INVALID, MISSED, Judgement, Scorer, Tally, Units, f_score, precision, recall

Span = tuple[int, int, str]  # first word, the word after the last, label
OTHER_BOUNDS = "(other boundaries)"


class SpanScorer(Scorer):
    counts_spurious = True

    def __init__(
        self, examples: Sequence[Example[Any, Any]], part: str, noun: str, whole: str, whole_noun: str
    ) -> None:
        self.examples = examples
        self.labelled_metric, self._whole = part, whole
        self.gold = [self.spans(example, example.gold) or [] for example in examples]
        self._gold_items = np.array([len(self.items(spans)) for spans in self.gold])
        labels = [label for spans in self.gold for _, _, label in spans]
        sizes = np.array([len(spans) for spans in self.gold])
        self.units = {part: Units("part", noun, sizes, labels), whole: Units.whole(whole_noun, len(examples))}
        self.scores = {"precision": precision(), "recall": recall(), "f1": f_score()}
        self.conventions = {}

    @abstractmethod
    def spans(self, example: Example[Any, Any], output: Any) -> list[Span] | None:
        """The output's units in reading order, or None if it is malformed."""

    def items(self, spans: list[Span]) -> Sequence[Any]:
        """What precision and recall count, none of them twice."""
        return spans

    def judge(self, outputs: Sequence[Any]) -> Judgement:
        count = len(outputs)
        parts: list[bool] = []
        whole, invalid = np.ones(count, np.bool_), np.zeros(count, np.bool_)
        hits, predicted = self._gold_items.copy(), self._gold_items.copy()
        extras: list[Sequence[Any]] = [()] * count
        for index, (example, gold, output) in enumerate(zip(self.examples, self.gold, outputs, strict=True)):
            spans = gold if output == example.gold else self.spans(example, output)
            if spans == gold:
                parts += [True] * len(gold)
                continue
            whole[index], invalid[index] = False, spans is None
            made, wanted, items = set(spans or ()), set(gold), self.items(spans or [])
            parts += [span in made for span in gold]
            extras[index] = [span for span in spans or () if span not in wanted]
            hits[index], predicted[index] = len(set(items).intersection(self.items(gold))), len(items)
        correct = {self.labelled_metric: np.array(parts, np.bool_), self._whole: whole}
        return Judgement(correct, invalid, dict.fromkeys(self.scores, Tally(hits, predicted, self._gold_items)), extras)

    def answers(self, index: int, output: Any) -> list[str]:
        spans = self.spans(self.examples[index], output)
        if spans is None:
            return [INVALID] * len(self.gold[index])
        label_at = {(start, end): label for start, end, label in spans}

        def missing(start: int, end: int, label: str) -> str:
            moved = any(other == label and left < end and start < right for left, right, other in spans)
            return OTHER_BOUNDS if moved else MISSED

        return [label_at.get(span[:2]) or missing(*span) for span in self.gold[index]]
