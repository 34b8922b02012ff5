"""Outputs from a table: which column holds them, and which says whose they are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from regress.errors import InputError, suggest
from regress.tasks.data import Example, Metadata
from regress.tasks.metadata import add_field, as_text, as_words, values_of
from regress.tasks.pairing import Record, pair
from regress.tasks.tables import ID_NAMES, Table

if TYPE_CHECKING:
    from regress.tasks.base import Task

CONFIDENCE_NAMES = ("confidence", "score", "probability", "prob")
_NEARLY_ALL = 0.8  # gold may have been corrected since it was copied
_UNNAMED_FIRST_COLUMN = ("column_1", "unnamed:_0")  # pandas' index


def read_table_records(
    task: "Task", table: Table, examples: Sequence[Example[Any, Any]], by_text: bool
) -> list[Record]:
    column = table.column("prediction", task.prediction_names) or table.column(task.gold_role, task.gold_names)
    column = column or table.required_column("prediction", task.prediction_names)
    id_column, confidence = table.column("id", ID_NAMES), table.column("confidence", CONFIDENCE_NAMES)
    inputs = task.input_columns(table)
    spare = [name for name in table.names if name not in {column, id_column, confidence, *inputs}]
    for role, found in (("prediction", column), ("id", id_column)):
        # The choice may be meant for the other side's file, but only where nothing here could have been meant.
        if role in table.chosen and found != table.chosen_name(role) and spare:
            raise InputError(
                table.path, f"there is no column `{table.chosen[role]}`.", suggest(table.chosen[role], spare)
            )

    ids = _cells(table, id_column) if id_column else _ids_under_another_name(table, spare, examples, bool(inputs))
    records = []
    for (line, row), record_id in zip(table.rows, ids, strict=True):
        if column not in row:
            raise InputError(table.path, f"the record has no `{column}`.", "Give every record its output.", line)
        words = tuple(word for name in inputs for word in as_words(row.get(name))) if inputs else None
        probability = _probability(row.get(confidence)) if confidence else None
        records.append(Record(line, task.output_from(table, row, column), record_id, words, probability))
    records = pair(table.path, records, examples, task.words, by_text)
    if column in task.gold_names and column != table.chosen_name("prediction"):
        _refuse_copy_of_gold(task, table, column, spare, records, examples)
    return records


def _cells(table: Table, name: str) -> list[str]:
    return [as_text(row.get(name)) for _, row in table.rows]


def _ids_under_another_name(
    table: Table, spare: list[str], examples: Sequence[Example[Any, Any]], has_texts: bool
) -> list[str]:
    """Each row's example, where a column such as `qid` holds gold's ids, or a field that is unique in gold."""
    in_first_row = table.rows[0][1] if table.rows else {}
    for name in filter(in_first_row.__contains__, spare):
        cells = _cells(table, name)
        for keys in ([example.meta.get(name) for example in examples], [example.id for example in examples]):
            id_of = dict(zip(keys, (example.id for example in examples), strict=True))
            if len(id_of) == len(examples) and len(set(cells)) == len(cells) and id_of.keys() >= set(cells):
                return [id_of[cell] for cell in cells]
        looks_like_id = name.endswith(("id", "idx", "index")) or name in _UNNAMED_FIRST_COLUMN
        if looks_like_id and not has_texts and len(set(cells)) == len(cells):
            numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
            if len(numbers) == len(cells) and numbers != sorted(numbers):
                problem = f"`{name}` numbers the rows, and they are not in its order."
                raise InputError(table.path, problem, f"If it gives their place in gold, pass --column id={name}.")
    return [""] * len(table.rows)


def _refuse_copy_of_gold(
    task: "Task",
    table: Table,
    column: str,
    spare: list[str],
    records: list[Record],
    examples: Sequence[Example[Any, Any]],
) -> None:
    """Gold copied beside outputs in a column that we do not know would score as a perfect model."""
    copied = sum(map(task.repeats_gold, examples, (record.output for record in records)))
    if copied < _NEARLY_ALL * len(examples):
        return
    row_at = dict(table.rows)
    rows = [(example, row_at[record.line]) for example, record in zip(examples, records, strict=True)]
    for name in spare:
        own = [(example, row) for example, row in rows if name in row and not _is_golds_field(example, name, row[name])]
        holds_answers = any(task.repeats_gold(example, task.output_from(table, row, name)) for example, row in own)
        if holds_answers or (own and copied == len(examples) and task.output_type is str):
            problem = (
                f"`{column}` repeats gold in {copied:,} of {len(examples):,} rows, so the outputs may be in `{name}`."
            )
            raise InputError(table.path, problem, "Say which column holds them with --column prediction=NAME.")


def _is_golds_field(example: Example[Any, Any], name: str, value: object) -> bool:
    here: Metadata = {}
    add_field(here, name, value)
    return as_text(value) == example.id or all(
        set(values_of(here, key)) <= set(values_of(example.meta, key)) for key in here
    )


def _probability(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= 1 else None
