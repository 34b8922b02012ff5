"""Dependency trees."""

import numpy as np
from msgspec import Struct

from regress.gate.flips import Flips
from regress.reports.html.drawings.base import BROKEN, FIXED, KEPT, STILL_WRONG, Drawer
from regress.tasks.arcs import ArcScorer
from regress.tasks.data import Words

# The head flipped, under a label that is wrong either way; and a word that is not scored.
HEAD_BROKEN, HEAD_FIXED, UNSCORED = "B", "F", "."
# Old's arc by row and new's by column: the head is wrong, only the label is, or neither.
_STATES = np.array(
    [[STILL_WRONG, HEAD_FIXED, FIXED], [HEAD_BROKEN, STILL_WRONG, FIXED], [BROKEN, BROKEN, KEPT]], dtype="S1"
)

HeadsAndLabels = tuple[tuple[int, ...], Words]


class Arcs(Struct, gc=False):
    words: Words
    states: str  # a letter for each word
    gold: HeadsAndLabels
    old: HeadsAndLabels
    new: HeadsAndLabels


class ArcDrawer(Drawer):
    name = "arcs"

    def __init__(self, flips: Flips) -> None:
        super().__init__(flips)
        assert isinstance(flips.scorer, ArcScorer)
        old, new = (side.correct["uas"].astype(np.uint8) + side.correct["las"] for side in (flips.old, flips.new))
        states = np.full(len(flips.scorer.scored), UNSCORED, "S1")
        states[flips.scorer.scored] = _STATES[old, new]
        self._word_states = states.tobytes().decode()
        self._first_word = flips.scorer.words.bounds

    def drawing(self, index: int) -> Arcs:
        sentence, gold = (self.flips.suite.examples.column(name)[index] for name in ("input", "gold"))
        old, new = self.outputs(index)
        return Arcs(
            sentence.words,
            self._word_states[self._first_word[index] : self._first_word[index + 1]],
            (gold.heads, gold.labels),
            (old.heads, old.labels),
            (new.heads, new.labels),
        )
