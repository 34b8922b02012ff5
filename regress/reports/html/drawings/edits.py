"""Corrections, as edits to the source sentence."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

from msgspec import Struct

from regress.gate.flips import Flips
from regress.reports.html.drawings.base import BROKEN, DROPPED, REPLACING, SPURIOUS, STILL_WRONG, Drawer
from regress.tasks.data import Words
from regress.tasks.edits import Change, Site, edits_between
from regress.tasks.gec import corrected_texts
from regress.tasks.sites import SiteScorer

_MAX_READINGS = 256


class MarkedEdit(NamedTuple):
    start: int
    end: int
    words: Words | None  # None where an edit was lost: the output leaves the source as it was
    state: str


class Edits(Struct, gc=False):
    words: Words
    references: list[str]
    gold: list[tuple[int, int, list[Words], str, str]]  # each site's bounds, corrections, state and error type
    old: list[MarkedEdit] | str  # an empty or looping output is given as it was written
    new: list[MarkedEdit] | str


class EditDrawer(Drawer):
    name = "edits"

    def __init__(self, flips: Flips) -> None:
        super().__init__(flips)
        assert isinstance(flips.scorer, SiteScorer)
        self._scorer = flips.scorer

    def drawing(self, index: int) -> Edits:
        flips, scorer, (old, new) = self.flips, self._scorer, self.outputs(index)
        example, sites = flips.suite.examples[index], list(zip(scorer.sites[index], self.states(index), strict=True))
        dropped = scorer.spurious(scorer.reading(index, new).extras, scorer.reading(index, old).extras)
        old_edits = self._marked(index, old, dict.fromkeys(dropped, DROPPED))
        new_edits = self._marked(index, new, dict.fromkeys(flips.spurious(index), SPURIOUS))
        if isinstance(new_edits, list):
            lost = [MarkedEdit(site.start, site.end, None, state) for site, state in sites if state == BROKEN]
            new_edits = _with_losses(new_edits, lost)
        gold = [(site.start, site.end, _corrections(site), state, site.kind) for site, state in sites]
        return Edits(example.input, corrected_texts(example), gold, old_edits, new_edits)

    def _marked(self, index: int, output: str, alone: dict[Change, str]) -> list[MarkedEdit] | str:
        """The edits that the scorer credited and faulted. `alone` has those that the other model does not make."""
        reading = self._scorer.reading(index, output)
        if reading.invalid:
            return output
        source, words = self.flips.suite.examples.column("input")[index], tuple(output.split())
        extras = [MarkedEdit(*change, alone.get(change, STILL_WRONG)) for change in reading.extras]
        fixes = [
            [MarkedEdit(site.start, site.end, correction, state) for correction in _corrections(site)]
            for site, state, fixed in zip(self._scorer.sites[index], self.states(index), reading.fixed, strict=True)
            if fixed
        ]
        # The scorer says which sites are fixed, but not by which of their corrections.
        for chosen in islice(product(*fixes), _MAX_READINGS):
            edits = sorted([*extras, *chosen], key=_bounds)
            if _applied(source, edits) == words:
                return edits
        # The output makes only some of a site's edits, which the scorer does not list. Align it afresh.
        known = [*extras, *(corrections[0] for corrections in fixes)]
        aligned = [MarkedEdit(edit.start, edit.end, edit.corrections[0], "") for edit in edits_between(source, words)]
        return [
            edit._replace(state=next((other.state for other in known if _overlap(edit, other)), STILL_WRONG))
            for edit in aligned
        ]


def _with_losses(made: list[MarkedEdit], lost: list[MarkedEdit]) -> list[MarkedEdit]:
    """New's edits, with a mark at each lost one that it has put nothing in the place of."""
    edits = [loss for loss in lost if not any(_overlap(loss, edit) for edit in made)]
    for edit in made:
        if edit.state in (SPURIOUS, STILL_WRONG) and any(_overlap(edit, loss) for loss in lost):
            edit = edit._replace(state=REPLACING if edit.state == SPURIOUS else BROKEN)
        edits.append(edit)
    return sorted(edits, key=_bounds)


def _corrections(site: Site) -> list[Words]:
    return list(dict.fromkeys(fix for fixes in site.fixes.values() for fix in fixes))


def _bounds(edit: MarkedEdit) -> tuple[int, int]:
    return edit.start, edit.end


def _overlap(one: MarkedEdit, other: MarkedEdit) -> bool:
    return _bounds(one) == _bounds(other) or (one.start < other.end and other.start < one.end)


def _applied(source: Sequence[str], edits: Iterable[MarkedEdit]) -> Words:
    words: list[str] = []
    done = 0
    for edit in edits:
        words += [*source[done : edit.start], *(edit.words or ())]
        done = edit.end
    return (*words, *source[done:])
