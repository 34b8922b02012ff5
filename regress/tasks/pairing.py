"""Pair the records of a prediction file with the suite's examples, or say where they part."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import Examples, Words
from regress.tasks.identity import has_own_id
from regress.tasks.lines import read_lines
from regress.tasks.metadata import field_name
from regress.tasks.packed import Columns
from regress.tasks.scoring import Ints

Output = TypeVar("Output")

PREDICT_AGAIN = "These predictions were probably made on another version of the suite. Run `regress predict` again."
_TITLE_LINES = 5
_SHIFT_DEVIATIONS = 1.7
_ABSENT = -1


class Record(Struct, Generic[Output], gc=False):
    line: int
    output: Output
    id: str = ""
    words: Words | None = None  # the input, where the file repeats it
    confidence: float | None = None


Records = Columns[Record[Any]]


def read_output_lines(path: Path, expected: int, headers: Collection[str] = ()) -> list[Record[str]]:
    """One output a line, below a header if one of `headers` stands near the top.

    An empty line is an output. It is spacing only where the count shows that, and it is regular: at the ends of the
    file, or after every line.
    """
    records = [Record(number, line.strip()) for number, line in enumerate(read_lines(path), 1)]
    top = [field_name(record.output) in headers for record in records[:_TITLE_LINES]]
    if True in top and (top.index(True) == 0 or len(records) - top.index(True) > expected):
        records = records[top.index(True) + 1 :]
    filled = [place for place, record in enumerate(records) if record.output]
    if len(records) > expected and filled:
        inner = records[filled[0] : filled[-1] + 1]
        if filled[-1] + 1 == expected:
            return records[:expected]
        if len(inner) == len(filled) == expected:
            return inner
        if len(filled) == expected and {later - earlier for earlier, later in pairwise(filled)} == {2}:
            return inner[::2]
    return records


def check_no_shift(path: Path, records: Records, fits: Callable[[int, int], bool]) -> None:
    """A lost line and a blank line at the end leave the count as it should be. Then the last outputs fit the next gold.

    `fits(record, example)` tells whether that record's output is right for that example.
    """
    gain = changes = 0
    for place in reversed(range(0 if records[-1].output else len(records) - 1)):
        step = fits(place, place + 1) - fits(place, place)
        gain, changes = gain + step, changes + abs(step)
        if gain > _SHIFT_DEVIATIONS * math.sqrt(changes):
            problem = "the last line is empty, and the outputs from here on fit the example after their own."
            raise InputError(
                path, problem, "A line was lost above. --match position skips this check.", records[place].line
            )


def pair(
    path: Path, records: Records, examples: Examples, words_of: Callable[[Any], Words], check_text: bool
) -> Records:
    """The record of each example: by id where the records have ids, else by position."""
    if any(records.column("id")):
        records = _by_id(path, records, examples)
    counts = f"there are {len(records):,} outputs for the suite's {len(examples):,} examples."
    if check_text and any(words is not None for words in records.column("words")):
        remedy = PREDICT_AGAIN if len(records) == len(examples) else f"A record is lost or added: {counts}"
        for place, (words, item) in enumerate(zip(records.column("words"), examples.column("input"), strict=False)):
            if words is not None and words != words_of(item):
                check_same_words(path, records[place].line, words, words_of(item), examples[place].id, remedy)
    if len(records) != len(examples):
        line = records[min(len(records) - 1, len(examples))].line if records else None
        raise InputError(path, counts, "A record was lost or added, so the rest cannot be paired with gold.", line)
    return records


def check_lengths(path: Path, records: Records, examples: Examples, sizes: Ints, wanted: Ints) -> None:
    """Refuse an output that covers only part of its sentence. An empty one is the model's failure, not the file's."""
    for place in np.flatnonzero((sizes > 0) & (sizes != wanted)).tolist():
        problem = f"the output covers {sizes[place]} words, but example {examples[place].id} has {wanted[place]}."
        raise InputError(path, problem, "Words were lost or added, perhaps by a length limit.", records[place].line)


def check_same_words(
    path: Path, line: int, given: Sequence[str], wanted: Sequence[str], example_id: str, remedy: str = PREDICT_AGAIN
) -> None:
    """Refuse at the first word that differs. Spacing is no difference."""
    for here, there in zip_longest(" ".join(given).split(), " ".join(wanted).split()):
        if here != there:
            here, there = (quote(word) if word else "the end" for word in (here, there))
            problem = f"the text differs from the suite's ({here} here, {there} in example {example_id})."
            raise InputError(
                path, problem, f"{remedy}\nIf the words were changed on purpose, use --match position.", line
            )


def _by_id(path: Path, records: Records, examples: Examples) -> Records:
    wanted: Sequence[str] = examples.column("id")
    if records.column("id") == wanted:
        return records
    place_of: dict[str, int] = {}
    for place, name in enumerate(records.column("id")):
        if not name:
            problem = "this record has no id, but others do."
            raise InputError(path, problem, "Give every record its id.", records[place].line)
        if place_of.setdefault(name, place) != place:
            problem = f"the id {quote(name)} is repeated (first on line {records[place_of[name]].line})."
            raise InputError(path, problem, "Keep one output for each example.", records[place].line)
    if not has_own_id(examples[0]) and place_of.keys().isdisjoint(wanted):
        # Gold has no ids to match, so these are either row numbers or something only the texts can confirm.
        first = 0 if "0" in place_of else 1
        rows = [str(number) for number in range(first, first + len(examples))]
        if len(place_of) == len(rows) and all(map(place_of.__contains__, rows)):
            wanted = rows
        elif None not in records.column("words"):
            return records
    order = [place_of.pop(name, _ABSENT) for name in wanted]
    if place_of:
        record = records[min(place_of.values())]
        problem = f"the suite has no example {quote(record.id)}; its first is {quote(wanted[0])}."
        raise InputError(path, problem, PREDICT_AGAIN, record.line)
    if _ABSENT in order:
        missing = examples[order.index(_ABSENT)]
        problem = (
            f"there are {len(records):,} outputs for the suite's {len(examples):,} examples, "
            f"and none for {quote(missing.id)} (line {missing.line} of the suite)."
        )
        raise InputError(path, problem, "Predict on the whole suite.")
    return records.take(order)


def check_order(
    path: Path, records: Sequence[Record[Any]], texts: Iterable[str], owners: Iterable[Sequence[str]], least: int = 2
) -> None:
    """Refuse outputs that are shifted or shuffled, which their count cannot show.

    `texts` are the outputs' words, and `owners` the texts that each example is known by. One output that
    belongs to another example may be chance; that example's output belonging to a third is not.
    """
    strays: dict[int, str] = {}
    owner_of: dict[str, int] = {}
    for index, (text, known_by) in enumerate(zip(texts, owners, strict=True)):
        if text not in known_by:
            strays[index] = text
            owner_of |= dict.fromkeys(known_by, index)
    belongs_to = {index: owner_of[text] for index, text in strays.items() if text in owner_of}
    for index, owner in belongs_to.items():
        if owner in belongs_to and len(belongs_to) >= least:
            problem = f"this is the output for example number {owner + 1}, in the place of number {index + 1}."
            remedy = (
                "Write the outputs in the suite's order, or as JSON Lines with ids. --match position skips this check."
            )
            raise InputError(path, problem, remedy, records[index].line)
