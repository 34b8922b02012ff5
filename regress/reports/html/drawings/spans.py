"""Labelled spans: entities, plain tags, and nested intents and slots."""

from typing import Any

from msgspec import Struct

from regress.gate.flips import Flips
from regress.reports.html.drawings.base import BROKEN, DROPPED, KEPT, REPLACING, SPURIOUS, STILL_WRONG, Drawer
from regress.tasks.data import Words
from regress.tasks.spans import Span, SpanScorer
from regress.tasks.tagging import TokenScorer

MarkedSpan = tuple[int, int, str, str]  # a span and its state, in the order that spans open


class Spans(Struct, gc=False):
    words: Words
    gold: list[MarkedSpan]
    old: list[MarkedSpan] | str  # a malformed output is given as it was written
    new: list[MarkedSpan] | str
    lost: list[int]  # the words of broken spans that new has put nothing in the place of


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
        assert flips.new.extras is not None
        words, spurious = flips.suite.examples.column("input")[index], flips.spurious(index)
        gold = dict(zip(self._scorer.gold[index], self.states(index), strict=True))
        states: dict[Any, str] = dict.fromkeys(flips.new.extras[index], STILL_WRONG)
        states |= dict.fromkeys(spurious, SPURIOUS) | gold
        lost: set[int] = set()
        for broken in (span for span, state in gold.items() if state == BROKEN):
            replacing = [span for span in spurious if _replaces(span, broken)]
            states |= dict.fromkeys(replacing, REPLACING)
            lost |= set(range(*broken[:2])).difference(*(range(start, end) for start, end, _ in replacing))
        old_spans, new_spans = self._marked(index, old, states), self._marked(index, new, states)
        marked_gold = [(*span, state) for span, state in gold.items() if state != self._hidden]
        return Spans(words, marked_gold, old_spans, new_spans, sorted(lost))

    def _marked(self, index: int, output: Any, states: dict[Span, str]) -> list[MarkedSpan] | str:
        spans = self._scorer.spans(index, output)
        if spans is None:
            return output if isinstance(output, str) else " ".join(output)
        return [(*span, state) for span in spans if (state := states.get(span, DROPPED)) != self._hidden]


def _replaces(span: Span, broken: Span) -> bool:
    """Whether it has the same words under another label, or the same label over some of the words."""
    return span[:2] == broken[:2] or (span[2] == broken[2] and span[0] < broken[1] and broken[0] < span[1])
