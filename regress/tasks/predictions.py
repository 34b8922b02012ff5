"""Write a model's outputs to a file that `regress compare` reads back."""

import csv
import io
import re
from pathlib import Path

import msgspec

from regress.errors import InputError
from regress.files import write_text
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Suite
from regress.tasks.tables import JSON_SUFFIXES, TABLE_SUFFIXES

_FORMULA = re.compile(r"\s*(?![-+]?[0-9.]+$)[=+\-@]")


def write_predictions(path: Path, suite: Suite, predictions: Predictions) -> None:
    """JSON Lines or a table where the suffix asks for one, else the task's own format."""
    task, suffix = TASKS[suite.task], path.suffix.lower()
    if suffix in JSON_SUFFIXES:
        text = _json_lines(suite, predictions)
    elif suffix in TABLE_SUFFIXES and task.output_type is str:
        text = _table(path, suite, predictions)
    else:
        text = task.write_predictions(suite, predictions)
    write_text(path, text)


def _json_lines(suite: Suite, predictions: Predictions) -> str:
    rows = [
        {"id": example.id, **TASKS[suite.task].as_json(output)}
        for example, output in zip(suite.examples, predictions.outputs, strict=True)
    ]
    for row, confidence in zip(rows, predictions.confidences or (), strict=False):
        row["confidence"] = confidence
    return msgspec.json.Encoder().encode_lines(rows).decode()


def _table(path: Path, suite: Suite, predictions: Predictions) -> str:
    rows = [("id", "prediction"), *zip((example.id for example in suite.examples), predictions.outputs, strict=True)]
    is_tsv = path.suffix.lower() == ".tsv"
    for row in rows:
        # Escaping such a cell would change the output that is read back.
        if any(_FORMULA.match(cell) or (is_tsv and re.search("[\t\r\n]", cell)) for cell in row):
            problem = f"the row for {row[0]} would break the table, or run as a formula in a spreadsheet."
            raise InputError(path, problem, "Write to a .jsonl file instead.")
    if is_tsv:
        return "".join("\t".join(row) + "\n" for row in rows)
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
