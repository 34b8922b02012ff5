"""Put a parser's sentences onto gold's words, also when it cut the text its own way.

Words are partners when they cover the same characters. Around multiword tokens, whose words cover no
characters of their own, partners are the longest common subsequence of forms. This is the rule of the
CoNLL 2018 shared task.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, repeat
from pathlib import Path

from msgspec import Struct
from rapidfuzz.distance import Prefix

from regress.errors import InputError, quote
from regress.tasks.conllu import Block
from regress.tasks.data import NO_HEAD, Example, Sentence, Tree
from regress.tasks.pairing import PREDICT_AGAIN, Record
from regress.tasks.trees import Forest

_SPACE = re.compile(r"\s")

Gold = Example[Sentence, Tree]


class Word(Struct, gc=False):
    start: int
    end: int
    form: str
    in_token: bool  # one of a multiword token's words
    sentence: int
    place: int  # in its sentence, from 0


class Stretch:
    """The words of consecutive sentences, with their places in the text less its spaces."""

    def __init__(self) -> None:
        self.text = ""
        self.words: list[Word] = []
        self.sentences = 0
        self.sentence_ends: list[int] = []

    def add(self, sentence: Sentence | Block) -> None:
        pieces = list(sentence.words)
        for first, last, form in sentence.multiword_tokens:
            pieces[first - 1 : last] = [form] + [""] * (last - first)
        if _SPACE.search("".join(pieces)):
            pieces = ["".join(piece.split()) for piece in pieces]
        bounds = list(accumulate(map(len, pieces), initial=len(self.text)))
        words = list(map(Word, bounds, bounds[1:], sentence.words, repeat(False), repeat(self.sentences), count()))
        for first, last, _ in sentence.multiword_tokens:
            for word in words[first - 1 : last]:
                word.start, word.in_token = bounds[first - 1], True
        self.words += words
        self.text += "".join(pieces)
        self.sentences += 1
        self.sentence_ends.append(len(self.text))


def align(path: Path, blocks: Iterator[Block], examples: Sequence[Gold]) -> list[Record]:
    records: list[Record] = []
    recut: list[tuple[range, list[Tree]]] = []
    for block in blocks:
        done = len(records)
        if done < len(examples) and block.words == examples[done].input.words:
            records.append(Record(block.line, block.tree))
            continue
        own_blocks, gold, system = _shared_stretch(path, block, blocks, examples, done)
        trees = _project(examples[done : done + gold.sentences], own_blocks, gold, system)
        records += [Record(block.line, tree) for tree in trees]
        recut.append((range(done, len(records)), [block.tree for block in own_blocks]))
    if len(records) < len(examples):
        problem = f"the file ends after {len(records):,} of the suite's {len(examples):,} sentences."
        raise InputError(
            path, problem, "It was cut short. Predict on the whole suite.", records[-1].line if records else 0
        )
    _mark_malformed(records, recut)
    return records


def _shared_stretch(
    path: Path, first: Block, blocks: Iterator[Block], examples: Sequence[Gold], start: int
) -> tuple[list[Block], Stretch, Stretch]:
    """Read on in both until a sentence ends at the same character."""
    own_blocks, gold, system = [first], Stretch(), Stretch()
    system.add(first)
    checked = 0
    while not gold.sentences or len(gold.text) != len(system.text):
        if len(gold.text) <= len(system.text) and start + gold.sentences < len(examples):
            gold.add(examples[start + gold.sentences].input)
        elif len(gold.text) > len(system.text) and (block := next(blocks, None)):
            own_blocks.append(block)
            system.add(block)
        else:
            break
        shared = min(len(gold.text), len(system.text))
        if gold.text[checked:shared] != system.text[checked:shared]:
            break
        checked = shared
    if gold.text == system.text and gold.sentences:
        return own_blocks, gold, system

    place = Prefix.similarity(gold.text, system.text)
    here, there = (next((word for word in side.words if word.end > place), None) for side in (system, gold))
    found = quote(own_blocks[here.sentence].words[here.place]) if here else "the end of the file"
    wanted = "the suite has ended"
    if there:
        example = examples[start + there.sentence]
        wanted = f"{quote(example.input.words[there.place])} in sentence {example.id}"
    last = here or system.words[-1]
    remedy = f"{PREDICT_AGAIN}\nIf the words were changed on purpose, use --match position."
    problem = f"the text differs from the suite's ({found} here, {wanted})."
    raise InputError(path, problem, remedy, own_blocks[last.sentence].line_of(last.place))


def _project(examples: Sequence[Gold], blocks: list[Block], gold: Stretch, system: Stretch) -> list[Tree]:
    partners: list[list[Word | None]] = [[None] * len(block.words) for block in blocks]
    for ours, theirs in _partners(gold.words, system.words):
        partners[theirs.sentence][theirs.place] = ours
    heads = [[NO_HEAD] * len(example.input.words) for example in examples]
    labels = [["_"] * len(example.input.words) for example in examples]
    for block, words in zip(blocks, partners, strict=True):
        for word, head, label in zip(words, block.tree.heads, block.tree.labels, strict=True):
            if word is not None:
                labels[word.sentence][word.place] = label
                if head == 0:
                    heads[word.sentence][word.place] = 0
                elif head > 0 and (parent := words[head - 1]) and parent.sentence == word.sentence:
                    heads[word.sentence][word.place] = parent.place + 1
    own_starts = [word.start for word in system.words]
    own_counts = [bisect_left(own_starts, end) for end in gold.sentence_ends]
    own_counts[-1] = len(own_starts)
    return [
        Tree(tuple(tree_heads), tuple(tree_labels), surplus_words=until - before - len(tree_heads))
        for tree_heads, tree_labels, before, until in zip(heads, labels, [0, *own_counts], own_counts, strict=False)
    ]


def _partners(gold: list[Word], system: list[Word]) -> Iterator[tuple[Word, Word]]:
    in_gold = in_system = 0
    while in_gold < len(gold) and in_system < len(system):
        ours, theirs = gold[in_gold], system[in_system]
        if ours.in_token or theirs.in_token:
            gold_range, system_range = _token_region(gold, system, in_gold, in_system)
            yield from _common_forms(gold[gold_range], system[system_range])
            in_gold, in_system = gold_range.stop, system_range.stop
        elif ours.start == theirs.start and ours.end == theirs.end:
            yield ours, theirs
            in_gold, in_system = in_gold + 1, in_system + 1
        elif ours.start <= theirs.start:
            in_gold += 1
        else:
            in_system += 1


def _token_region(gold: list[Word], system: list[Word], in_gold: int, in_system: int) -> tuple[slice, slice]:
    """The words of both sides under a multiword token and under those that overlap it."""
    sides, stops = (gold, system), [in_gold, in_system]
    leader = 0 if gold[in_gold].in_token else 1
    token, other = sides[leader][stops[leader]], sides[1 - leader][stops[1 - leader]]
    if not other.in_token and other.start < token.start:
        stops[1 - leader] += 1
    starts, end = stops.copy(), token.end
    while True:
        upcoming = [(words[stops[side]], side) for side, words in enumerate(sides) if stops[side] < len(words)]
        if stops != starts and not any(word.start < end if word.in_token else word.end <= end for word, _ in upcoming):
            return slice(starts[0], stops[0]), slice(starts[1], stops[1])
        word, side = min(upcoming, key=lambda entry: entry[0].start)
        end = max(end, word.end) if word.in_token else end
        stops[side] += 1


def _same_form(first: Word, second: Word) -> bool:
    return first.form.lower().split() == second.form.lower().split()


def _common_forms(gold: list[Word], system: list[Word]) -> Iterator[tuple[Word, Word]]:
    # longest[row][column] is the length of the longest common subsequence of gold[row:] and system[column:].
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for row in reversed(range(len(gold))):
        for column in reversed(range(len(system))):
            paired = longest[row + 1][column + 1] + _same_form(gold[row], system[column])
            longest[row][column] = max(paired, longest[row + 1][column], longest[row][column + 1])
    row = column = 0
    while row < len(gold) and column < len(system):
        if _same_form(gold[row], system[column]):
            yield gold[row], system[column]
            row, column = row + 1, column + 1
        elif longest[row][column] == longest[row + 1][column]:
            row += 1
        else:
            column += 1


def _mark_malformed(records: list[Record], recut: list[tuple[range, list[Tree]]]) -> None:
    if not recut:
        return
    forest = Forest([tree for _, trees in recut for tree in trees])
    broken = ((forest.roots() != 1) | (forest.per_tree(forest.detached()) > 0)).tolist()
    for (places, trees), end in zip(recut, accumulate(len(trees) for _, trees in recut), strict=True):
        if any(broken[end - len(trees) : end]):
            for place in places:
                tree = records[place].output
                records[place].output = Tree(tree.heads, tree.labels, tree.surplus_words, malformed=True)
