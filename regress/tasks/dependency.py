"""Dependency parsing: arcs and whole trees."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from regress.errors import InputError, quote
from regress.tasks.base import Task
from regress.tasks.conllu import Block, format_sentence, read_conllu
from regress.tasks.data import NO_HEAD, Example, Examples, Predictions, Sentence, Suite, Tree, Words
from regress.tasks.limits import MAX_WORDS
from regress.tasks.lines import Comments
from regress.tasks.metadata import as_words
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Packed, batched
from regress.tasks.pairing import Record, Records, check_lengths, pair
from regress.tasks.raw_text import align
from regress.tasks.scoring import MISSED, Bools, Codes, Ints, Judgement, Labels, Scorer, Tally, Units, f_score
from regress.tasks.tables import Row, Table, is_json_lines, read_table
from regress.tasks.trees import Forest

# Universal Dependencies' tag, then the Penn and Chinese Treebanks', as CoNLL-X files have them.
PUNCTUATION_TAGS = frozenset(["PUNCT", ".", ",", ":", "``", "''", "PU"])
RELATION_NAMES = ("deprels", "deprel", "labels", "relations")
OTHER_HEAD = "(another head)"


@lru_cache(maxsize=4096)
def relation(label: str) -> str:
    """A label without its subtype."""
    return label.partition(":")[0]


class Dependency(Task):
    name = "dependency"
    example_type = Example[Sentence, Tree]
    output_type = Tree
    input_names = ("words", "tokens")
    gold_names = ("heads", "head")
    prediction_names = ("pred_heads", "pred_head", "predicted_heads", "predicted_head")

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        comments = Comments()
        for blocks in batched(read_conllu(path)):
            _check_trees(path, blocks)
            for block in blocks:
                upos = () if block.upos.count("_") == len(block.upos) else block.upos
                sentence_id, meta = comments.read(block.comments.split("\n")[:-1])
                yield Example(
                    sentence_id, Sentence(block.words, upos, block.multiword_tokens), block.tree, meta, block.line
                )

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        if is_json_lines(path):
            records = self.records_from_table(read_table(path, (), options.columns), examples, options)
        elif options.match == "position":
            records = self.records(Record(block.line, block.tree) for block in _in_suite_order(path, examples))
            records = pair(path, records, examples, self.words, check_text=False)
        else:
            return self.records(align(path, _in_suite_order(path, examples), examples))
        check_lengths(path, records, examples, _sizes(records.column("output")), self.lengths(examples))
        return records

    def output_reader(self, table: Table, column: str) -> Callable[[Row], Tree]:
        prefix = column.partition("head")[0]  # `pred_head` goes with `pred_deprel`
        relations = table.column("relations", [prefix + name for name in RELATION_NAMES])
        relations = relations or table.required_column("relations", RELATION_NAMES)
        return lambda row: Tree(_heads(row[column]), as_words(row.get(relations)))

    def repeats_gold(self, example: Example[Sentence, Tree], output: Tree) -> bool:
        return output.heads == example.gold.heads

    def as_json(self, output: Tree) -> Row:
        return {"heads": output.heads, "deprels": output.labels}

    def write_predictions(self, suite: Suite, predictions: Predictions) -> Iterator[str]:
        return map(format_sentence, suite.examples, predictions.outputs)

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return DependencyScorer(suite, options.punctuation == "include")

    def words(self, item: Sentence) -> Words:
        return item.words

    def lengths(self, examples: Examples) -> Ints:
        return _sizes(examples.column("gold"))

    def labels_of(self, output: Tree) -> Iterable[str]:
        return map(relation, output.labels)

    def rename_labels(self, output: Tree, mapping: Mapping[str, str]) -> Tree:
        labels = tuple(mapping.get(label) or mapping.get(relation(label), label) for label in output.labels)
        return replace(output, labels=labels)


def _check_trees(path: Path, blocks: list[Block]) -> None:
    forest = Forest([block.tree for block in blocks])
    for place in np.flatnonzero(forest.per_tree(forest.detached())):
        block = blocks[place]
        if NO_HEAD not in block.tree.heads:
            raise InputError(
                path, "this sentence's heads form a cycle.", "Gold must be a tree. Correct them.", block.line
            )
        word = block.tree.heads.index(NO_HEAD)
        problem = f"the head of {quote(block.words[word])} is not a word of its sentence."
        raise InputError(
            path, problem, "Gold needs a head for every word: its number, or 0.", block.line_of(path, word)
        )


def _sizes(trees: Packed[Tree]) -> Ints:
    return np.fromiter(map(len, trees.field("heads")), np.int64)


def _heads(cell: object) -> tuple[int, ...]:
    if isinstance(cell, list) and {*map(type, cell)} == {int} and min(cell) >= 0 and max(cell) <= MAX_WORDS:
        return tuple(cell)  # nearly always, so it must be quick
    return tuple(int(head) if head.isdecimal() and len(head) < 7 else NO_HEAD for head in as_words(cell))


def _in_suite_order(path: Path, examples: Examples) -> Iterator[Block]:
    """The file's sentences, put in order if they carry exactly the suite's ids. Parsers also number their own."""
    blocks, ids = read_conllu(path, with_upos=False), examples.column("id")
    first = next(blocks, None)
    blocks = chain([first], blocks) if first else blocks
    if first and first.id() in ids:
        for place, (words, block) in enumerate(zip(examples.column("input").field("words"), blocks, strict=False)):
            if block.words == words or block.id() == ids[place]:
                yield block
            else:
                yield from _by_id(chain([block], blocks), ids[place:])
    yield from blocks


def _by_id(blocks: Iterable[Block], wanted: list[str]) -> Iterable[Block]:
    """In the order of these ids if they are the blocks' own, and else as they came."""
    kept: Packed[Block] = Packed(Block)
    place_of: dict[str, int] = {}
    for place, block in enumerate(blocks):
        place_of[block.id()] = place
        kept.append(replace(block, comments=""))
    if len(kept) == len(wanted) and all(map(place_of.__contains__, wanted)):
        return map(kept.__getitem__, [place_of[name] for name in wanted])
    return kept


class _GoldBatch(NamedTuple):
    """Some sentences. A batch at a time, the arrays in between stay small."""

    forest: Forest
    relations: Ints
    scored: Bools


class DependencyScorer(Scorer):
    labelled_metric = "las"

    def __init__(self, suite: Suite, with_punctuation: bool) -> None:
        self._relation_codes: Codes[str] = Codes()
        self._batches = []
        all_tags, all_trees = suite.examples.column("input").field("upos"), suite.examples.column("gold")
        for tags, trees in zip(batched(all_tags), batched(all_trees), strict=True):
            forest = Forest(trees)
            scored = np.ones(len(forest.heads), np.bool_) if with_punctuation else ~_punctuation(tags, trees)
            self._batches.append(_GoldBatch(forest, self._relations(trees), scored))
        self.scored = np.concatenate([batch.scored for batch in self._batches])
        self._sizes = np.concatenate([batch.forest.sizes for batch in self._batches])
        self.words = Units("part", "words", self._sizes)

        gold_relations = np.concatenate([batch.relations[batch.scored] for batch in self._batches])
        used = np.flatnonzero(np.bincount(gold_relations))
        names = list(self._relation_codes)
        codes = np.zeros(len(names), np.min_scalar_type(len(used)))
        codes[used] = np.arange(len(used))
        labels = Labels([names[code] for code in used], codes[gold_relations]) if len(used) else None
        self.unscored_labels = set(names).difference(labels.names if labels else ())
        arcs = Units("part", "arcs", self.words.per_example(self.scored), labels)
        whole = Units.whole("trees", len(suite.examples))
        self.units = {"uas": arcs, "las": arcs, "ucm": whole, "lcm": whole}
        self.scores = {"conll18_uas": f_score(), "conll18_las": f_score()}
        self.conventions = {
            "punctuation": "included" if with_punctuation else "left out by gold's tags, except in the conll18 scores",
            "relation subtypes": "ignored",
        }

    def _relations(self, trees: list[Tree]) -> Ints:
        """A code for each word's relation."""
        labels: Codes[str] = Codes()
        coded = labels.of(chain.from_iterable([tree.labels for tree in trees]))
        relations = self._relation_codes.of(map(relation, labels))
        return relations.astype(np.min_scalar_type(len(self._relation_codes)))[coded]

    def judge(self, outputs: Sequence[Tree]) -> Judgement:
        batches = starmap(self._judge_batch, zip(self._batches, batched(outputs), strict=True))
        attached, labelled, invalid, surplus = map(np.concatenate, zip(*batches, strict=True))
        arcs = self.units["uas"]
        correct = {"uas": attached[self.scored], "las": labelled[self.scored]}
        correct["ucm"], correct["lcm"] = (arcs.per_example(correct[name]) == arcs.sizes for name in ("uas", "las"))
        predicted = self._sizes + surplus
        tallies = {
            "conll18_uas": Tally(self.words.per_example(attached), predicted, self._sizes),
            "conll18_las": Tally(self.words.per_example(labelled), predicted, self._sizes),
        }
        return Judgement(correct, invalid, tallies)

    def _judge_batch(self, gold: _GoldBatch, outputs: list[Tree]) -> tuple[Bools, Bools, Bools, Ints]:
        """Which words have the right head, and the relation too; which trees are invalid; their surplus words."""
        trees = list(map(_fitted, gold.forest.sizes.tolist(), outputs))
        forest = Forest(trees)
        attached = forest.heads == gold.forest.heads
        labelled = attached & (self._relations(trees) == gold.relations)
        not_tree = (forest.per_tree(forest.detached()) > 0) | ((forest.roots() != 1) & (gold.forest.roots() == 1))
        recut = np.array([tree.surplus_words is not None for tree in trees])
        invalid = np.where(recut, [tree.malformed for tree in trees], not_tree)
        return attached, labelled, invalid, np.array([tree.surplus_words or 0 for tree in trees], np.int64)

    def answers(self, index: int, output: Tree) -> list[str]:
        arcs, (start, end) = self.units["las"], self.words.bounds[index : index + 2].tolist()
        assert arcs.labels is not None
        tree, names = _fitted(end - start, output), arcs.labels.names
        made = compress(zip(tree.heads, map(relation, tree.labels), strict=True), self.scored[start:end].tolist())
        gold = arcs.labels.codes[arcs.bounds[index] : arcs.bounds[index + 1]].tolist()
        return [
            MISSED if head == NO_HEAD else OTHER_HEAD if label == names[code] else label
            for (head, label), code in zip(made, gold, strict=True)
        ]


def _punctuation(tags: list[Words], trees: list[Tree]) -> Bools:
    """For each word, by gold's tag or, where there are no tags, by its relation."""
    flags = (
        map(PUNCTUATION_TAGS.__contains__, upos) if upos else map("punct".__eq__, tree.labels)
        for upos, tree in zip(tags, trees, strict=True)
    )
    return np.fromiter(chain.from_iterable(flags), np.bool_)


def _fitted(size: int, tree: Tree) -> Tree:
    """The tree, or one with no answers if it does not have an arc for each word."""
    return tree if len(tree.heads) == len(tree.labels) == size else Tree((NO_HEAD,) * size, ("_",) * size)
