"""Put a parser's sentences onto gold's words, also when it cut the text its own way.

Words are partners when they cover the same characters. Around multiword tokens, whose words cover no
characters of their own, partners are the longest common subsequence of forms. This is the rule of the
CoNLL 2018 shared task.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, count, repeat
from pathlib import Path

from msgspec import Struct
from rapidfuzz.distance import Prefix

from regress.errors import InputError, quote
from regress.tasks.conllu import Block
from regress.tasks.data import NO_HEAD, Example, Examples, Sentence, Tree
from regress.tasks.pairing import PREDICT_AGAIN, Record
from regress.tasks.trees import is_tree

Gold = Example[Sentence, Tree]
Tokenised = Sentence | Block


class Word(Struct, gc=False):
    """A word's place in some sentences' text, less its spaces."""

    start: int
    end: int
    form: str
    number: int  # among all their words, from 0
    in_token: bool = False  # one of a multiword token's words


def _surfaces(sentence: Tokenised) -> list[str]:
    """The text under each word. A multiword token's goes to its first word."""
    pieces = list(sentence.words)
    for first, last, form in sentence.multiword_tokens:
        pieces[first - 1 : last] = [form] + [""] * (last - first)
    return pieces


def _text(sentence: Tokenised) -> str:
    return "".join("".join(_surfaces(sentence)).split())


def _words(sentences: Sequence[Tokenised]) -> list[Word]:
    words: list[Word] = []
    for sentence in sentences:
        lengths = [len("".join(piece.split())) for piece in _surfaces(sentence)]
        bounds, before = list(accumulate(lengths, initial=words[-1].end if words else 0)), len(words)
        words += map(Word, bounds, bounds[1:], sentence.words, count(before))
        for first, last, _ in sentence.multiword_tokens:
            for word in words[before + first - 1 : before + last]:
                word.start, word.in_token = bounds[first - 1], True
    return words


def align(path: Path, blocks: Iterator[Block], examples: Examples) -> Iterator[Record[Tree]]:
    """A record for each example."""
    sentences, done, line = examples.column("input"), 0, None
    gold_words = sentences.field("words")
    for block in blocks:
        line = block.line
        if block.words == next(gold_words, None):
            done += 1
            yield Record(line, block.tree)
            continue
        gold, system, is_shared = _read_on(map(sentences.__getitem__, range(done, len(sentences))), block, blocks)
        if not is_shared:
            raise _difference(path, examples[done : done + len(gold)], system)
        done += len(gold)
        for _ in gold[1:]:
            next(gold_words)
        is_malformed = not all(is_tree(block.tree.heads) for block in system)
        yield from (Record(line, tree) for tree in _project(gold, system, is_malformed))
    if done < len(examples):
        problem = f"the file ends after {done:,} of the suite's {len(examples):,} sentences."
        raise InputError(path, problem, "It was cut short. Predict on the whole suite.", line)


def _read_on(
    sentences: Iterator[Sentence], first: Block, blocks: Iterator[Block]
) -> tuple[list[Sentence], list[Block], bool]:
    """Read on in both until a sentence ends at the same character, and say so, or until they differ."""
    gold: list[Sentence] = []
    system, gold_rest, system_rest = [first], "", _text(first)  # each side's text beyond what both have read
    while True:
        if not gold_rest and (sentence := next(sentences, None)):
            gold.append(sentence)
            gold_rest = _text(sentence)
        elif gold_rest and not system_rest and (block := next(blocks, None)):
            system.append(block)
            system_rest = _text(block)
        else:
            return gold, system, False
        shared = Prefix.similarity(gold_rest, system_rest)
        gold_rest, system_rest = gold_rest[shared:], system_rest[shared:]
        if not gold_rest and not system_rest:
            return gold, system, True


def _difference(path: Path, gold: list[Gold], system: list[Block]) -> InputError:
    sides: list[Sequence[Tokenised]] = [[example.input for example in gold], system]
    place = Prefix.similarity(*("".join(map(_text, side)) for side in sides))
    there, here = (next((word for word in _words(side) if word.end > place), None) for side in sides)
    wanted = "the suite has ended"
    if there:
        ids = [example.id for example in gold for _ in example.input.words]
        wanted = f"{quote(there.form)} in sentence {ids[there.number]}"
    places = [(block, word) for block in system for word in range(len(block.words))]
    block, word = places[here.number if here else -1]
    problem = (
        f"the text differs from the suite's ({quote(here.form) if here else 'the end of the file'} here, {wanted})."
    )
    remedy = f"{PREDICT_AGAIN}\nIf the words were changed on purpose, use --match position."
    return InputError(path, problem, remedy, block.line_of(path, word))


def _project(gold: list[Sentence], system: list[Block], is_malformed: bool) -> list[Tree]:
    places = [(number, place) for number, sentence in enumerate(gold) for place in range(len(sentence.words))]
    system_words = [word for block in system for word in block.words]
    partners: list[tuple[int, int] | None] = [*places]  # of each system word: gold's sentence and the place in it
    if system_words != [word for sentence in gold for word in sentence.words]:
        partners = [None] * len(system_words)
        for ours, theirs in _partners(_words(gold), _words(system)):
            partners[theirs.number] = places[ours.number]

    heads = [[NO_HEAD] * len(sentence.words) for sentence in gold]
    labels = [["_"] * len(sentence.words) for sentence in gold]
    surplus = [-len(sentence.words) for sentence in gold]
    number = done = 0
    for block in system:
        own = partners[done : (done := done + len(block.words))]
        for partner, head, label in zip(own, block.tree.heads, block.tree.labels, strict=True):
            if partner:
                number, place = partner
                labels[number][place] = label
                if head == 0:
                    heads[number][place] = 0
                elif head > 0 and (parent := own[head - 1]) and parent[0] == number:
                    heads[number][place] = parent[1] + 1
            surplus[number] += 1  # a word with no partner counts in the sentence of the one before it
    return list(map(Tree, map(tuple, heads), map(tuple, labels), surplus, repeat(is_malformed)))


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
