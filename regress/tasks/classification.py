"""One label for a text, or for a pair of texts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.tasks.base import PREDICTION_NAMES
from regress.tasks.data import Example, Examples, Suite
from regress.tasks.json_lines import Row, is_json_lines
from regress.tasks.metadata import as_text, field_name
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, read_output_lines
from regress.tasks.scoring import INVALID, Codes, Judgement, Labels, Scorer, Tally, Units, macro_f1
from regress.tasks.tables import Table, read_table
from regress.tasks.textual import RawTextTask

_PAIRS = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text", "text_pair"),
    ("text_a", "text_b"),
    ("text1", "text2"),
)


class Classification(RawTextTask):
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

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        table = read_table(path, [*self.gold_names, *self.input_names], options.columns)
        label_column = table.required_column("label", self.gold_names)
        inputs = self.input_columns(table) or [table.required_column("text", self.input_names)]
        labels: Counter[str] = Counter()
        is_irregular = False
        for line, row, example_id, meta in table.gold_rows([label_column, *inputs]):
            label = table.filled(line, row, label_column)
            if isinstance(label, list | dict):
                raise InputError(path, "the label is a list or an object.", "Give each example one label.", line)
            texts = tuple(table.text(line, row, name) for name in inputs)
            label = as_text(label)
            labels[label] += 1
            is_irregular = is_irregular or len(row) < len(table.names) or "\n" in str(row[inputs[0]])
            yield Example(example_id, texts if texts[1:] else texts[0], label, meta, line)
        if is_irregular and path.suffix.lower() == ".csv" and not is_json_lines(path):
            _refuse_broken_quoting(table, label_column, inputs[0], labels)

    def read_plain(self, path: Path, examples: Examples) -> list[Record[str]]:
        headers = {*self.prediction_names, *self.gold_names} - set(map(field_name, set(examples.column("gold"))))
        records = read_output_lines(path, len(examples), headers)
        # A classifier always answers, so a blank last line only makes up the count after a lost one.
        return records[:-1] if records and not records[-1].output else records

    def output_reader(self, table: Table, column: str) -> Callable[[Row], str]:
        return lambda row: as_text(row[column])

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return ClassificationScorer(suite)

    def labels_of(self, output: str) -> Iterable[str]:
        return (output,)

    def rename_labels(self, output: str, mapping: Mapping[str, str]) -> str:
        return mapping.get(output, output)


def _refuse_broken_quoting(table: Table, label_column: str, text_column: str, labels: Counter[str]) -> None:
    """A CSV file typed without quotes can still be valid, and mean something else."""
    names = table.names
    label_place = names.index(label_column)
    label_is_later, after_label = label_place > names.index(text_column), names[label_place + 1 :][:1]
    has_short_rows = any(len(row) < len(names) for _, row in table.rows())
    remedy = 'Put a text that holds a comma or a quote mark in quotes, with that mark doubled (""), or use JSON Lines.'
    for line, row in table.rows():
        # Two stray quote marks turn the rows between them into one cell.
        lines = [re.split("[,;]", text) for text in row[text_column].split("\n")]
        swallowed, place = (lines[:-1], label_place - len(names)) if label_is_later else (lines[1:], label_place)
        if swallowed and all(len(cells) > abs(place) and cells[place] in labels for cells in swallowed):
            problem = f"a quote mark here opens a cell that takes in the next {len(swallowed)} rows."
            raise InputError(table.path, problem, remedy, line)
        # A comma in the text pushes the label into a column that other rows leave off.
        if (
            has_short_rows
            and labels[as_text(row[label_column])] == 1
            and any(row.get(name, "").strip() in labels for name in after_label)
        ):
            raise InputError(table.path, f"the label seems to be in `{after_label[0]}`.", remedy, line)


class ClassificationScorer(Scorer):
    labelled_metric = "accuracy"

    def __init__(self, suite: Suite) -> None:
        gold = Labels.of(suite.examples.column("gold"))
        assert gold is not None
        self._names, self._gold = gold.names, gold.codes.astype(np.int64)
        self.units = {"accuracy": Units.whole("examples", len(self._gold), gold)}
        self.scores = {"macro_f1": macro_f1}
        self.conventions = {"labels": "compared as text, letter case included"}

    def judge(self, outputs: Sequence[str]) -> Judgement:
        classes = Codes(self._names)
        gold, predicted = self._gold, classes.of(outputs)
        correct, invalid = gold == predicted, predicted == classes.get("", -1)
        tally = Tally(correct.astype(np.int64), (~invalid).astype(np.int64), np.ones_like(gold), gold, predicted)
        return Judgement({"accuracy": correct}, invalid, {"macro_f1": tally})

    def answers(self, index: int, output: str) -> list[str]:
        return [output or INVALID]
