"""Grammatical error correction: reading sources, their corrections and outputs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from regress.errors import InputError
from regress.tasks.base import PREDICTION_NAMES
from regress.tasks.data import Example, Examples, Suite, Words
from regress.tasks.edits import Annotations, apply_edits, edits_between
from regress.tasks.limits import MAX_GEC_WORDS
from regress.tasks.lines import check_length, read_lines
from regress.tasks.m2 import is_m2, read_m2
from regress.tasks.metadata import as_words
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Packed
from regress.tasks.pairing import Record, Records, check_order, pair, read_output_lines
from regress.tasks.scoring import Scorer
from regress.tasks.sites import SiteScorer
from regress.tasks.tables import read_table
from regress.tasks.textual import TextualTask

Gold = Example[Words, Annotations]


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
        return SiteScorer(suite)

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
