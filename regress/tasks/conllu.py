"""Read and write CoNLL-U. CoNLL-X, and its eight-column cut, read the same way."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree, Words
from regress.tasks.grid import Grid
from regress.tasks.lines import Blocks, Comments, read_blocks, read_lines

ID, FORM, UPOS, HEAD, DEPREL = 0, 1, 3, 6, 7
_WIDTH = 10
_COMMENTS = re.compile("(?:\ufeff?#.*\n?)+")  # joined files have a byte-order mark inside
_RANGE = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")


class Block(Struct, array_like=True, gc=False):
    """One sentence of a file."""

    line: int  # of its first line
    text: str
    words: Words
    upos: Words
    tree: Tree
    multiword_tokens: tuple[tuple[int, int, str], ...] = ()
    comments_above: str = ""  # that a blank line parts from it

    def comments(self) -> list[str]:
        top = _COMMENTS.match(self.text)
        return (self.comments_above + (top[0] if top else "")).rstrip("\n").split("\n")

    def id(self) -> str:
        return Comments().read(self.comments())[0]

    def line_of(self, path: Path, word: int) -> int:
        """The line of a word, counted from 0."""
        lines = islice(enumerate(read_lines(path), 1), self.line - 1, None)
        return next((number for number, text in lines if text.partition("\t")[0].strip() == str(word + 1)), self.line)


def read_conllu(path: Path, with_upos: bool = True) -> Iterator[Block]:
    comments_above = ""
    for batch in read_blocks(path):
        for line, text, plain in zip(batch.lines, batch.texts, _plain_sentences(batch, with_upos), strict=True):
            if block := plain or _read_by_line(path, line, text):
                block.comments_above, comments_above = comments_above, ""
                yield block
            else:
                comments_above += f"{text}\n"


def _plain_sentences(batch: Blocks, with_upos: bool) -> list[Block | None]:
    """Read at once the sentences that are only comments and whole, numbered words with heads. The rest are None."""
    grid, count = Grid("\n".join(batch.texts)), len(batch.texts)
    rows = np.flatnonzero(grid.first_bytes != ord("#"))
    owners = np.repeat(np.arange(count), batch.sizes)[rows]
    sizes = np.bincount(owners, minlength=count)
    fits = grid.widths[rows] == _WIDTH
    fits &= grid.numbers(rows, ID) == np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[owners] + 1
    heads = grid.numbers(rows[fits], HEAD)
    has_head = (heads >= 0) & (heads <= sizes[owners[fits]])
    is_plain = (np.bincount(owners[fits][has_head], minlength=count) == sizes) & (sizes > 0)

    rows, bounds = rows[fits], [0, *np.cumsum(np.bincount(owners[fits], minlength=count)).tolist()]
    places = list(map(slice, bounds, bounds[1:]))

    def by_sentence(cells: Iterable[Any]) -> Iterator[Any]:
        return map(tuple(cells).__getitem__, places)

    trees = map(Tree, by_sentence(heads.tolist()), by_sentence(grid.texts(rows, DEPREL)))
    upos = by_sentence(grid.texts(rows, UPOS) if with_upos else ())
    blocks = map(Block, batch.lines, batch.texts, by_sentence(grid.texts(rows, FORM)), upos, trees)
    return [block if plain else None for block, plain in zip(blocks, is_plain.tolist(), strict=True)]


def _read_by_line(path: Path, line: int, text: str) -> Block | None:
    """Any sentence, or what is wrong with it. None if there are only comments. Empty nodes are not words."""
    words: list[list[str]] = []
    tokens: list[tuple[int, int, str]] = []
    for number, row in enumerate(text.split("\n"), line):
        cells, expected = [cell.strip(" ") for cell in row.split("\t")], str(len(words) + 1)
        if _COMMENTS.match(row) or _EMPTY_NODE.fullmatch(cells[ID]):
            continue
        if (span := _RANGE.fullmatch(cells[ID])) and len(cells) > FORM:
            first, last = int(span[1]), int(span[2])
            if not (first == len(words) + 1 <= last) or (tokens and first <= tokens[-1][1]):
                raise InputError(path, f"the range {span[0]} does not cover the next words.", "Correct it.", number)
            tokens.append((first, last, cells[FORM]))
            continue
        while len(cells) > _WIDTH and not cells[-1]:
            cells.pop()
        width = len(words[0]) if words else len(cells)
        if len(cells) <= DEPREL or len(cells) != width:
            problem = f"the line has {len(cells)} tab-separated columns, not {width if width > DEPREL else _WIDTH}."
            raise InputError(path, problem, "CoNLL-U separates columns with tabs, and has `_` in empty ones.", number)
        if cells[ID] != expected:
            problem = f"expected word {expected}, but the id is {quote(cells[ID])}."
            raise InputError(path, problem, "A line was lost, or the blank line between two sentences.", number)
        words.append(cells)
    if tokens and len(words) < tokens[-1][1]:
        raise InputError(path, "the sentence ends before its words do.", "A line was lost.", number)
    if not words:
        return None
    columns = list(zip(*words, strict=True))
    heads = {str(head): head for head in range(len(words) + 1)}
    tree = Tree(tuple(heads.get(head, NO_HEAD) for head in columns[HEAD]), columns[DEPREL])
    return Block(line, text, columns[FORM], columns[UPOS], tree, tuple(tokens))


def format_sentence(example: Example[Sentence, Any], tree: Tree) -> str:
    sentence = example.input
    lines = [f"# sent_id = {example.id}"]
    if "text" in example.meta:
        lines.append(f"# text = {example.meta['text']}")
    tokens = {first: f"{first}-{last}\t{form}" + "\t_" * 8 for first, last, form in sentence.multiword_tokens}
    tags = sentence.upos or ("_",) * len(sentence.words)
    for index, (word, tag) in enumerate(zip(sentence.words, tags, strict=True)):
        if index + 1 in tokens:
            lines.append(tokens[index + 1])
        answered = len(tree.heads) == len(tree.labels) == len(tags) and tree.heads[index] != NO_HEAD
        head, label = (tree.heads[index], tree.labels[index] or "_") if answered else ("_", "_")
        lines.append(f"{index + 1}\t{word}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
    return "\n".join(lines) + "\n\n"
