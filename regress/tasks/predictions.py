"""Write a model's outputs to a file that `regress compare` reads back."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from regress.errors import InputError
from regress.files import atomic_writer
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Suite
from regress.tasks.json_lines import JSON_SUFFIXES
from regress.tasks.tables import TABLE_SUFFIXES

_FORMULA = re.compile(r"\s*(?![-+]?[0-9.]+$)[=+\-@]")


def write_predictions(path: Path, suite: Suite, predictions: Predictions) -> None:
    """JSON Lines or a table where the suffix asks for one, else the task's own format."""
    task, suffix = TASKS[suite.task], path.suffix.lower()
    if suffix in JSON_SUFFIXES:
        lines = _json_lines(suite, predictions)
    elif suffix in TABLE_SUFFIXES and task.output_type is str:
        lines = _table(path, suite, predictions)
    else:
        lines = task.write_predictions(suite, predictions)
    with atomic_writer(path) as file:
        file.writelines(map(str.encode, lines))


def _json_lines(suite: Suite, predictions: Predictions) -> Iterator[str]:
    as_json, encode = TASKS[suite.task].as_json, msgspec.json.Encoder().encode
    confidences = iter(predictions.confidences or ())
    for name, output in zip(suite.examples.column("id"), predictions.outputs, strict=True):
        row = {"id": name, **as_json(output)}
        if predictions.confidences:
            row["confidence"] = next(confidences)
        yield f"{encode(row).decode()}\n"


def _table(path: Path, suite: Suite, predictions: Predictions) -> Iterator[str]:
    is_tsv = path.suffix.lower() == ".tsv"
    for row in chain([("id", "prediction")], zip(suite.examples.column("id"), predictions.outputs, strict=True)):
        # Escaping such a cell would change the output that is read back.
        if any(_FORMULA.match(cell) or (is_tsv and re.search("[\t\r\n]", cell)) for cell in row):
            problem = f"the row for {row[0]} would break the table, or run as a formula in a spreadsheet."
            raise InputError(path, problem, "Write to a .jsonl file instead.")
        yield "\t".join(row) + "\n" if is_tsv else _csv_line(row)


def _csv_line(row: tuple[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(row)
    return text.getvalue()
