"""Dependency parsing: reading and writing trees."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from regress.errors import InputError, quote
from regress.tasks.arcs import ArcScorer, relation
from regress.tasks.base import Task
from regress.tasks.conllu import Block, format_sentence, read_conllu
from regress.tasks.data import NO_HEAD, Example, Examples, Predictions, Sentence, Suite, Tree, Words
from regress.tasks.json_lines import Row, is_json_lines
from regress.tasks.limits import MAX_WORDS
from regress.tasks.metadata import Comments, as_words
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Packed, batched
from regress.tasks.pairing import Record, Records, check_lengths, pair
from regress.tasks.raw_text import align
from regress.tasks.scoring import Ints, Scorer
from regress.tasks.tables import Table, read_table
from regress.tasks.trees import Forest

RELATION_NAMES = ("deprels", "deprel", "labels", "relations")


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
        return ArcScorer(suite, options.punctuation == "include")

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
        for place, (name, block) in enumerate(zip(ids, blocks, strict=False)):
            if block.id() == name:
                yield block
            else:
                yield from _by_id(chain([block], blocks), examples, place)
    yield from blocks


def _by_id(blocks: Iterable[Block], examples: Examples, start: int) -> Iterable[Block]:
    """In the order of the examples from `start` on, if they have exactly their ids, and else as they came."""
    kept: Packed[Block] = Packed(Block)
    place_of: dict[str, int] = {}
    for place, block in enumerate(blocks):
        place_of[block.id()] = place
        kept.append(replace(block, comments=""))
    order = [place_of.get(name, -1) for name in islice(examples.column("id"), start, None)]
    if len(order) != len(kept) or -1 in order:
        return kept

    def has_golds_words(places: Iterable[int]) -> bool:
        wanted = islice(examples.column("input").field("words"), start, None)
        return all(kept[place].words == words for place, words in zip(places, wanted, strict=True))

    # A parser's own numbers may by chance be gold's ids, which are then in another order.
    is_renumbered = has_golds_words(range(len(kept))) and not has_golds_words(order)
    return kept if is_renumbered else map(kept.__getitem__, order)
