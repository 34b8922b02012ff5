"""Dependency parsing: arcs and whole trees."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from regress.errors import InputError, quote
from regress.tasks.base import Examples, Task
from regress.tasks.conllu import Block, format_sentence, read_conllu
from regress.tasks.data import NO_HEAD, Example, Predictions, Sentence, Suite, Tree
from regress.tasks.lines import Comments
from regress.tasks.metadata import as_words
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, check_lengths, pair
from regress.tasks.raw_text import align
from regress.tasks.scoring import MISSED, Judgement, Scorer, Tally, Units, f_score
from regress.tasks.tables import Row, Table, is_json_lines, read_table
from regress.tasks.trees import Forest

# Universal Dependencies' tag, then the Penn and Chinese Treebanks', as CoNLL-X files have them.
PUNCTUATION_TAGS = frozenset(["PUNCT", ".", ",", ":", "``", "''", "PU"])
RELATION_NAMES = ("deprels", "deprel", "labels", "relations")
OTHER_HEAD = "(another head)"


@lru_cache(maxsize=4096)
def relation(label: str) -> str:
    """A label without its subtype."""
    return intern(label.partition(":")[0])


class Dependency(Task):
    name = "dependency"
    example_type = Example[Sentence, Tree]
    output_type = Tree
    input_names = ("words", "tokens")
    gold_names = ("heads", "head")
    prediction_names = ("pred_heads", "pred_head", "predicted_heads", "predicted_head")

    def read_gold(self, path: Path, options: ReadOptions) -> list[Example[Any, Any]]:
        examples, comments = [], Comments()
        for block in read_conllu(path):
            if NO_HEAD in block.tree.heads:
                word = block.tree.heads.index(NO_HEAD)
                problem = f"the head of {quote(block.words[word])} is not a word of its sentence."
                raise InputError(
                    path, problem, "Gold needs a head for every word: its number, or 0.", block.line_of(word)
                )
            upos = () if block.upos.count("_") == len(block.upos) else block.upos
            sentence = Sentence(tuple(map(intern, block.words)), upos, block.multiword_tokens)
            sentence_id, meta = comments.read(block.comments())
            examples.append(Example(sentence_id, sentence, block.tree, meta, block.line))
        if examples:
            forest = Forest([example.gold for example in examples])
            if (cycles := np.flatnonzero(forest.per_tree(forest.detached()))).size:
                problem = "this sentence's heads form a cycle."
                raise InputError(path, problem, "Gold must be a tree. Correct them.", examples[cycles[0]].line)
        return examples

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> list[Record]:
        if is_json_lines(path):
            records = self.records_from_table(read_table(path, (), options.columns), examples, options)
        elif options.match == "position":
            records = [Record(block.line, block.tree) for block in _in_suite_order(path, examples)]
            records = pair(path, records, examples, self.words, check_text=False)
        else:
            return align(path, _in_suite_order(path, examples), examples)
        sizes = [len(record.output.heads) for record in records]
        check_lengths(path, records, sizes, examples, self.words)
        return records

    def output_from(self, table: Table, row: Row, column: str) -> Tree:
        heads = [int(head) if head.isdecimal() and len(head) < 7 else NO_HEAD for head in as_words(row[column])]
        prefix = column.partition("head")[0]  # `pred_head` goes with `pred_deprel`
        relations = table.column("relations", [prefix + name for name in RELATION_NAMES])
        return Tree(tuple(heads), as_words(row.get(relations or table.required_column("relations", RELATION_NAMES))))

    def repeats_gold(self, example: Example[Sentence, Tree], output: Tree) -> bool:
        return output.heads == example.gold.heads

    def as_json(self, output: Tree) -> Row:
        return {"heads": output.heads, "deprels": output.labels}

    def write_predictions(self, suite: Suite, predictions: Predictions) -> str:
        return "".join(map(format_sentence, suite.examples, predictions.outputs))

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return DependencyScorer(suite, options.punctuation == "include")

    def words(self, example: Example[Sentence, Tree]) -> Sequence[str]:
        return example.input.words

    def labels_of(self, output: Tree) -> Iterable[str]:
        return map(relation, output.labels)

    def rename_labels(self, output: Tree, mapping: Mapping[str, str]) -> Tree:
        labels = tuple(mapping.get(label) or mapping.get(relation(label), label) for label in output.labels)
        return replace(output, labels=labels)


def _in_suite_order(path: Path, examples: Examples) -> Iterator[Block]:
    """The file's sentences, put in order if they carry exactly the suite's ids. Parsers also number their own."""
    blocks = read_conllu(path, with_upos=False)
    for place, block in enumerate(blocks):
        if place < len(examples) and block.words == examples[place].input.words:
            yield block
            continue
        own_id = Comments().read(block.comments())[0]
        if place < len(examples) and own_id == examples[place].id:
            yield block
            continue
        wanted = [example.id for example in examples[place:]]
        if own_id not in wanted:
            yield from chain([block], blocks)
            return
        remaining = [block, *blocks]
        by_id = {Comments().read(block.comments())[0]: block for block in remaining}
        same_ids = len(remaining) == len(wanted) and by_id.keys() == set(wanted)
        yield from [by_id[key] for key in wanted] if same_ids else remaining


class DependencyScorer(Scorer):
    labelled_metric = "las"

    def __init__(self, suite: Suite, with_punctuation: bool) -> None:
        self._examples: list[Example[Sentence, Tree]] = suite.examples
        self._with_punctuation = with_punctuation
        trees = [example.gold for example in self._examples]
        self._gold = Forest(trees)
        self._relations = _relations(trees)
        self.scored = np.fromiter(chain.from_iterable(map(self.scored_words, self._examples)), np.bool_)
        labels = self._relations[self.scored].tolist()
        arcs = Units("part", "arcs", self._gold.per_tree(self.scored), labels)
        sentences = Units.whole("trees", len(trees))
        self.units = {"uas": arcs, "las": arcs, "ucm": sentences, "lcm": sentences}
        self.scores = {"conll18_uas": f_score(), "conll18_las": f_score()}
        self.conventions = {
            "punctuation": "included" if with_punctuation else "left out by gold's tags, except in the conll18 scores",
            "relation subtypes": "ignored",
        }

    def scored_words(self, example: Example[Sentence, Tree]) -> list[bool]:
        if self._with_punctuation:
            return [True] * len(example.input.words)
        if example.input.upos:
            return [tag not in PUNCTUATION_TAGS for tag in example.input.upos]
        return [label != "punct" for label in example.gold.labels]

    def judge(self, outputs: Sequence[Tree]) -> Judgement:
        trees = list(map(_fitted, self._examples, outputs))
        gold, forest = self._gold, Forest(trees)
        attached = forest.heads == gold.heads
        labelled = attached & (_relations(trees) == self._relations)
        correct = {"uas": attached[self.scored], "las": labelled[self.scored]}
        correct["ucm"] = gold.per_tree(self.scored & ~attached) == 0
        correct["lcm"] = gold.per_tree(self.scored & ~labelled) == 0

        not_tree = (forest.per_tree(forest.detached()) > 0) | ((forest.roots() != 1) & (gold.roots() == 1))
        recut = np.array([tree.surplus_words is not None for tree in trees])
        invalid = np.where(recut, [tree.malformed for tree in trees], not_tree)
        predicted = gold.sizes + np.array([tree.surplus_words or 0 for tree in trees], np.int64)
        tallies = {
            "conll18_uas": Tally(gold.per_tree(attached), predicted, gold.sizes),
            "conll18_las": Tally(gold.per_tree(labelled), predicted, gold.sizes),
        }
        return Judgement(correct, invalid, tallies)

    def answers(self, index: int, output: Tree) -> list[str]:
        example = self._examples[index]
        tree = _fitted(example, output)
        answers = []
        for head, label, gold_label in zip(tree.heads, tree.labels, example.gold.labels, strict=True):
            same = relation(label) == relation(gold_label)
            answers.append(MISSED if head == NO_HEAD else OTHER_HEAD if same else relation(label))
        return list(compress(answers, self.scored_words(example)))


def _relations(trees: Iterable[Tree]) -> NDArray[np.object_]:
    labels = list(chain.from_iterable([tree.labels for tree in trees]))
    relations = {label: relation(label) for label in set(labels)}
    return np.fromiter(map(relations.__getitem__, labels), np.object_, len(labels))


def _fitted(example: Example[Sentence, Tree], tree: Tree) -> Tree:
    """The tree, or one with no answers if it does not have an arc for each word."""
    size = len(example.input.words)
    return tree if len(tree.heads) == len(tree.labels) == size else Tree((NO_HEAD,) * size, ("_",) * size)
