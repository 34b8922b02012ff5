"""Text files as lines, and as blocks of lines between blank ones."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

from regress.errors import InputError
from regress.files import reading
from regress.tasks.data import Metadata
from regress.tasks.limits import MAX_LINE_LENGTH, MAX_WORDS
from regress.tasks.metadata import add_field

_CHUNK = 1 << 16
_BLANK_TOP = re.compile(r"(?:[^\S\n]*+\n)*+")
_GAP = re.compile(r"(\n(?:[^\S\n]*+\n)++)")
_COMMENT = re.compile(r"#+\s*([^=\t]+?)\s*=(.*)")


def _read_chunks(path: Path, limit: int | None) -> Iterator[str]:
    """The file in large pieces of whole lines, each with its line feed."""
    if path.is_fifo():  # readers look at a file's top first, and a pipe would lose those lines
        raise InputError(path, "this is a pipe, which can be read only once.", "Save it to a file first.")
    count = 0
    with reading(path), path.open(encoding="utf-8-sig") as file:
        while chunk := file.read(_CHUNK):
            chunk += file.readline(limit + 1 if limit else -1)
            count += chunk.count("\n") + (not chunk.endswith("\n"))
            # A chunk is shorter than the limit, so only the line that was read to its end can be too long.
            if limit and len(chunk.removesuffix("\n").rpartition("\n")[2]) > limit:
                problem = f"the line is longer than the limit of {limit:,} characters."
                raise InputError(path, problem, "Check that this is the right file, one record a line.", count)
            yield chunk if chunk.endswith("\n") else f"{chunk}\n"


def read_lines(path: Path, limit: int | None = MAX_LINE_LENGTH) -> Iterator[str]:
    """Each line without its end. U+0085, U+2028 and their like are text, not line ends."""
    return chain.from_iterable(chunk[:-1].split("\n") for chunk in _read_chunks(path, limit))


def first_lines(path: Path, count: int) -> list[str]:
    """The first lines that are not blank."""
    return list(islice(filter(str.strip, read_lines(path)), count))


class Blocks(NamedTuple):
    """Some runs of lines that are not blank. They come in batches, so that readers can work on many in one call."""

    lines: list[int]  # the number of each one's first line
    sizes: list[int]  # how many lines each has
    texts: list[str]


def read_blocks(path: Path) -> Iterator[Blocks]:
    number, unfinished = 1, ""
    for chunk in chain(_read_chunks(path, MAX_LINE_LENGTH), ["\n"]):
        text = unfinished + chunk
        blank_top = _BLANK_TOP.match(text)
        assert blank_top is not None
        *pieces, unfinished = _GAP.split(text[blank_top.end() :])  # a block, the gap after it, a block, ...
        breaks = list(map(str.count, pieces, repeat("\n")))
        starts = list(accumulate(breaks, initial=number + blank_top[0].count("\n")))
        number, sizes = starts[-1], [count + 1 for count in breaks[::2]]
        longest, line = max(zip([*sizes, unfinished.count("\n")], starts[::2], strict=True))
        check_length(path, line, longest)
        if pieces:
            yield Blocks(starts[:-1:2], sizes, pieces[::2])


def split_grid(block: str, rows: int, separator: str, width: int) -> list[str] | None:
    """A block's cells, such that `cells[column :: width + 1]` is a column. None unless each row has `width`.

    One split for the whole text is several times faster than one for each line. The line feeds stay as cells
    between the rows, where they show that no row is short or long.
    """
    cells = block.replace("\n", f"{separator}\n{separator}").split(separator)
    fits = len(cells) == rows * (width + 1) - 1 and cells[width :: width + 1].count("\n") == rows - 1
    return cells if fits else None


def check_length(path: Path, line: int, words: int, limit: int = MAX_WORDS) -> None:
    if words > limit:
        problem = f"the sentence is longer than the limit of {limit:,} words."
        raise InputError(path, problem, "Check that the file's sentences are separated.", line)


class Comments:
    """Reads the `# key = value` lines above each sentence of one file."""

    def __init__(self) -> None:
        self._document = ""

    def read(self, lines: Sequence[str]) -> tuple[str, Metadata]:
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
