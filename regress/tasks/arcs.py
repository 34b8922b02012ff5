"""Scoring for dependency parsing: arcs and whole trees."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, compress, starmap
from typing import NamedTuple

import numpy as np

from regress.tasks.data import NO_HEAD, Suite, Tree, Words
from regress.tasks.packed import batched
from regress.tasks.scoring import (
    MISSED,
    OTHER_HEAD,
    Bools,
    Codes,
    Ints,
    Judgement,
    Labels,
    Scorer,
    Tally,
    Units,
    f_score,
)
from regress.tasks.trees import Forest

# Universal Dependencies' tag, then the Penn and Chinese Treebanks', as CoNLL-X files have them.
PUNCTUATION_TAGS = frozenset(["PUNCT", ".", ",", ":", "``", "''", "PU"])
_SENTENCES_AT_ONCE = 1_000  # so that the arrays in between stay small


@lru_cache(maxsize=4096)
def relation(label: str) -> str:
    """A label without its subtype."""
    return label.partition(":")[0].strip()


class _GoldBatch(NamedTuple):
    sizes: Ints  # for each sentence
    has_one_root: Bools
    heads: Ints  # for each word
    relations: Ints


class ArcScorer(Scorer):
    labelled_metric = "las"

    def __init__(self, suite: Suite, with_punctuation: bool) -> None:
        self._relation_codes: Codes[str] = Codes()
        self._batches, scored = [], []
        columns = suite.examples.column("input").field("upos"), suite.examples.column("gold")
        for tags, trees in zip(*(batched(column, _SENTENCES_AT_ONCE) for column in columns), strict=True):
            forest = Forest(trees)
            heads = forest.heads.astype(np.int16)
            self._batches.append(_GoldBatch(forest.sizes, forest.roots() == 1, heads, self._relations(trees)))
            scored.append(np.ones(len(heads), np.bool_) if with_punctuation else ~_punctuation(tags, trees))
        self.scored = np.concatenate(scored)  # for each word, whether its arc is a unit
        self.words = Units("part", "words", np.concatenate([batch.sizes for batch in self._batches]))

        names, codes = list(self._relation_codes), np.concatenate([batch.relations for batch in self._batches])
        labels = Labels(names, codes[self.scored]).in_use()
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
        batches = starmap(self._judge_batch, zip(self._batches, batched(outputs, _SENTENCES_AT_ONCE), strict=True))
        attached, labelled, invalid, surplus = map(np.concatenate, zip(*batches, strict=True))
        arcs, sizes = self.units["uas"], self.words.sizes
        correct = {"uas": attached[self.scored], "las": labelled[self.scored]}
        correct["ucm"], correct["lcm"] = (arcs.per_example(correct[name]) == arcs.sizes for name in ("uas", "las"))
        predicted = sizes + surplus
        tallies = {
            "conll18_uas": Tally(self.words.per_example(attached), predicted, sizes),
            "conll18_las": Tally(self.words.per_example(labelled), predicted, sizes),
        }
        return Judgement(correct, invalid, tallies)

    def _judge_batch(self, gold: _GoldBatch, outputs: list[Tree]) -> tuple[Bools, Bools, Bools, Ints]:
        """Which words have the right head, and the relation too; which trees are invalid; their surplus words."""
        trees = list(map(_fitted, gold.sizes.tolist(), outputs))
        forest = Forest(trees)
        attached = forest.heads == gold.heads
        labelled = attached & (self._relations(trees) == gold.relations)
        not_tree = (forest.per_tree(forest.detached()) > 0) | ((forest.roots() != 1) & gold.has_one_root)
        recut = np.array([tree.surplus_words is not None for tree in trees])
        invalid = np.where(recut, [tree.malformed for tree in trees], not_tree)
        return attached, labelled, invalid, np.array([tree.surplus_words or 0 for tree in trees], np.int64)

    def answers(self, index: int, output: Tree) -> list[str]:
        arcs, (start, end) = self.units["las"], self.words.bounds[index : index + 2].tolist()
        assert arcs.labels is not None
        tree = _fitted(end - start, output)
        made = compress(zip(tree.heads, map(relation, tree.labels), strict=True), self.scored[start:end].tolist())
        wanted = arcs.labels.at(slice(arcs.bounds[index], arcs.bounds[index + 1]))
        return [
            MISSED if head == NO_HEAD else OTHER_HEAD if label == gold else label
            for (head, label), gold in zip(made, wanted, strict=True)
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
