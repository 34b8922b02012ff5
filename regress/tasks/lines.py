"""Text files as lines, and as blocks of lines between blank ones."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from regress.errors import InputError
from regress.files import reading
from regress.tasks.data import Metadata
from regress.tasks.limits import MAX_LINE_LENGTH, MAX_WORDS
from regress.tasks.metadata import add_field

_CHUNK = 1 << 18
_COMMENT = re.compile(r"#+\s*([^=\t]+?)\s*=(.*)")


def read_lines(path: Path, limit: int | None = MAX_LINE_LENGTH) -> Iterator[str]:
    """Each line without its end. U+0085, U+2028 and their like are text, not line ends."""
    if path.is_fifo():  # readers look at a file's top first, and a pipe would lose those lines
        raise InputError(path, "this is a pipe, which can be read only once.", "Save it to a file first.")
    unfinished, count = "", 0
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for chunk in iter(partial(file.read, _CHUNK), ""):
            lines = (unfinished + chunk).split("\n")
            # A chunk is shorter than the limit, so only the line that began before it can be too long.
            if limit and len(lines[0]) > limit:
                problem = f"the line is longer than the limit of {limit:,} characters."
                raise InputError(path, problem, "Check that this is the right file, one record a line.", count + 1)
            unfinished = lines.pop()
            count += len(lines)
            yield from lines
    if unfinished:
        yield unfinished


def first_lines(path: Path, count: int) -> list[str]:
    """The first lines that are not blank."""
    return list(islice(filter(str.strip, read_lines(path)), count))


def read_blocks(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines that are not blank, with the number of its first line. Trailing blanks are cut off."""
    number = 1
    for has_text, run in groupby(map(str.rstrip, read_lines(path)), bool):
        lines = list(islice(run, MAX_WORDS + 1 if has_text else None))
        if has_text:
            check_length(path, number, len(lines))
            yield number, lines
        number += len(lines)


def check_length(path: Path, line: int, words: int, limit: int = MAX_WORDS) -> None:
    if words > limit:
        problem = f"the sentence is longer than the limit of {limit:,} words."
        raise InputError(path, problem, "Check that the file's sentences are separated.", line)


class Comments:
    """Reads the `# key = value` lines above each sentence of one file."""

    def __init__(self) -> None:
        self._document = ""

    def read(self, lines: list[str]) -> tuple[str, Metadata]:
        """The sentence's id, or an empty one, and its metadata."""
        sentence_id = ""
        meta: Metadata = {}
        for line in lines:
            match = _COMMENT.match(line)
            if not match:
                continue
            key, value = match[1], match[2].strip()
            if key in ("sent_id", "id"):
                sentence_id = value
            elif key == "newdoc id":
                self._document = value
            else:
                add_field(meta, key, value)
        if self._document:
            meta.setdefault("document", self._document)
        return sentence_id, meta
