"""One label for a text, or for a pair of texts."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.tasks.base import PREDICTION_NAMES, Examples
from regress.tasks.data import Example, Suite
from regress.tasks.metadata import as_text, field_name
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, read_output_lines
from regress.tasks.scoring import INVALID, Judgement, Scorer, Tally, Units, macro_f1
from regress.tasks.tables import Table, read_table
from regress.tasks.textual import TextualTask, words_of_texts

_PAIRS = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text", "text_pair"),
    ("text_a", "text_b"),
    ("text1", "text2"),
)


class Classification(TextualTask):
    name = "classification"
    example_type = Example[str | tuple[str, str], str]
    input_names = ("text", "sentence", "input", "utterance", "review", "content", "tweet", "query", "question")
    gold_names = ("label", "labels", "gold", "gold_label", "class", "category", "intent", "sentiment", "target")
    prediction_names = (*PREDICTION_NAMES, "predicted_label", "pred_label", "predicted_class", "output")
    gold_role = "label"

    def input_columns(self, table: Table) -> list[str]:
        if not {"text", "text_pair"} & table.chosen.keys():
            for columns in _PAIRS:
                if all(name in table.names for name in columns):
                    return list(columns)
        return [name for name in (table.column("text", self.input_names), table.column("text_pair", ())) if name]

    def read_gold(self, path: Path, options: ReadOptions) -> list[Example[Any, Any]]:
        table = read_table(path, [*self.gold_names, *self.input_names], options.columns)
        label_column = table.required_column("label", self.gold_names)
        inputs = self.input_columns(table) or [table.required_column("text", self.input_names)]
        examples = []
        for line, row, example_id, meta in table.gold_rows([label_column, *inputs]):
            label = table.filled(line, row, label_column)
            if isinstance(label, list | dict):
                raise InputError(path, "the label is a list or an object.", "Give each example one label.", line)
            texts = tuple(table.text(line, row, name) for name in inputs)
            examples.append(Example(example_id, texts if texts[1:] else texts[0], intern(as_text(label)), meta, line))
        _refuse_swallowed_rows(path, examples)
        return examples

    def read_plain(self, path: Path, examples: Examples) -> list[Record]:
        records = read_output_lines(path, len(examples))
        names = {*self.prediction_names, *self.gold_names} - {example.gold for example in examples}
        if records and field_name(records[0].output) in names:
            records = read_output_lines(path, len(examples) + 1)[1:]
        # A classifier always answers, so a blank last line only makes up the count after a lost one.
        return records[:-1] if records and not records[-1].output else records

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return ClassificationScorer(suite)

    def words(self, example: Example[Any, Any]) -> Sequence[str]:
        return words_of_texts(example)

    def labels_of(self, output: str) -> Iterable[str]:
        return (output,)

    def rename_labels(self, output: str, mapping: Mapping[str, str]) -> str:
        return mapping.get(output, output)


def _refuse_swallowed_rows(path: Path, examples: Examples) -> None:
    """Two stray quote marks in a CSV file turn the rows between them into one valid cell."""
    labels = {example.gold for example in examples}
    for example in examples if path.suffix.lower() == ".csv" else ():
        lines = (example.input if isinstance(example.input, str) else "".join(example.input)).split("\n")
        rows = [line.replace(";", ",").split(",") for line in lines]
        for inner in (rows[:-1], rows[1:]):
            if inner and all(len(cells) > 1 and labels.intersection(cells) for cells in inner):
                problem = f"a quote mark here opens a cell that takes in the next {len(inner)} rows."
                remedy = 'Put a text with a quote mark in quotes, with that mark doubled (""), or use JSON Lines.'
                raise InputError(path, problem, remedy, example.line)


class ClassificationScorer(Scorer):
    labelled_metric = "accuracy"

    def __init__(self, suite: Suite) -> None:
        self._gold: list[str] = [example.gold for example in suite.examples]
        self.units = {"accuracy": Units.whole("examples", len(self._gold), self._gold)}
        self.scores = {"macro_f1": macro_f1}
        self.conventions = {"labels": "compared as text, letter case included"}

    def judge(self, outputs: Sequence[str]) -> Judgement:
        classes = {label: number for number, label in enumerate(dict.fromkeys([*self._gold, *outputs]))}
        gold, predicted = (np.array([classes[label] for label in labels]) for labels in (self._gold, outputs))
        correct, invalid = gold == predicted, predicted == classes.get("", -1)
        tally = Tally(correct.astype(np.int64), (~invalid).astype(np.int64), np.ones_like(gold), gold, predicted)
        return Judgement({"accuracy": correct}, invalid, {"macro_f1": tally})

    def answers(self, index: int, output: str) -> list[str]:
        return [output or INVALID]
