"""Read and write CoNLL-U. CoNLL-X, and its eight-column cut, read the same way."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from sys import intern
from typing import Any

from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree, Words
from regress.tasks.limits import MAX_WORDS
from regress.tasks.lines import read_blocks, split_grid

ID, FORM, UPOS, HEAD, DEPREL = 0, 1, 3, 6, 7
_WIDTH = 10
_NUMBERS = [str(number) for number in range(MAX_WORDS + 2)]
_HEADS = {text: number for number, text in enumerate(_NUMBERS)}
_RANGE = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")


class Block(Struct, gc=False):
    """One sentence of a file."""

    line: int  # of its first line
    text: str
    comments: list[str]
    words: Words
    upos: list[str]
    tree: Tree
    multiword_tokens: tuple[tuple[int, int, str], ...]

    def line_of(self, word: int) -> int:
        """The line of a word, counted from 0."""
        ids = [line.partition("\t")[0].strip() for line in self.text.split("\n")]
        return self.line + ids.index(str(word + 1))


def read_conllu(path: Path) -> Iterator[Block]:
    comments: list[str] = []  # a blank line may part them from their sentence
    for number, lines, text in chain.from_iterable(zip(*blocks, strict=True) for blocks in read_blocks(path)):
        rows, count = text, lines
        while rows.startswith(("#", "\ufeff#")):
            comment, _, rows = rows.partition("\n")
            comments.append(comment)
            count -= 1
        if not rows:
            continue
        multiword_tokens: tuple[tuple[int, int, str], ...] = ()
        cells, stride = split_grid(rows, count, "\t", _WIDTH), _WIDTH + 1
        if cells is None or not _are_plain_words(cells, stride, rows):
            first_row = number + lines - count
            (cells, multiword_tokens), stride = _word_cells(path, first_row, rows.split("\n")), DEPREL + 1
        heads = tuple(map(_HEADS.get, cells[HEAD::stride], repeat(NO_HEAD)))
        if max(heads) > len(heads):
            heads = tuple(NO_HEAD if head > len(heads) else head for head in heads)
        tree = Tree(heads, tuple(map(intern, cells[DEPREL::stride])))
        yield Block(number, text, comments, tuple(cells[FORM::stride]), cells[UPOS::stride], tree, multiword_tokens)
        comments = []


def _are_plain_words(cells: list[str], stride: int, rows: str) -> bool:
    """Whether every row is the next word, with no space that might have to be cut from a cell."""
    ids = cells[ID::stride]
    return " " not in rows and ids == _NUMBERS[1 : len(ids) + 1]


def _word_cells(path: Path, line: int, rows: list[str]) -> tuple[list[str], tuple[tuple[int, int, str], ...]]:
    """The first eight cells of each word, and the multiword tokens. Empty nodes are not words."""
    words: list[list[str]] = []
    tokens: list[tuple[int, int, str]] = []
    for number, row in enumerate(rows, line):
        cells = [cell.strip(" ") for cell in row.rstrip().split("\t")]
        if cells[ID] != _NUMBERS[len(words) + 1]:
            if row.startswith("#") or _EMPTY_NODE.fullmatch(cells[ID]):
                continue
            if (span := _RANGE.fullmatch(cells[ID])) and len(cells) > FORM:
                first, last = int(span[1]), int(span[2])
                if not (first == len(words) + 1 <= last) or (tokens and first <= tokens[-1][1]):
                    raise InputError(path, f"the range {span[0]} does not cover the next words.", "Correct it.", number)
                tokens.append((first, last, cells[FORM]))
                continue
        width = len(words[0]) if words else len(cells)
        if len(cells) <= DEPREL or len(cells) != width:
            problem = f"the line has {len(cells)} tab-separated columns, not {width if width > DEPREL else _WIDTH}."
            raise InputError(path, problem, "CoNLL-U separates columns with tabs, and has `_` in empty ones.", number)
        if cells[ID] != _NUMBERS[len(words) + 1]:
            problem = f"expected word {len(words) + 1}, but the id is {quote(cells[ID])}."
            raise InputError(path, problem, "A line was lost, or the blank line between two sentences.", number)
        words.append(cells)
    if len(words) < (tokens[-1][1] if tokens else 1):
        raise InputError(path, "the sentence ends before its words do.", "A line was lost.", line + len(rows) - 1)
    return [cell for cells in words for cell in cells[: DEPREL + 1]], tuple(tokens)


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
