"""CoNLL column files: a token a line, and a blank line between sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress
from pathlib import Path

from regress.errors import InputError
from regress.tasks.data import Words
from regress.tasks.lines import Blocks, read_blocks
from regress.tasks.metadata import field_name

# `#` is also a token, so only these forms are comments, unless the file numbers its tokens.
_COMMENT = re.compile(r"# +[\w. -]+=.*[^=].*|# +[\w. -]+ = ?|# (newdoc|newpar)|# id .*|# (tags?:.*|must-pass)")
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+\t")
_BIO_TAG = re.compile(r"O|[BIESLU]-.+")
_WORD_NAMES = {"token", "tokens", "word", "words", "form"}
_GOLD_NAMES = ("ner", "ner_tag", "ner_tags", "label", "labels", "gold", "tag", "tags")
_TAG_NAMES = {"label": _GOLD_NAMES, "prediction": ("prediction", "pred", "predicted", *_GOLD_NAMES)}
_MARKERS = ("#", "-DOCSTART-")
_NOT_SPACING = bytes(byte for byte in range(256) if byte not in b" \t\n")
_SAMPLE = 50
# Universal NER and CoNLL-U number their tokens, and do not have the tag last.
_UNER_WIDTH, _UNER_TAG_COLUMN = 5, 2
_CONLLU_WIDTH, _CONLLU_TAG_COLUMN = 10, 3


@dataclass(frozen=True)
class Sentences:
    """A batch of a file's sentences."""

    lines: list[int]
    comments: list[Sequence[str]]
    word_column: int | None  # None in a file of tags alone
    tag_column: int
    width: int
    cells: list[str]  # row after row
    places: list[slice]  # each sentence's rows

    def column(self, index: int) -> list[Words]:
        """Each sentence's cells in a column."""
        return list(map(tuple(self.cells[index :: self.width]).__getitem__, self.places))

    def has_words(self, sentences: list[Words]) -> bool:
        same_ends = list(accumulate(map(len, sentences))) == [place.stop for place in self.places]
        return same_ends and self.cells[self.word_column :: self.width] == list(chain.from_iterable(sentences))


def read_columns(path: Path, chosen: Mapping[str, str], tag_role: str) -> Iterator[Sentences]:
    batches = read_blocks(path)
    if (first := next(batches, None)) is None:
        return
    header = [field_name(cell) for cell in first.texts[0].partition("\n")[0].split()]
    if _WORD_NAMES.isdisjoint(header) or set(_TAG_NAMES["prediction"]).isdisjoint(header):
        header = []
    else:
        _take_line(first, 0)
    separator, sample, numbered = _layout(first.texts[:_SAMPLE])
    width = len(sample[0])
    named_word = next((place for place, name in enumerate(header[:width]) if name in _WORD_NAMES), int(numbered))
    word_column = _chosen_column(path, chosen, "text", header, width) if "text" in chosen else named_word
    if tag_role in chosen:
        tag_column = _chosen_column(path, chosen, tag_role, header, width)
    else:
        tag_column = _usual_tag_column(path, tag_role, header[:width], sample, numbered)

    waiting: list[str] = []  # comments that a blank line parts from their sentence
    for blocks in chain([first], batches):
        comments: list[Sequence[str]] = [()] * len(blocks.texts)
        for index, text in enumerate(blocks.texts):
            if waiting or text.startswith(_MARKERS):
                while _is_preamble(blocks.texts[index].partition("\n")[0].rstrip(), numbered):
                    waiting.append(_take_line(blocks, index))
                if blocks.sizes[index]:
                    comments[index], waiting = waiting, []
        if numbered and width == _CONLLU_WIDTH:
            _drop_lines_that_are_not_words(blocks)
        if any(blocks.sizes):
            bounds = list(accumulate(filter(None, blocks.sizes), initial=0))
            lines, comments = list(compress(blocks.lines, blocks.sizes)), list(compress(comments, blocks.sizes))
            cells, places = _cells(path, blocks, separator, width), list(map(slice, bounds, bounds[1:]))
            yield Sentences(lines, comments, word_column if width > 1 else None, tag_column, width, cells, places)


def _take_line(blocks: Blocks, index: int) -> str:
    line, _, blocks.texts[index] = blocks.texts[index].partition("\n")
    blocks.lines[index] += 1
    blocks.sizes[index] -= 1
    return line


def _drop_lines_that_are_not_words(blocks: Blocks) -> None:
    for index, text in enumerate(blocks.texts):
        words = [line for line in text.split("\n") if line and not _NOT_A_WORD.match(line)]
        blocks.sizes[index], blocks.texts[index] = len(words), "\n".join(words)


def _layout(blocks: list[str]) -> tuple[str, list[list[str]], bool]:
    """The separator, the rows that are as wide as the first, and whether the first of them numbers the tokens."""
    sentences = [
        [line for line in text.split("\n") if line and not line.startswith(_MARKERS) and not _NOT_A_WORD.match(line)]
        for text in blocks
    ]
    first = next(chain(*sentences), "#\tO")
    separator = "\t" if "\t" in first.rstrip() else " "
    width = len(_split(first, separator))
    places = ((place, _split(line, separator)[0]) for lines in sentences for place, line in enumerate(lines))
    numbered = width > 2 and all(cell in (str(place), str(place + 1)) for place, cell in places)
    rows = (_split(line, separator) for line in chain([first], *sentences))
    return separator, [row for row in rows if len(row) == width], numbered


def _usual_tag_column(path: Path, role: str, header: list[str], sample: list[list[str]], numbered: bool) -> int:
    if name := next((name for name in _TAG_NAMES[role] if name in header), None):
        return header.index(name)
    columns = list(zip(*sample, strict=True))
    last = len(columns) - 1
    if numbered and len(columns) == _CONLLU_WIDTH:
        return _CONLLU_TAG_COLUMN
    in_bio = [place for place in range(1 + numbered, len(columns)) if all(map(_BIO_TAG.fullmatch, columns[place]))]
    if numbered and len(columns) == _UNER_WIDTH and not _BIO_TAG.fullmatch(columns[last][0]):
        return _UNER_TAG_COLUMN
    if in_bio and not any(map(_BIO_TAG.fullmatch, columns[last])):
        problem = f"the last column has plain tags, and column {in_bio[-1] + 1} has entity tags."
        raise InputError(path, problem, f"Say which to score with --column {role}=NUMBER.")
    return last


def _split(line: str, separator: str) -> list[str]:
    if separator == "\t":
        return [cell.strip(" ") for cell in line.rstrip().split("\t")]
    return re.split("[ \t]+", line.rstrip().lstrip(" \t"))  # not `split()`: a no-break space may be a token


def _split_grid(block: str, rows: int, separator: str, width: int) -> list[str] | None:
    """A block's cells, row after row. None unless each row has `width`, none is empty and no other space is there.

    One split for the whole text is several times faster than one for each line.
    """
    outline = (separator * (width - 1) + "\n") * rows
    if block.encode().translate(None, _NOT_SPACING) != outline[:-1].encode() or "\xa0" in block:
        return None
    cells = block.replace("\n", separator).split(separator)
    return cells if all(cells) else None


def _cells(path: Path, blocks: Blocks, separator: str, width: int) -> list[str]:
    if cells := _split_grid("\n".join(filter(None, blocks.texts)), sum(blocks.sizes), separator, width):
        return cells
    cells = []
    for first_line, block in compress(zip(blocks.lines, blocks.texts, strict=True), blocks.sizes):
        for number, line in enumerate(block.split("\n"), first_line):
            row = _split(line, separator)
            if len(row) == width - 1 and separator == "\t" and line.rstrip(" ").endswith("\t"):
                row.append("")  # a tag that the model left empty
            if len(row) != width:
                problem = f"the line has {len(row)} columns, but the first token's has {width}."
                remedy = "Give each token its tag. If tokens hold spaces, separate the columns with tabs."
                raise InputError(path, problem, remedy, number)
            cells += row
    return cells


def _is_preamble(line: str, numbered: bool) -> bool:
    return line.startswith(_MARKERS if numbered else "-DOCSTART-") or bool(_COMMENT.fullmatch(line))


def _chosen_column(path: Path, chosen: Mapping[str, str], role: str, header: list[str], width: int) -> int:
    places = {str(place + 1): place for place in range(width)} | dict(zip(header, range(width), strict=False))
    if field_name(chosen[role]) not in places:
        raise InputError(
            path, f"there is no column `{chosen[role]}`.", f"Give a number from 1 to {width} for `{role}`."
        )
    return places[field_name(chosen[role])]
