"""Outputs from a table: which column holds them, and which says whose they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from regress.errors import InputError, suggest
from regress.tasks.data import Example, Examples, Metadata
from regress.tasks.metadata import add_field, as_text, as_words, values_of
from regress.tasks.packed import Packed
from regress.tasks.pairing import Record, Records, pair
from regress.tasks.tables import ID_NAMES, Table

if TYPE_CHECKING:
    from regress.tasks.base import Task

CONFIDENCE_NAMES = ("confidence", "score", "probability", "prob")
_NEARLY_ALL = 0.8  # gold may have been corrected since it was copied
_UNNAMED_FIRST_COLUMN = ("column_1", "unnamed:_0")  # pandas' index


def read_table_records(task: "Task", table: Table, examples: Examples, by_text: bool) -> Records:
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

    first_row = next(table.rows(), (0, {}))[1]
    possible_ids: dict[str, Packed[str]] = {name: Packed(str) for name in spare if name in first_row and not id_column}
    output_of = cache(partial(task.output_reader, table))

    def read() -> Iterator[Record[Any]]:
        for line, row in table.rows():
            if column not in row:
                raise InputError(table.path, f"the record has no `{column}`.", "Give every record its output.", line)
            for name, cells in possible_ids.items():
                cells.append(as_text(row.get(name)))
            record_id = as_text(row.get(id_column)) if id_column else ""
            words = sum([as_words(row.get(name)) for name in inputs], ()) if inputs else None
            probability = _probability(row.get(confidence)) if confidence else None
            yield Record(line, output_of(column)(row), record_id, words, probability)

    records = task.records(read())
    for name, cells in possible_ids.items():
        if ids := _as_ids(table, name, cells, examples, bool(inputs)):
            records = records.with_column("id", ids)
            break
    records = pair(table.path, records, examples, task.words, by_text)
    if spare and column in task.gold_names and column != table.chosen_name("prediction"):
        _refuse_copy_of_gold(task, table, column, spare, records, examples)
    return records


def _as_ids(table: Table, name: str, cells: Sequence[str], examples: Examples, has_texts: bool) -> list[str] | None:
    """Each row's example, where a column such as `qid` holds gold's ids, or a field that is unique in gold."""
    ids, distinct = examples.column("id"), len(set(cells))
    is_field = name in examples[0].meta
    looks_like_id = name.endswith(("id", "idx", "index")) or name in _UNNAMED_FIRST_COLUMN
    possible_keys: list[Iterable[object]] = [(meta.get(name) for meta in examples.column("meta"))] if is_field else []
    # Ids that repeat must be seen, to be refused. But a few numbers, as in `label_id`, are among gold's ids by chance.
    is_by_chance = 2 * distinct <= len(cells) and all(map(str.isdecimal, cells))
    if distinct == len(cells) or (looks_like_id and not is_field and not is_by_chance):
        possible_keys.append(ids)
    for keys in possible_keys:
        place_of = {key: place for place, key in enumerate(keys)}
        if len(place_of) == len(examples) and all(map(place_of.__contains__, cells)):
            return [ids[place_of[cell]] for cell in cells]
    if looks_like_id and not has_texts and distinct == len(cells):
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
        if len(numbers) == len(cells) and numbers != sorted(numbers):
            problem = f"`{name}` numbers the rows, and they are not in its order."
            raise InputError(table.path, problem, f"If it gives their place in gold, pass --column id={name}.")
    return None


def _refuse_copy_of_gold(
    task: "Task", table: Table, column: str, spare: list[str], records: Records, examples: Examples
) -> None:
    """Gold copied beside outputs in a column that we do not know would score as a perfect model."""
    copied = sum(map(task.repeats_gold, examples, records.column("output")))
    if copied < _NEARLY_ALL * len(examples):
        return
    place_at = {line: place for place, line in enumerate(records.column("line"))}
    any_text_will_do = copied == len(examples) and task.output_type is str
    output_of, names = cache(partial(task.output_reader, table)), set(spare)
    for line, row in table.rows():
        example = examples[place_at[line]]
        for name in row:
            is_own = name in names and not _is_golds_field(example, name, row[name])
            if is_own and (any_text_will_do or task.repeats_gold(example, output_of(name)(row))):
                count = f"{copied:,} of {len(examples):,}"
                problem = f"`{column}` repeats gold in {count} rows, so the outputs may be in `{name}`."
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
