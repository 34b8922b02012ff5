"""Read and write CoNLL-U. CoNLL-X, and its eight-column cut, read the same way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise, starmap
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree, Words
from regress.tasks.grid import Grid
from regress.tasks.limits import MAX_WORDS
from regress.tasks.lines import read_lines, read_whole_blocks, split_blocks
from regress.tasks.metadata import Comments
from regress.tasks.scoring import Bools

ID, FORM, UPOS, HEAD, DEPREL = 0, 1, 3, 6, 7
_WIDTH = 10
_COMMENTS = re.compile("(?:\ufeff?#.*\n?)+")  # joined files have a byte-order mark inside
_RANGE = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")

Token = tuple[int, int, str]  # of several words: the first, the last and the surface form


class Block(Struct, array_like=True, gc=False):
    """One sentence of a file."""

    line: int  # of its first line
    comments: str  # the lines above its words
    words: Words
    upos: Words
    tree: Tree
    multiword_tokens: tuple[Token, ...] = ()

    def id(self) -> str:
        return Comments().read(self.comments.split("\n"))[0]

    def line_of(self, path: Path, word: int) -> int:
        """The line of a word, counted from 0."""
        lines = islice(enumerate(read_lines(path), 1), self.line - 1, None)
        return next((number for number, text in lines if text.partition("\t")[0].strip() == str(word + 1)), self.line)


def read_conllu(path: Path, with_upos: bool = True) -> Iterator[Block]:
    comments_above = ""  # that a blank line parts from their sentence
    for first_line, text in read_whole_blocks(path):
        for block in _read_piece(path, first_line, text, with_upos):
            if not block.words:
                comments_above += block.comments
                continue
            if comments_above:
                block.comments, comments_above = comments_above + block.comments, ""
            yield block


def _read_piece(path: Path, first_line: int, text: str, with_upos: bool) -> Iterator[Block]:
    """Sentences as the standard has them are read together, as arrays. Any other is read again, line by line."""
    layout = _Layout(text)
    blocks = layout.blocks(first_line, with_upos)
    is_standard = layout.has_standard_words()
    for place, words_above, cells in layout.other_rows():
        block, token = blocks[place], _token(cells)
        if token and _is_next(token, words_above, block.multiword_tokens) and token[1] <= len(block.words):
            block.multiword_tokens += (token,)
        elif not _EMPTY_NODE.fullmatch(cells[ID]):
            is_standard[place] = False
    done = 0
    for place in np.flatnonzero(~is_standard).tolist():
        lines, _, texts = split_blocks(path, blocks[place].line, f"{layout.text_of(place)}\n")
        yield from chain(blocks[done:place], map(partial(_read_by_line, path), lines, texts))
        done = place + 1
    yield from blocks[done:]


class _Layout:
    """Which rows of a text belong to which sentence, and which of them are words."""

    def __init__(self, text: str) -> None:
        self._grid = grid = Grid(text)
        is_filled = grid.first_bytes != ord("\n")
        edges = np.flatnonzero(np.diff(is_filled, prepend=False, append=False))
        self._starts, self._ends = edges[::2], edges[1::2]
        rows = np.flatnonzero(is_filled & (grid.first_bytes != ord("#")))
        self._comment_ends = np.append(rows, len(is_filled))[np.searchsorted(rows, self._starts)]
        numbers = grid.numbers(rows, ID)
        is_word = (numbers >= 0) & (grid.widths[rows] == _WIDTH)
        self._words, self._others = rows[is_word], rows[~is_word]
        self._numbers, self._heads = numbers[is_word], grid.numbers(self._words, HEAD)
        # Sentence `i` has the words from `bounds[i]` to before `bounds[i + 1]`.
        self._bounds = np.searchsorted(self._words, np.append(self._starts, len(is_filled)))

    def has_standard_words(self) -> Bools:
        """For each sentence, whether its words are numbered from 1 and each has a head."""
        sizes = np.diff(self._bounds)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        is_numbered = self._numbers == np.arange(len(owners)) - self._bounds[owners] + 1
        has_head = (self._heads >= 0) & (self._heads <= sizes[owners])
        is_standard: Bools = (sizes > 0) & (self._ends - self._starts <= MAX_WORDS)
        is_standard[owners[~(is_numbered & has_head)]] = False
        return is_standard

    def blocks(self, first_line: int, with_upos: bool) -> list[Block]:
        places, cells = list(starmap(slice, pairwise(self._bounds.tolist()))), partial(self._grid.texts, self._words)

        def by_sentence(column: Iterable[Any]) -> Iterator[Any]:
            return map(tuple(column).__getitem__, places)

        lines, comments = (first_line + self._starts).tolist(), self._grid.lines(self._starts, self._comment_ends)
        trees = map(Tree, by_sentence(self._heads.tolist()), by_sentence(cells(DEPREL)))
        upos = by_sentence(cells(UPOS) if with_upos else ())
        return list(map(Block, lines, comments, by_sentence(cells(FORM)), upos, trees))

    def other_rows(self) -> Iterator[tuple[int, int, list[str]]]:
        """Of each row that is no word or comment: its sentence, the words above it there, and its cells."""
        owners = np.searchsorted(self._starts, self._others, side="right") - 1
        words_above = np.searchsorted(self._words, self._others) - self._bounds[owners]
        cells = (_cells(row[:-1]) for row in self._grid.lines(self._others, self._others + 1))
        return zip(owners.tolist(), words_above.tolist(), cells, strict=True)

    def text_of(self, place: int) -> str:
        return self._grid.lines(self._starts[[place]], self._ends[[place]])[0]


def _cells(row: str) -> list[str]:
    cells = row.split("\t")
    return [cell.strip(" ") for cell in cells] if " " in row else cells


def _token(cells: list[str]) -> Token | None:
    span = _RANGE.fullmatch(cells[ID])
    return (int(span[1]), int(span[2]), cells[FORM]) if span and len(cells) > FORM else None


def _is_next(token: Token, words_above: int, earlier: Sequence[Token]) -> bool:
    return token[0] == words_above + 1 <= token[1] and not (earlier and token[0] <= earlier[-1][1])


def _read_by_line(path: Path, line: int, text: str) -> Block:
    """Any sentence, or what is wrong with it. It has no words if there are only comments. Empty nodes are not words."""
    words: list[list[str]] = []
    tokens: list[Token] = []
    for number, row in enumerate(text.split("\n"), line):
        cells, expected = _cells(row), str(len(words) + 1)
        if _COMMENTS.match(row) or _EMPTY_NODE.fullmatch(cells[ID]):
            continue
        if token := _token(cells):
            if not _is_next(token, len(words), tokens):
                raise InputError(path, f"the range {cells[ID]} does not cover the next words.", "Correct it.", number)
            tokens.append(token)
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
        return Block(line, f"{text}\n", (), (), Tree((), ()))
    columns = list(zip(*words, strict=True))
    heads = {str(head): head for head in range(len(words) + 1)}
    tree = Tree(tuple(heads.get(head, NO_HEAD) for head in columns[HEAD]), columns[DEPREL])
    comments = top[0] if (top := _COMMENTS.match(text)) else ""
    return Block(line, comments, columns[FORM], columns[UPOS], tree, tuple(tokens))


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
