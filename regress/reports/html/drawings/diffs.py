"""Free text, compared word by word with the nearest reference."""

import re
from functools import partial

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from regress.reports.html.drawings.base import Drawer
from regress.tasks.edits import edits_between
from regress.tasks.text import normalise

# Chinese and Japanese have no spaces, so there a character stands for a word.
_UNSPACED = r"\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"\s*(?:[^\s!-/:-@\[-`{{-~{_UNSPACED}]+|\S)")

Piece = str | tuple[str, str]  # text as in the reference, or what the reference has and what the output has instead


class Diffs(Struct, gc=False):
    input: str
    references: tuple[str, ...]
    state: str
    old: list[Piece]
    new: list[Piece]


class DiffDrawer(Drawer):
    name = "diffs"

    def drawing(self, index: int) -> Diffs:
        example = self.flips.suite.examples[index]
        references = list(map(normalise, example.gold))
        old, new = (_pieces(normalise(output), references) for output in self.outputs(index))
        return Diffs(example.input, example.gold, self.states(index), old, new)


def _pieces(output: str, references: list[str]) -> list[Piece]:
    if not output or output in references:
        return [output]
    nearest = min(references, key=partial(Levenshtein.distance, output)) if references[1:] else references[0]
    words = tuple(_WORD.findall(nearest))
    pieces: list[Piece] = []
    done = 0
    for edit in edits_between(words, tuple(_WORD.findall(output))):
        pieces += [
            "".join(words[done : edit.start]),
            ("".join(words[edit.start : edit.end]), "".join(*edit.corrections)),
        ]
        done = edit.end
    return [*pieces, "".join(words[done:])]
