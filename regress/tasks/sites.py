"""Scoring for grammatical error correction: error sites and whole sentences."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain, starmap

import numpy as np
from msgspec import Struct

from regress.tasks.data import Suite, Words
from regress.tasks.edits import Change, Site, explain, find_sites, follows_annotator
from regress.tasks.maxmatch import Counts, choose_annotators, counts_by_annotator
from regress.tasks.packed import Columns, Packed
from regress.tasks.scoring import (
    INVALID,
    OTHER_CHANGE,
    UNCHANGED,
    Judgement,
    Labels,
    Scorer,
    Tally,
    Units,
    f_score,
    precision,
    recall,
)

_RUNAWAY_MARGIN = 25
_LOOP = re.compile(r"(.{1,30}?)\1{3,}", re.DOTALL)
_MARKS = tuple(".,?!")
_NO_READING = -1


def _without_loops(words: Words) -> Words:
    """Each phrase that repeats more than three times running, cut to three."""
    distinct = list(dict.fromkeys(words))
    letter = {word: chr(number) for number, word in enumerate(distinct)}
    short = _LOOP.sub(r"\1\1\1", "".join(map(letter.__getitem__, words)))
    return tuple(distinct[ord(character)] for character in short)


class Reading(Struct, array_like=True, gc=False):
    """One output, judged."""

    fixed: list[bool]
    extras: list[Change]
    exact: bool
    invalid: bool
    counts: list[Counts]


class _Kept(Struct, array_like=True, gc=False):
    output_hash: bytes
    reading: Reading
    earlier: int  # the place of another reading for this example


class SiteScorer(Scorer):
    labelled_metric = "edit"
    counts_spurious = True

    def __init__(self, suite: Suite) -> None:
        self._sources, self._annotations = suite.examples.column("input"), suite.examples.column("gold")
        self.sites = Packed(list[Site], map(find_sites, self._sources, self._annotations))
        # Reading an output is slow, and two models mostly agree, so each reading is kept.
        # Those of one example form a chain, from its latest back; a dictionary would take far more memory.
        self._readings: Packed[_Kept] = Packed(_Kept)
        self._latest = array("q", [_NO_READING]) * len(suite.examples)
        kinds = Labels.of(site.kind for sites in self.sites for site in sites)
        sites = Units("part", "error sites", np.fromiter(map(len, self.sites), np.int64), kinds)
        self.units = {"edit": sites, "sentence": Units.whole("sentences", len(suite.examples))}
        self.scores = {"precision": precision(empty=1), "recall": recall(empty=1), "f05": f_score(0.5, empty=1)}
        self.conventions = {"error sites": "right when all of one annotator's edits there are made"}

    def reading(self, index: int, output: str) -> Reading:
        output_hash = blake2b(output.encode(errors="surrogatepass"), digest_size=15).digest()
        place = self._latest[index]
        while place != _NO_READING:
            kept = self._readings[place]
            if kept.output_hash == output_hash:
                return kept.reading
            place = kept.earlier
        self._readings.append(_Kept(output_hash, self._read(index, tuple(output.split())), self._latest[index]))
        self._latest[index] = len(self._readings) - 1
        return self._readings[-1].reading

    def _read(self, index: int, words: Words) -> Reading:
        source, annotations, sites = self._sources[index], self._annotations[index], self.sites[index]
        followed = [number for number in range(len(annotations)) if follows_annotator(source, sites, number, words)]
        # Past this length the output is looping. The loop is one long insertion, whose size changes no count.
        half = len(source) + _RUNAWAY_MARGIN
        runaway = len(words) > 2 * half and not followed
        if runaway:
            words = _without_loops(words[:half] + words[-half:])
        counts = counts_by_annotator(source, words, annotations)
        if words == source or not (words or followed):
            return Reading([False] * len(sites), [], bool(followed), words != source, counts)
        if followed:
            fixed = [
                any(fix != source[site.start : site.end] for number in followed for fix in site.fixes.get(number, ()))
                for site in sites
            ]
            return Reading(fixed, [], True, False, counts)
        return Reading(*explain(source, annotations, sites, words), False, runaway, counts)

    def judge(self, outputs: Sequence[str]) -> Judgement:
        readings = Columns(Reading, starmap(self.reading, enumerate(outputs)))
        correct = {
            "edit": np.fromiter(chain.from_iterable(readings.column("fixed")), np.bool_),
            "sentence": np.fromiter(readings.column("exact"), np.bool_),
        }
        tally = Tally(*np.fromiter(choose_annotators(readings.column("counts")), (np.int64, 3)).T)
        invalid = np.fromiter(readings.column("invalid"), np.bool_)
        return Judgement(correct, invalid, dict.fromkeys(self.scores, tally), readings.column("extras"))

    def answers(self, index: int, output: str) -> list[str]:
        reading, sites = self.reading(index, output), self.sites[index]
        if reading.invalid:
            return [INVALID] * len(sites)
        touched = [
            any(extra.start <= site.end and site.start <= extra.end for extra in reading.extras) for site in sites
        ]
        return [OTHER_CHANGE if changed else UNCHANGED for changed in touched]

    def spurious(self, old_extras: Sequence[Change], new_extras: Sequence[Change]) -> list[Change]:
        """Neighbouring changes run together, so one of new's may be a piece of one of old's."""

        def within(new: Change, old: Change) -> bool:
            inside = old.start <= new.start and new.end <= old.end
            if new.words:
                return inside and set(new.words) <= set(old.words)
            return inside and not old.words

        return [new for new in new_extras if not any(within(new, old) for old in old_extras)]

    def unfit_baseline(self, outputs: Sequence[str]) -> str | None:
        ends = Counter(
            output.split()[-1]
            for source, output in zip(self._sources, outputs, strict=True)
            if output.strip() and source and source[-1] in _MARKS
        )
        joined = sum(count for end, count in ends.items() if end not in _MARKS and end.endswith(_MARKS))
        if joined < 2 or 2 * joined < ends.total():
            return None
        return f"{joined:,} outputs join the last punctuation mark to a word. Tokenise them like the suite."
