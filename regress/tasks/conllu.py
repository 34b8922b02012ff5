"""Read and write CoNLL-U. CoNLL-X, and its eight-column cut, read the same way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree, Words
from regress.tasks.grid import Grid
from regress.tasks.limits import MAX_WORDS
from regress.tasks.lines import Comments, read_lines, read_whole_blocks, split_blocks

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
        for block in _read_at_once(path, first_line, Grid(text), with_upos):
            if not block.words:
                comments_above += block.comments
                continue
            if comments_above:
                block.comments, comments_above = comments_above + block.comments, ""
            yield block


def _read_at_once(path: Path, first_line: int, grid: Grid, with_upos: bool) -> Iterator[Block]:
    """Sentences as the standard has them are read together, as arrays. Any other is read line by line."""
    is_filled = grid.first_bytes != ord("\n")
    starts, ends = np.flatnonzero(np.diff(is_filled, prepend=False, append=False)).reshape(-1, 2).T
    rows = np.flatnonzero(is_filled & (grid.first_bytes != ord("#")))
    numbers = grid.numbers(rows, ID)
    is_word = (numbers >= 0) & (grid.widths[rows] == _WIDTH)
    words, others, numbers = rows[is_word], rows[~is_word], numbers[is_word]
    bounds = np.searchsorted(words, np.append(starts, len(is_filled)))
    sizes = np.diff(bounds)
    owners, heads = np.repeat(np.arange(len(starts)), sizes), grid.numbers(words, HEAD)
    is_plain = (sizes > 0) & (ends - starts <= MAX_WORDS)
    is_plain[
        owners[(numbers != np.arange(len(words)) - bounds[owners] + 1) | (heads < 0) | (heads > sizes[owners])]
    ] = False

    places = list(map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))

    def by_sentence(cells: Iterable[Any]) -> Iterator[Any]:
        return map(tuple(cells).__getitem__, places)

    comments = grid.lines(starts, np.append(rows, len(is_filled))[np.searchsorted(rows, starts)])
    trees = map(Tree, by_sentence(heads.tolist()), by_sentence(grid.texts(words, DEPREL)))
    forms, upos = by_sentence(grid.texts(words, FORM)), by_sentence(grid.texts(words, UPOS) if with_upos else ())
    blocks = list(map(Block, (first_line + starts).tolist(), comments, forms, upos, trees))

    other_owners = np.searchsorted(starts, others, side="right") - 1
    words_above = np.searchsorted(words, others) - bounds[other_owners]
    for owner, above, row in zip(
        other_owners.tolist(), words_above.tolist(), grid.lines(others, others + 1), strict=True
    ):
        block, cells = blocks[owner], _cells(row[:-1])
        if (token := _token(cells)) and _is_next(token, above, block.multiword_tokens) and token[1] <= len(block.words):
            block.multiword_tokens += (token,)
        elif not _EMPTY_NODE.fullmatch(cells[ID]):
            is_plain[owner] = False

    done = 0
    irregular = np.flatnonzero(~is_plain)
    for place, text in zip(irregular.tolist(), grid.lines(starts[irregular], ends[irregular]), strict=True):
        lines, _, texts = split_blocks(path, blocks[place].line, f"{text}\n")
        yield from chain(blocks[done:place], map(partial(_read_by_line, path), lines, texts))
        done = place + 1
    yield from blocks[done:]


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
