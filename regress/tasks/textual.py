"""What the tasks whose output is one string have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress.errors import RegressError
from regress.tasks.base import Examples, Task
from regress.tasks.data import Example, Predictions, Suite
from regress.tasks.lines import first_lines
from regress.tasks.metadata import as_text, field_name
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, pair, read_output_lines
from regress.tasks.tables import TABLE_SUFFIXES, Row, Table, find_header, is_json_lines, read_table

_SAMPLE = 1_000


class TextualTask(Task):
    output_type = str

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> list[Record]:
        names = [*self.prediction_names, *self.gold_names, *self.input_names, "id"]
        if self.is_table(path, names, options):
            return self.records_from_table(read_table(path, names, options.columns), examples, options)
        return pair(path, self.read_plain(path, examples), examples, self.words, options.match == "text")

    def is_table(self, path: Path, names: Sequence[str], options: ReadOptions) -> bool:
        if is_json_lines(path):
            return True
        if path.suffix.lower() in TABLE_SUFFIXES:  # unless it is one column, which needs no header
            return any(mark in line for line in first_lines(path, _SAMPLE) for mark in '\t,;"')
        header = find_header(path, {*names, *map(field_name, options.columns.values())})
        return header is not None and sum(name in names for name in header.names) > 1

    def read_plain(self, path: Path, examples: Examples) -> list[Record]:
        return read_output_lines(path, len(examples))

    def write_predictions(self, suite: Suite, predictions: Predictions) -> str:
        for example, output in zip(suite.examples, predictions.outputs, strict=True):
            if "\n" in output.strip() or "\r" in output.strip():
                raise RegressError(f"The output for {example.id} has several lines. Write to a .jsonl file instead.")
        return "".join(f"{output.strip()}\n" for output in predictions.outputs)

    def reference_columns(self, table: Table) -> list[str]:
        """The reference column, with any that are numbered after it: `reference_2`, `ref1`."""
        numbered = [
            name for name in table.names if name[-1:].isdigit() and name.rstrip("_0123456789") in self.gold_names
        ]
        first = table.column("reference", self.gold_names)
        if "reference" not in table.chosen and numbered:
            return [first, *numbered] if first else numbered
        return [table.required_column("reference", self.gold_names)]

    def references(self, table: Table, line: int, row: Row, columns: Sequence[str]) -> tuple[str, ...]:
        cells: list[Any] = [table.filled(line, row, columns[0]), *(row.get(name) for name in columns[1:])]
        cells = [cell["text"] if isinstance(cell, dict) and "answer_start" in cell else cell for cell in cells]  # SQuAD
        texts = [as_text(text) for cell in cells for text in (cell if isinstance(cell, list) else [cell])]
        return tuple(table.filled(line, {columns[0]: [text for text in texts if text]}, columns[0]))


def words_of_texts(example: Example[Any, Any]) -> tuple[str, ...]:
    texts = (example.input,) if isinstance(example.input, str) else example.input
    return tuple(word for text in texts for word in text.split())
