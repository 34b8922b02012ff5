"""Grammatical error correction: error sites and whole sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from regress.errors import InputError
from regress.tasks.base import PREDICTION_NAMES
from regress.tasks.data import Example, Examples, Suite, Words
from regress.tasks.edits import (
    Annotations,
    Change,
    Site,
    apply_edits,
    edits_between,
    explain,
    find_sites,
    follows_annotator,
)
from regress.tasks.limits import MAX_GEC_WORDS
from regress.tasks.lines import check_length, read_lines
from regress.tasks.m2 import is_m2, read_m2
from regress.tasks.maxmatch import Counts, choose_annotators, counts_by_annotator
from regress.tasks.metadata import as_words
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Columns, Packed
from regress.tasks.pairing import Record, Records, check_order, pair, read_output_lines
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
from regress.tasks.tables import read_table
from regress.tasks.textual import TextualTask

Gold = Example[Words, Annotations]
_RUNAWAY_MARGIN = 25
_LOOP = re.compile(r"(.{1,30}?)\1{3,}", re.DOTALL)
_MARKS = tuple(".,?!")


def corrected_texts(example: Gold) -> list[str]:
    """Each annotator's corrected sentence."""
    return [" ".join(next(apply_edits(example.input, edits))) for edits in example.gold]


class Gec(TextualTask):
    name = "gec"
    example_type = Gold
    outputs_show_input = True
    input_names = ("source", "src", "input", "text", "sentence", "original")
    gold_names = ("reference", "references", "ref", "refs", "correction", "corrections", "corrected", "target", "tgt")
    prediction_names = (*PREDICTION_NAMES, "output", "hypothesis")

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        if is_m2(path):
            yield from read_m2(path)
            return
        for example in _parallel_files(path, options) if options.references else self._rows(path, options):
            for words in (example.input, *example.gold):
                check_length(path, example.line, len(words), MAX_GEC_WORDS)
            example.gold = tuple(edits_between(example.input, reference) for reference in example.gold)
            yield example

    def _rows(self, path: Path, options: ReadOptions) -> Iterator[Example[Words, Any]]:
        names = [*self.input_names, *self.gold_names]
        if not self.is_table(path, names, options):
            raise InputError(path, "this is not M2 or a table.", "If it holds the sources, add --reference FILE.")
        table = read_table(path, names, options.columns)
        source, columns = table.required_column("text", self.input_names), self.reference_columns(table)
        for line, row, example_id, meta in table.gold_rows([source, *columns]):
            references = list(map(as_words, self.references(table, line, row, columns)))
            yield Example(example_id, as_words(table.filled(line, row, source)), references, meta, line)

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        if is_m2(path):
            return pair(path, self.records(_m2_records(path)), examples, self.words, options.match == "text")
        records = super().read_records(path, examples, options)
        if options.match == "text":
            texts = (" ".join(output.split()) for output in records.column("output"))
            check_order(path, records, texts, ([" ".join(one.input), *corrected_texts(one)] for one in examples))
        return records

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return GecScorer(suite)

    def repeats_gold(self, example: Gold, output: str) -> bool:
        return " ".join(output.split()) in corrected_texts(example)

    def labels_of(self, output: str | Annotations) -> Iterable[str]:
        """Gold's error types. A corrected text has none."""
        return () if isinstance(output, str) else (edit.kind for edits in output for edit in edits)


def _parallel_files(path: Path, options: ReadOptions) -> Iterator[Example[Words, Any]]:
    lines = ((number, " ".join(line.split())) for number, line in enumerate(read_lines(path), 1) if line.strip())
    sources = Packed(tuple[int, str], lines)
    references = [_read_references(Path(name), path, sources, options) for name in options.references]
    for (number, source), *corrected in zip(sources, *references, strict=True):
        yield Example("", tuple(source.split()), [tuple(text.split()) for text in corrected], line=number)


def _read_references(
    path: Path, source_path: Path, sources: Sequence[tuple[int, str]], options: ReadOptions
) -> Sequence[str]:
    lines = read_output_lines(path, len(sources))
    if len(lines) != len(sources):
        problem = f"there are {len(lines):,} references for the {len(sources):,} sentences of {source_path}."
        raise InputError(path, problem, "A line was lost or added.")
    texts = Packed(str, (" ".join(line.output.split()) for line in lines))
    if options.match == "text":  # two sentences may well be each other's correction
        check_order(path, lines, texts, ((source,) for _, source in sources), least=3)
    return texts


def _m2_records(path: Path) -> Iterator[Record[str]]:
    for block in read_m2(path):
        if len(block.gold) > 1:
            problem = "the sentence has edits of several annotators, so this is not one model's output."
            raise InputError(path, problem, "Gold goes after --suite.", block.line)
        yield Record(block.line, corrected_texts(block)[0], words=block.input)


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


class GecScorer(Scorer):
    labelled_metric = "edit"
    counts_spurious = True

    def __init__(self, suite: Suite) -> None:
        self._sources, self._annotations = suite.examples.column("input"), suite.examples.column("gold")
        self.sites = Packed(list[Site], map(find_sites, self._sources, self._annotations))
        # Reading an output is slow, and two models mostly agree, so each reading is kept.
        self._readings: Packed[Reading] = Packed(Reading)
        self._reading_places: dict[bytes, int] = {}
        kinds = Labels.of(site.kind for sites in self.sites for site in sites)
        sites = Units("part", "error sites", np.fromiter(map(len, self.sites), np.int64), kinds)
        self.units = {"edit": sites, "sentence": Units.whole("sentences", len(suite.examples))}
        self.scores = {"precision": precision(empty=1), "recall": recall(empty=1), "f05": f_score(0.5, empty=1)}
        self.conventions = {"error sites": "right when all of one annotator's edits there are made"}

    def reading(self, index: int, output: str) -> Reading:
        key = blake2b(f"{index} {output}".encode(errors="surrogatepass"), digest_size=15).digest()
        if key not in self._reading_places:
            self._readings.append(self._read(index, tuple(output.split())))
            self._reading_places[key] = len(self._readings) - 1
        return self._readings[self._reading_places[key]]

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
