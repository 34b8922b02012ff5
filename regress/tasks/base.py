"""What every task provides, and the reading of predictions that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from regress.errors import InputError
from regress.tasks.data import Example, Predictions, Suite
from regress.tasks.metadata import as_text
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, pair
from regress.tasks.scoring import Judgement, Scorer
from regress.tasks.tables import ID_NAMES, Row, Table

Examples = Sequence[Example[Any, Any]]

PREDICTION_NAMES = ("prediction", "predictions", "pred", "preds", "predicted", "y_pred", "model_output")
CONFIDENCE_NAMES = ("confidence", "score", "probability", "prob")


class Task(ABC):
    name: ClassVar[str]
    example_type: ClassVar[Any]
    output_type: ClassVar[Any]
    # The usual names of columns and JSON keys, the preferred one first.
    input_names: ClassVar[tuple[str, ...]]
    gold_names: ClassVar[tuple[str, ...]]
    prediction_names: ClassVar[tuple[str, ...]] = PREDICTION_NAMES
    gold_role: ClassVar[str] = "reference"

    @abstractmethod
    def read_gold(self, path: Path, options: ReadOptions) -> list[Example[Any, Any]]: ...

    @abstractmethod
    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> list[Record]:
        """The record of each example, in the suite's order."""

    @abstractmethod
    def write_predictions(self, suite: Suite, predictions: Predictions) -> str:
        """The outputs in the task's own format."""

    @abstractmethod
    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer: ...

    def words(self, example: Example[Any, Any]) -> Sequence[str]:
        words: Sequence[str] = example.input
        return words

    def labels_of(self, output: Any) -> Iterable[str]:
        return ()

    def rename_labels(self, output: Any, mapping: Mapping[str, str]) -> Any:
        return output

    def as_json(self, output: Any) -> Row:
        """The output's fields in a JSON Lines record."""
        return {"prediction": output}

    def judge(self, suite: Suite, outputs: Sequence[Any]) -> Judgement:
        return self.scorer(suite, ReadOptions()).judge(outputs)

    def read_predictions(self, path: Path, suite: Suite, options: ReadOptions) -> Predictions:
        """Read outputs for the suite, or for the whole gold file that it was frozen from."""
        try:
            records = self.read_records(path, suite.examples, options)
        except InputError as error:
            if not suite.excluded:
                raise
            try:
                records = self.read_records(path, suite.with_excluded(), options)
            except InputError:
                raise error from None
            records = [record for place, record in enumerate(records) if place not in suite.excluded]
        return Predictions.of([record.output for record in records], [record.confidence for record in records])

    def output_from(self, table: Table, row: Row, column: str) -> Any:
        return as_text(row[column])

    def input_columns(self, table: Table) -> list[str]:
        column = table.column("text", self.input_names)
        return [column] if column else []

    def records_from_table(self, table: Table, examples: Examples, options: ReadOptions) -> list[Record]:
        own_column = table.column("prediction", self.prediction_names)
        column = own_column or table.column(self.gold_role, self.gold_names)
        column = column or table.required_column("prediction", self.prediction_names)
        id_column, confidence = table.column("id", ID_NAMES), table.column("confidence", CONFIDENCE_NAMES)
        inputs = self.input_columns(table)
        records = []
        for line, row in table.rows:
            if column not in row:
                raise InputError(table.path, f"the record has no `{column}`.", "Give every record its output.", line)
            record = Record(line, self.output_from(table, row, column))
            record.id = as_text(row.get(id_column)) if id_column else ""
            record.confidence = _probability(row.get(confidence)) if confidence else None
            if inputs:
                record.words = tuple(word for name in inputs for word in as_words(row.get(name)))
            records.append(record)
        records = pair(table.path, records, examples, self.words, options.match == "text")
        if own_column is None:
            self._refuse_copy_of_gold(table, column, {column, id_column, confidence, *inputs}, records, examples)
        return records

    def repeats_gold(self, example: Example[Any, Any], output: Any) -> bool:
        return bool(output == example.gold)

    def _refuse_copy_of_gold(
        self, table: Table, column: str, used: set[str | None], records: list[Record], examples: Examples
    ) -> None:
        """Gold copied beside outputs in a column that we do not know would score as a perfect model."""
        if not all(map(self.repeats_gold, examples, (record.output for record in records))):
            return
        known = used | {"tags", "must_pass"} | {name for example in examples for name in example.meta}
        if others := [name for name in table.names if name not in known]:
            problem = f"`{column}` repeats gold in every row, so the outputs may be in `{others[0]}` instead."
            raise InputError(table.path, problem, "Say which column holds them with --column prediction=NAME.")


def as_words(value: object) -> tuple[str, ...]:
    """A list of tokens, or a text to split at its spaces."""
    return tuple(map(as_text, value) if isinstance(value, list) else as_text(value).split())


def _probability(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= 1 else None
