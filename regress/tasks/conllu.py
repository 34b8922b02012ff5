"""Read and write CoNLL-U. CoNLL-X, and its eight-column cut, read the same way."""

import re
from collections.abc import Iterator
from pathlib import Path
from sys import intern
from typing import Any

from msgspec import Struct

from regress.errors import InputError, quote
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree, Words
from regress.tasks.limits import MAX_WORDS
from regress.tasks.lines import read_blocks

ID, FORM, UPOS, HEAD, DEPREL = 0, 1, 3, 6, 7
_NUMBERS = [str(number) for number in range(MAX_WORDS + 2)]
_HEADS = {text: number for number, text in enumerate(_NUMBERS)}
_RANGE = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")


class Block(Struct, gc=False):
    """One sentence of a file."""

    line: int  # of its first line
    lines: list[str]
    comments: list[str]
    words: Words
    upos: list[str]
    tree: Tree
    multiword_tokens: tuple[tuple[int, int, str], ...]

    def line_of(self, word: int) -> int:
        """The line of a word, counted from 0."""
        ids = [line.partition("\t")[0].strip() for line in self.lines]
        return self.line + ids.index(str(word + 1))


def read_conllu(path: Path) -> Iterator[Block]:
    pending: list[str] = []  # comments that a blank line parts from their sentence
    for number, lines in read_blocks(path):
        first_word = 0
        while first_word < len(lines) and lines[first_word].startswith(("#", "\ufeff#")):
            first_word += 1
        comments, rows = pending + lines[:first_word], lines[first_word:]
        pending = [] if rows else comments
        if not rows:
            continue
        multiword_tokens: tuple[tuple[int, int, str], ...] = ()
        cells, width = "\t".join(rows).split("\t"), rows[0].count("\t") + 1
        if not _is_plain(cells, width, len(rows)):
            cells, multiword_tokens = _word_cells(path, number + first_word, rows)
            width = DEPREL + 1
        heads = tuple([_HEADS.get(head, NO_HEAD) for head in cells[HEAD::width]])
        if max(heads) > len(heads):
            heads = tuple(NO_HEAD if head > len(heads) else head for head in heads)
        tree = Tree(heads, tuple(map(intern, cells[DEPREL::width])))
        yield Block(number, lines, comments, tuple(cells[FORM::width]), cells[UPOS::width], tree, multiword_tokens)


def _is_plain(cells: list[str], width: int, count: int) -> bool:
    """Whether every row is a word, with as many cells as the first and no stray spaces in its tag or arc."""
    return (
        width > DEPREL
        and len(cells) == width * count
        and cells[ID::width] == _NUMBERS[1 : count + 1]
        and " " not in "".join(cells[UPOS::width] + cells[HEAD::width] + cells[DEPREL::width])
    )


def _word_cells(path: Path, line: int, rows: list[str]) -> tuple[list[str], tuple[tuple[int, int, str], ...]]:
    """The first eight cells of each word, and the multiword tokens. Empty nodes are not words."""
    words: list[list[str]] = []
    tokens: list[tuple[int, int, str]] = []
    for number, row in enumerate(rows, line):
        cells = [cell.strip(" ") for cell in row.split("\t")]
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
            problem = f"the line has {len(cells)} tab-separated columns, not {width if width > DEPREL else 10}."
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
