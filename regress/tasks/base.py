"""What every task provides, and the reading of predictions that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from regress.errors import InputError
from regress.tasks.data import Example, Predictions, Suite
from regress.tasks.metadata import as_text
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record
from regress.tasks.prediction_tables import read_table_records
from regress.tasks.scoring import Judgement, Scorer
from regress.tasks.tables import Row, Table

Examples = Sequence[Example[Any, Any]]

PREDICTION_NAMES = ("prediction", "predictions", "pred", "preds", "predict", "predicted", "y_pred", "model_output")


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
        return read_table_records(self, table, examples, options.match == "text")

    def repeats_gold(self, example: Example[Any, Any], output: Any) -> bool:
        return bool(output == example.gold)
