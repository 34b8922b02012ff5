"""Pair the records of a prediction file with the suite's examples, or say where they part."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import Example
from regress.tasks.identity import has_own_id
from regress.tasks.lines import read_lines
from regress.tasks.metadata import field_name

PREDICT_AGAIN = "These predictions were probably made on another version of the suite. Run `regress predict` again."
_TITLE_LINES = 5
_SHIFT_DEVIATIONS = 1.7


class Record(Struct, gc=False):
    line: int
    output: Any
    id: str = ""
    words: Sequence[str] | None = None  # the input, where the file repeats it
    confidence: float | None = None


def read_output_lines(path: Path, expected: int, headers: Collection[str] = ()) -> list[Record]:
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


def check_no_shift(path: Path, records: Sequence[Record], fits: Callable[[int, int], bool]) -> None:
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
    path: Path,
    records: list[Record],
    examples: Sequence[Example[Any, Any]],
    words_of: Callable[[Example[Any, Any]], Sequence[str]],
    check_text: bool,
) -> list[Record]:
    """The record of each example: by id where the records have ids, else by position."""
    if any(record.id for record in records):
        records = _by_id(path, records, examples)
    counts = f"there are {len(records):,} outputs for the suite's {len(examples):,} examples."
    if check_text:
        for record, example in zip(records, examples, strict=False):
            if record.words is not None and record.words != words_of(example):
                remedy = PREDICT_AGAIN if len(records) == len(examples) else f"A record is lost or added: {counts}"
                check_same_words(path, record.line, record.words, words_of(example), example.id, remedy)
    if len(records) != len(examples):
        line = records[min(len(records) - 1, len(examples))].line if records else None
        raise InputError(path, counts, "A record was lost or added, so the rest cannot be paired with gold.", line)
    return records


def check_lengths(
    path: Path,
    records: Sequence[Record],
    sizes: Sequence[int],
    examples: Sequence[Example[Any, Any]],
    words_of: Callable[[Example[Any, Any]], Sequence[str]],
) -> None:
    """Refuse an output that covers only part of its sentence. An empty one is the model's failure, not the file's."""
    for record, size, example in zip(records, sizes, examples, strict=True):
        if size and size != len(words_of(example)):
            problem = f"the output covers {size} words, but example {example.id} has {len(words_of(example))}."
            raise InputError(path, problem, "Words were lost or added, perhaps by a length limit.", record.line)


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


def _by_id(path: Path, records: list[Record], examples: Sequence[Example[Any, Any]]) -> list[Record]:
    by_id: dict[str, Record] = {}
    for record in records:
        if not record.id:
            raise InputError(path, "this record has no id, but others do.", "Give every record its id.", record.line)
        if by_id.setdefault(record.id, record) is not record:
            problem = f"the id {quote(record.id)} is repeated (first on line {by_id[record.id].line})."
            raise InputError(path, problem, "Keep one output for each example.", record.line)
    wanted = [example.id for example in examples]
    if not has_own_id(examples[0]) and by_id.keys().isdisjoint(wanted):
        # Gold has no ids to match, so these are either row numbers or something only the texts can confirm.
        rows = [str(number) for number in range(0 if "0" in by_id else 1, len(examples) + 1)][: len(examples)]
        if by_id.keys() == set(rows):
            wanted = rows
        elif all(record.words is not None for record in records):
            return records
    if unknown := by_id.keys() - set(wanted):
        record = next(record for record in records if record.id in unknown)
        problem = f"the suite has no example {quote(record.id)}; its first is {quote(wanted[0])}."
        raise InputError(path, problem, PREDICT_AGAIN, record.line)
    if missing := [example for example, key in zip(examples, wanted, strict=True) if key not in by_id]:
        problem = (
            f"there are {len(records):,} outputs for the suite's {len(examples):,} examples, "
            f"and none for {quote(missing[0].id)} (line {missing[0].line} of the suite)."
        )
        raise InputError(path, problem, "Predict on the whole suite.")
    return [by_id[key] for key in wanted]


def check_order(
    path: Path, records: Sequence[Record], texts: Sequence[str], owners: Sequence[Sequence[str]], least: int = 2
) -> None:
    """Refuse outputs that are shifted or shuffled, which their count cannot show.

    `texts` are the outputs' words, and `owners` the texts that each example is known by. One output that
    belongs to another example may be chance; that example's output belonging to a third is not.
    """
    strays = [index for index, text in enumerate(texts) if text not in owners[index]]
    if len(strays) < 2:
        return
    owner_of = {text: index for index in strays for text in owners[index]}
    belongs_to = {index: owner_of[texts[index]] for index in strays if texts[index] in owner_of}
    for index, owner in belongs_to.items():
        if owner in belongs_to and len(belongs_to) >= least:
            problem = f"this is the output for example number {owner + 1}, in the place of number {index + 1}."
            remedy = (
                "Write the outputs in the suite's order, or as JSON Lines with ids. --match position skips this check."
            )
            raise InputError(path, problem, remedy, records[index].line)
