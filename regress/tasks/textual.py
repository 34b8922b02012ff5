"""What the tasks whose output is one string have in common."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from regress.errors import RegressError
from regress.tasks.base import Task
from regress.tasks.data import Examples, Predictions, Suite, Words
from regress.tasks.json_lines import Row, is_json_lines
from regress.tasks.lines import first_lines
from regress.tasks.metadata import as_written, field_name
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, Records, check_no_shift, pair, read_output_lines
from regress.tasks.scoring import Ints
from regress.tasks.tables import ID_NAMES, TABLE_SUFFIXES, Table, find_header, read_table

_SAMPLE = 1_000


class TextualTask(Task):
    output_type = str
    outputs_show_input = False  # if they do, their order is checked by that

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        names = [*self.prediction_names, *self.gold_names, *self.input_names, *ID_NAMES]
        if self.is_table(path, names, options):
            return self.records_from_table(read_table(path, names, options.columns), examples, options)
        records = self.records(self.read_plain(path, examples))
        records = pair(path, records, examples, self.words, options.match == "text")
        if options.match == "text" and not self.outputs_show_input:
            check_no_shift(path, records, lambda line, place: self.repeats_gold(examples[place], records[line].output))
        return records

    def output_reader(self, table: Table, column: str) -> Callable[[Row], str]:
        return lambda row: as_written(row[column])

    def is_table(self, path: Path, names: Sequence[str], options: ReadOptions) -> bool:
        if is_json_lines(path):
            return True
        if path.suffix.lower() in TABLE_SUFFIXES:  # unless it is one column, which needs no header
            return any(mark in line for line in first_lines(path, _SAMPLE) for mark in '\t,;"')
        header = find_header(path, {*names, *map(field_name, options.columns.values())})
        return header is not None and sum(name in names for name in header.names) > 1

    def read_plain(self, path: Path, examples: Examples) -> Iterable[Record[str]]:
        names = {*self.prediction_names, *self.gold_names}
        headers = {name for name in names if not self.repeats_gold(examples[0], name)}
        return read_output_lines(path, len(examples), headers)

    def write_predictions(self, suite: Suite, predictions: Predictions) -> Iterator[str]:
        return (" ".join(output.split()) + "\n" for output in predictions.outputs)

    def reference_columns(self, table: Table) -> list[str]:
        """The reference column, with any that are numbered after it: `reference_2`, `ref1`."""
        stems = {name: name.rstrip("_.0123456789") for name in table.names if name[-1:].isdigit()}
        first = table.column("reference", self.gold_names)
        stem = first or next((stem for stem in self.gold_names if stem in stems.values()), None)
        numbered = [name for name in stems if stems[name] == stem and "reference" not in table.chosen]
        return numbered if numbered and not first else [table.required_column("reference", self.gold_names), *numbered]

    def references(self, table: Table, line: int, row: Row, columns: Sequence[str]) -> tuple[str, ...]:
        texts = [text for name in columns for text in _texts_in(row.get(name), name.endswith("s")) if text]
        return tuple(table.filled(line, {columns[0]: texts}, columns[0]))


def _texts_in(cell: object, is_plural: bool) -> list[str]:
    """The references in a cell: a text, a list, SQuAD's answers or, in a column like `answers`, a list written out."""
    if is_plural and isinstance(cell, str) and cell.startswith(("['", '["')):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            texts = [text for text in ast.literal_eval(cell) if isinstance(text, str)]
            "".join(texts).encode()  # half a surrogate pair is not text
            cell = texts
    if isinstance(cell, dict) and "answer_start" in cell:
        cell = cell.get("text")
    return [text for item in cell for text in _texts_in(item, False)] if isinstance(cell, list) else [as_written(cell)]


class RawTextTask(TextualTask):
    """Its inputs and outputs are not cut into words, so their spacing counts."""

    def words(self, item: str | tuple[str, ...]) -> Words:
        return tuple((item if isinstance(item, str) else " ".join(item)).split())

    def lengths(self, examples: Examples) -> Ints:
        return np.fromiter(map(len, map(self.words, examples.column("input"))), np.int64)

    def write_predictions(self, suite: Suite, predictions: Predictions) -> Iterator[str]:
        for name, output in zip(suite.examples.column("id"), predictions.outputs, strict=True):
            if "\n" in output.strip() or "\r" in output.strip():
                raise RegressError(f"The output for {name} has several lines. Write to a .jsonl file instead.")
            yield f"{output.strip()}\n"
