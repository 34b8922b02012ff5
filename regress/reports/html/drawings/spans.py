"""Labelled spans: entities, plain tags, and nested intents and slots."""

from collections.abc import Container
from typing import Any

from msgspec import Struct

from regress.gate.flips import Flips
from regress.reports.html.drawings.base import DROPPED, KEPT, SPURIOUS, STILL_WRONG, Drawer
from regress.tasks.data import Words
from regress.tasks.spans import Span, SpanScorer
from regress.tasks.tagging import TokenScorer

MarkedSpan = tuple[int, int, str, str]  # a span and its state, in the order that spans open


class Spans(Struct, gc=False):
    words: Words
    gold: list[MarkedSpan]
    old: list[MarkedSpan] | str  # a malformed output is given as it was written
    new: list[MarkedSpan] | str


class SpanDrawer(Drawer):
    name = "spans"

    def __init__(self, flips: Flips) -> None:
        super().__init__(flips)
        assert isinstance(flips.scorer, SpanScorer)
        self._scorer = flips.scorer
        # Where every word has a tag, those that both models get right would bury the rest.
        self._hidden = KEPT if isinstance(flips.scorer, TokenScorer) else None

    def drawing(self, index: int) -> Spans:
        flips, (old, new) = self.flips, self.outputs(index)
        assert flips.spurious is not None and flips.new.extras is not None
        states = dict(zip(self._scorer.gold[index], self.states(index), strict=True))
        made_by_new, spurious = flips.new.extras[index], flips.spurious[index]
        shared = {span for span in made_by_new if span not in spurious}
        return Spans(
            flips.suite.examples[index].input,
            [(*span, state) for span, state in states.items() if state != self._hidden],
            self._marked(index, old, states, shared, DROPPED),
            self._marked(index, new, states, shared, SPURIOUS),
        )

    def _marked(
        self, index: int, output: Any, states: dict[Span, str], shared: Container[object], alone: str
    ) -> list[MarkedSpan] | str:
        example = self.flips.suite.examples[index]
        spans = self._scorer.gold[index] if output == example.gold else self._scorer.spans(example, output)
        if spans is None:
            return output if isinstance(output, str) else " ".join(output)
        marked = [(*span, states.get(span) or (STILL_WRONG if span in shared else alone)) for span in spans]
        return [span for span in marked if span[3] != self._hidden]
