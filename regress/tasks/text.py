"""Free text, right when it equals one of the references."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regress.tasks.base import PREDICTION_NAMES
from regress.tasks.data import Example, Suite
from regress.tasks.json_lines import JSON_SUFFIXES
from regress.tasks.options import ReadOptions
from regress.tasks.scoring import INVALID, Judgement, Scorer, Units
from regress.tasks.tables import TABLE_SUFFIXES, read_table
from regress.tasks.textual import RawTextTask


def normalise(text: str) -> str:
    """Drop the differences that nobody can see: outer spaces, line ends and composed accents."""
    return unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))


class Text(RawTextTask):
    name = "text"
    example_type = Example[str, tuple[str, ...]]
    input_names = ("input", "source", "prompt", "question", "text", "src", "sentence", "query")
    gold_names = (
        *("reference", "references", "ref", "refs", "target", "targets", "tgt", "answer", "answers"),
        *("expected", "gold", "output", "completion", "summary", "translation", "label"),
    )
    prediction_names = (*PREDICTION_NAMES, "output", "generated_text", "generation", "hypothesis", "response")

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        table = read_table(path, [*self.input_names, *self.gold_names], options.columns)
        source, columns = table.required_column("text", self.input_names), self.reference_columns(table)
        return (
            Example(example_id, table.text(line, row, source), self.references(table, line, row, columns), meta, line)
            for line, row, example_id, meta in table.gold_rows([source, *columns])
        )

    def is_table(self, path: Path, names: Sequence[str], options: ReadOptions) -> bool:
        # An output may itself be JSON or hold commas, so only the name of the file can tell.
        return path.suffix.lower() in TABLE_SUFFIXES + JSON_SUFFIXES

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return TextScorer(suite)

    def repeats_gold(self, example: Example[Any, Any], output: str) -> bool:
        return output in example.gold


class TextScorer(Scorer):
    labelled_metric = "em"

    def __init__(self, suite: Suite) -> None:
        self._references = suite.examples.column("gold")
        self.units = {"em": Units.whole("examples", len(suite.examples))}
        self.scores = {}
        self.conventions = {"exact match": "with any reference; letter case and inner spacing count"}

    def judge(self, outputs: Sequence[str]) -> Judgement:
        pairs = zip(map(normalise, outputs), self._references, strict=True)
        correct = np.fromiter((text in map(normalise, references) for text, references in pairs), np.bool_)
        return Judgement({"em": correct}, np.fromiter((not output.strip() for output in outputs), np.bool_))

    def answers(self, index: int, output: str) -> list[str]:
        text, references = normalise(output), list(map(normalise, self._references[index]))
        if not text:
            return [INVALID]
        if _letters(text) in map(_letters, references):
            return ["(other case, spacing or punctuation)"]
        if any(reference.startswith(text) for reference in references):
            return ["(cut short)"]
        return ["(more text added)" if any(reference in text for reference in references) else "(other words)"]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
