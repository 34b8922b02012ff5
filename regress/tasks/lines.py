"""Text files as lines, and as blocks of lines between blank ones."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

from regress.errors import InputError
from regress.files import reading
from regress.tasks.limits import MAX_LINE_LENGTH, MAX_WORDS
from regress.tasks.packed import batched

_CHUNK = 1 << 14  # characters; more at once are slower to decode
_CHUNKS_IN_A_PIECE = 16
_BLANK_TOP = re.compile(r"(\s*\n)?")
_GAP = re.compile(r"(\n\s*\n)")
_TO_LAST_GAP = re.compile(r".*\n[^\S\n]*\n", re.DOTALL)


def _read_chunks(path: Path, limit: int | None) -> Iterator[str]:
    """The file in large pieces of whole lines, each with its line feed."""
    if path.is_fifo():  # readers look at a file's top first, and a pipe would lose those lines
        raise InputError(path, "this is a pipe, which can be read only once.", "Save it to a file first.")
    with reading(path), path.open(encoding="utf-8-sig") as file:
        while chunk := file.read(_CHUNK):
            chunk += file.readline(limit + 1 if limit else -1)
            # A chunk is shorter than the limit, so only the line that was read to its end can be too long.
            if limit and len(chunk) > limit and len(chunk.removesuffix("\n").rpartition("\n")[2]) > limit:
                file.seek(0)
                lines = iter(partial(file.readline, limit + 1), "")
                number = next(number for number, line in enumerate(lines, 1) if len(line.rstrip("\n")) > limit)
                problem = f"the line is longer than the limit of {limit:,} characters."
                raise InputError(path, problem, "Check that this is the right file, one record a line.", number)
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


def read_whole_blocks(path: Path) -> Iterator[tuple[int, str]]:
    """The file in large pieces that end with a blank line, each with the number of its first line."""
    number, unfinished = 1, ""
    for chunks in batched(chain(_read_chunks(path, MAX_LINE_LENGTH), ["\n"]), _CHUNKS_IN_A_PIECE):
        text = "".join([unfinished, *chunks])
        end = gap.end() if (gap := _TO_LAST_GAP.match(text)) else 0
        if end:
            yield number, text[:end]
        number, unfinished = number + text.count("\n", 0, end), text[end:]
        check_length(path, number, unfinished.lstrip().count("\n"))


def split_blocks(path: Path, first_line: int, text: str) -> Blocks:
    """`text` ends with a blank line."""
    blank_top = _BLANK_TOP.match(text)
    assert blank_top is not None
    pieces = _GAP.split(text[blank_top.end() :])[:-1]  # a block, the gap after it, a block, ...
    breaks = list(map(str.count, pieces, repeat("\n")))
    lines = list(accumulate(breaks, initial=first_line + blank_top[0].count("\n")))[:-1:2]
    sizes = [count + 1 for count in breaks[::2]]
    longest, line = max(zip(sizes, lines, strict=True), default=(0, 0))
    check_length(path, line, longest)
    return Blocks(lines, sizes, pieces[::2])


def read_blocks(path: Path) -> Iterator[Blocks]:
    batches = (split_blocks(path, line, text) for line, text in read_whole_blocks(path))
    return (batch for batch in batches if batch.texts)


def check_length(path: Path, line: int, words: int, limit: int = MAX_WORDS) -> None:
    if words > limit:
        problem = f"the sentence is longer than the limit of {limit:,} words."
        raise InputError(path, problem, "Check that the file's sentences are separated.", line)
