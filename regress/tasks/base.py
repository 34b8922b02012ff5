"""What every task provides, and the reading of predictions that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from regress.errors import InputError
from regress.tasks.data import Example, Examples, Predictions, Suite, Words
from regress.tasks.identity import hashed_suite
from regress.tasks.json_lines import Row
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Columns, batched
from regress.tasks.pairing import Record, Records
from regress.tasks.prediction_tables import read_table_records
from regress.tasks.scoring import Ints, Judgement, Scorer
from regress.tasks.tables import Table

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
    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]: ...

    @abstractmethod
    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        """The record of each example, in the suite's order."""

    @abstractmethod
    def output_reader(self, table: Table, column: str) -> Callable[[Row], Any]:
        """A function from a row to the output that it has in this column."""

    @abstractmethod
    def write_predictions(self, suite: Suite, predictions: Predictions) -> Iterator[str]:
        """Each output in the task's own format."""

    @abstractmethod
    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer: ...

    def suite(self, examples: Iterable[Example[Any, Any]], path: Path, left_out: Collection[str] = ()) -> Suite:
        """`left_out` are the ids of the examples to exclude."""
        return hashed_suite(self.name, self.example_type, examples, path, left_out)

    def records(self, records: Iterable[Record[Any]]) -> Records:
        return Columns(Record[self.output_type], records)  # type: ignore[name-defined]

    def words(self, item: Any) -> Words:
        """Of a model's input."""
        words: Words = item
        return words

    def lengths(self, examples: Examples) -> Ints:
        """Of the inputs, in words."""
        return examples.column("input").sizes()

    def labels_of(self, output: Any) -> Iterable[str]:
        return ()

    def labels_in(self, outputs: Iterable[Any]) -> set[str]:
        return {label for batch in batched(outputs) for output in set(batch) for label in self.labels_of(output)}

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
            records = records.take([place for place in range(len(records)) if place not in suite.excluded_places])
        return Predictions.of(records.column("output"), records.column("confidence"))

    def input_columns(self, table: Table) -> list[str]:
        column = table.column("text", self.input_names)
        return [column] if column else []

    def records_from_table(self, table: Table, examples: Examples, options: ReadOptions) -> Records:
        return read_table_records(self, table, examples, options.match == "text")

    def repeats_gold(self, example: Example[Any, Any], output: Any) -> bool:
        return bool(output == example.gold)
