"""CoNLL column files: a token a line, and a blank line between sentences."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from regress.errors import InputError
from regress.tasks.data import Words
from regress.tasks.lines import read_blocks
from regress.tasks.metadata import field_name

# `#` is also a token, so only these forms are comments, unless the file numbers its tokens.
_COMMENT = re.compile(r"# +[\w. -]+=.*[^=].*|# +[\w. -]+ = ?|# (newdoc|newpar)|# id .*")
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+\t")
_HEADER_NAMES = {"token", "tokens", "word", "words", "form"}, {"tag", "tags", "label", "labels", "ner", "ner_tags"}
_SAMPLE = 50
# Universal NER and CoNLL-U number their tokens, and do not have the tag last.
_TAG_COLUMN_BY_WIDTH = {5: 2, 10: 3}


class Columns(Struct, gc=False):
    """One sentence."""

    line: int
    comments: list[str]
    words: Words | None  # None in a file of tags alone
    tags: Words
    others: list[Words]  # the remaining columns


def read_columns(path: Path, chosen: Mapping[str, str], tag_role: str) -> Iterator[Columns]:
    blocks = read_blocks(path)
    sample = list(islice(blocks, _SAMPLE))
    if sample and _is_header(sample[0][1][0]):
        sample[0] = (sample[0][0] + 1, sample[0][1][1:])
    sentences = [[line for line in lines if not line.startswith(("#", "-DOCSTART-"))] for _, lines in sample]
    sentences = [[line for line in lines if not _NOT_A_WORD.match(line)] for lines in sentences if lines]
    first = next(chain(*sentences), "#\tO")
    split = _split_tabs if "\t" in first else _split_spaces
    width = len(split(first))
    numbered = width > 2 and all(
        split(line)[0] in (str(place), str(place + 1)) for lines in sentences for place, line in enumerate(lines)
    )
    word_column = _chosen_column(path, chosen, "text", width, int(numbered))
    usual = _TAG_COLUMN_BY_WIDTH.get(width, width - 1) if numbered else width - 1
    tag_column = _chosen_column(path, chosen, tag_role, width, usual)

    comments: list[str] = []
    for number, lines in chain(sample, blocks):
        start = 0
        while start < len(lines) and _is_preamble(lines[start], numbered):
            start += 1
        comments += lines[:start]
        tokens = lines[start:]
        if numbered and width == 10:
            tokens = [line for line in tokens if not _NOT_A_WORD.match(line)]
        if not tokens:
            continue
        rows = list(map(split, tokens))
        if set(map(len, rows)) != {width}:
            place = next(place for place, row in enumerate(rows) if len(row) != width)
            problem = f"the line has {len(rows[place])} columns, but the first token's has {width}."
            remedy = "Give each token its tag. If tokens hold spaces, separate the columns with tabs."
            raise InputError(path, problem, remedy, number + start + place)
        columns = list(zip(*rows, strict=True))
        others = [column for place, column in enumerate(columns) if place not in (word_column, tag_column)]
        yield Columns(
            number + start, comments, columns[word_column] if width > 1 else None, columns[tag_column], others
        )
        comments = []


def _split_tabs(line: str) -> list[str]:
    return [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")


def _split_spaces(line: str) -> list[str]:
    cells = line.split(" ")  # not `split()`: a no-break space may be a token
    return re.split("[ \t]+", line.strip(" \t")) if "" in cells or "\t" in line else cells


def _is_header(line: str) -> bool:
    names = [field_name(cell) for cell in line.split()]
    return len(names) > 1 and all(not usual.isdisjoint(names) for usual in _HEADER_NAMES)


def _is_preamble(line: str, numbered: bool) -> bool:
    if line.startswith("#"):
        return numbered or bool(_COMMENT.fullmatch(line))
    return line.startswith("-DOCSTART-")


def _chosen_column(path: Path, chosen: Mapping[str, str], role: str, width: int, usual: int) -> int:
    if role not in chosen:
        return usual
    if not chosen[role].isdecimal() or not 1 <= int(chosen[role]) <= width:
        raise InputError(
            path, f"there is no column `{chosen[role]}`.", f"Give a number from 1 to {width} for `{role}`."
        )
    return int(chosen[role]) - 1
