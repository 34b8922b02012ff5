"""Labelled spans: entities, plain tags, and nested intents and slots."""

from typing import Any

from msgspec import Struct

from regress.gate.flips import Flips
from regress.reports.html.drawings.base import BROKEN, DROPPED, KEPT, REPLACING, SPURIOUS, STILL_WRONG, Drawer
from regress.tasks.data import Words
from regress.tasks.spans import Span, SpanScorer, overlap_test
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
        broken = [span for span, state in gold.items() if state == BROKEN]
        states |= dict.fromkeys(_replacing(spurious, broken), REPLACING)
        old_spans, new_spans = self._marked(index, old, states), self._marked(index, new, states)
        marked_gold = [(*span, state) for span, state in gold.items() if state != self._hidden]
        return Spans(words, marked_gold, old_spans, new_spans, _lost_words(spurious, broken))

    def _marked(self, index: int, output: Any, states: dict[Span, str]) -> list[MarkedSpan] | str:
        spans = self._scorer.spans(index, output)
        if spans is None:
            return output if isinstance(output, str) else " ".join(output)
        return [(*span, state) for span in spans if (state := states.get(span, DROPPED)) != self._hidden]


def _replacing(spurious: list[Span], broken: list[Span]) -> list[Span]:
    """Those with a broken span's words under another label, or with its label over some of its words."""
    bounds, overlaps = {span[:2] for span in broken}, overlap_test(broken)
    return [span for span in spurious if span[:2] in bounds or overlaps(span)]


def _lost_words(spurious: list[Span], broken: list[Span]) -> list[int]:
    bounds = {span[:2] for span in spurious}
    covered = {(word, label) for start, end, label in spurious for word in range(start, end)}
    moved = (span for span in broken if span[:2] not in bounds)
    return sorted({word for start, end, label in moved for word in range(start, end) if (word, label) not in covered})
