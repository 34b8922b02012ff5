"""The best single-root dependency tree, crossing arcs allowed, for a whole batch at once.

This is Chu-Liu/Edmonds. Let every node take its best head. If that makes a tree with one root, it is the answer.
If not, let every node take its best head *among the words*. That must close a cycle, and some best tree keeps all of
the cycle's arcs but one, so the cycle can be merged into one node and the question asked again. Keeping the root out of
the cycle search acts as an infinite penalty on root arcs, which is what makes the result the best tree with one root.

Each round merges one cycle in every unfinished sentence, so Python's work grows with the rounds, not with the batch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

ROOT = 0


def best_trees(scores: NDArray[np.floating], lengths: Indices) -> Indices:
    """The head of each word in the highest-scoring tree of each sentence.

    scores: (batch, size, size), where `scores[b, d, h]` is for head `h` of dependent `d`, and position 0 is the root.
        Arcs into the root, from a word to itself or to do with padding are ignored. The others must be finite.
    lengths: (batch,), the words in each sentence, not counting the root.
    Returns (batch, size), with 0 at the root and in the padding. Ties are broken alike whatever else is in the batch.
    """
    if not lengths.any():
        return np.zeros(scores.shape[:2], dtype=np.intp)
    graph = _Graph(scores, lengths)
    merges = []
    rows = np.flatnonzero(lengths)
    while len(rows := graph.settle_trees(rows)):
        merges.append(graph.merge_one_cycle(rows))
    for merge in reversed(merges):
        graph.split(merge)
    return graph.head


class _Merge(NamedTuple):
    """What it takes to undo one round of merging. Each field has one entry for each of `rows`."""

    rows: Indices
    node: Indices  # the member of the cycle that stands for all of it afterwards
    head: Indices  # that member's arc within the cycle
    dependent: Indices
    node_of: Indices  # (rows, size), before the merge


class _Graph:
    """A batch of graphs whose nodes are groups of words. A node has the position of one of its words."""

    def __init__(self, scores: NDArray[np.floating], lengths: Indices) -> None:
        batch, size, _ = scores.shape
        positions = np.arange(size)
        is_real = positions <= lengths[:, None]
        self.is_node: Mask = is_real & (positions != ROOT)
        is_arc = self.is_node[:, :, None] & is_real[:, None, :] & (positions[:, None] != positions)
        if not np.isfinite(scores).all(where=is_arc):
            raise ValueError("Arc scores must be finite.")

        self.node_of: Indices = np.tile(positions, (batch, 1))
        # By (sentence, node, head word): the best arc's score, and the word of the node at which it enters.
        self.score: NDArray[np.float64] = np.where(is_arc, scores, np.float64(-np.inf))
        self.entry: NDArray[np.int32] = np.tile(positions.astype(np.int32)[:, None], (batch, 1, size))
        # By (sentence, node): the arc it has chosen. Until the sentence is settled, that is its best from a word.
        self.head: Indices = np.where(self.is_node, _best_word(self.score), ROOT)
        self.dependent: Indices = self.node_of.copy()

    def settle_trees(self, rows: Indices) -> Indices:
        """Finish the sentences in which each node's best arc makes a single-root tree. Returns the others."""
        by_row, nodes = rows[:, None], np.arange(self.head.shape[1])
        prefers_root = self.is_node[rows] & (self.score[rows, :, ROOT] >= self.score[by_row, nodes, self.head[rows]])
        reaches_root = _far_ancestors(np.where(prefers_root, ROOT, self._parents(rows))) == ROOT
        is_tree: Mask = reaches_root.all(axis=1) & (prefers_root.sum(axis=1) == 1)

        done, top = rows[is_tree], prefers_root[is_tree].argmax(axis=1)
        self.head[done, top] = ROOT
        self.dependent[done, top] = self.entry[done, top, ROOT]
        return rows[~is_tree]

    def merge_one_cycle(self, rows: Indices) -> _Merge:
        by_row, each = rows[:, None], np.arange(len(rows))
        cycle = _first_cycle(self._parents(rows))
        node = cycle[:, 0]
        merge = _Merge(rows, node, self.head[rows, node], self.dependent[rows, node], self.node_of[rows])

        is_inside = (merge.node_of[:, None, :] == cycle[:, :, None]).any(axis=1)
        self.node_of[rows] = np.where(is_inside, node[:, None], merge.node_of)
        self.is_node[by_row, cycle] = cycle == node[:, None]

        # An arc into the cycle replaces the arc of the member it enters, so it is worth the difference.
        gain = self.score[by_row, cycle] - self.score[by_row, cycle, self.head[by_row, cycle]][:, :, None]
        entered = cycle[each[:, None], gain.argmax(axis=1)]
        self.entry[rows, node] = self.entry[by_row, entered, np.arange(entered.shape[1])]
        self.score[rows, node] = np.where(is_inside, -np.inf, gain.max(axis=1))

        self.head[rows, node] = head = _best_word(self.score[rows, node])
        self.dependent[rows, node] = self.entry[rows, node, head]
        return merge

    def split(self, merge: _Merge) -> None:
        """Hand a merged node's arc to the member it enters. The other members keep their arcs within the cycle."""
        rows, node = merge.rows, merge.node
        head, dependent = self.head[rows, node], self.dependent[rows, node]
        entered = merge.node_of[np.arange(len(rows)), dependent]
        self.head[rows, node], self.dependent[rows, node] = merge.head, merge.dependent
        self.head[rows, entered], self.dependent[rows, entered] = head, dependent

    def _parents(self, rows: Indices) -> Indices:
        """(rows, size): the node that holds each node's head. Positions that are not nodes hang from the root."""
        return np.where(self.is_node[rows], self.node_of[rows[:, None], self.head[rows]], ROOT)


def _best_word(scores: NDArray[np.float64]) -> Indices:
    """The position of the highest score along the last axis, leaving out the root's."""
    best: Indices = scores[..., 1:].argmax(axis=-1) + 1
    return best


def _far_ancestors(parents: Indices) -> Indices:
    """(rows, size): where each node ends up after `size` or more steps towards its head: the root, or on a cycle."""
    by_row = np.arange(len(parents))[:, None]
    for _ in range(parents.shape[1].bit_length()):
        parents = parents[by_row, parents]
    return parents


def _first_cycle(parents: Indices) -> Indices:
    """(rows, longest cycle): each row's cycle with the lowest node, from that node on. Shorter cycles repeat."""
    each = np.arange(len(parents))
    ancestors = _far_ancestors(parents)
    start = np.where(ancestors == ROOT, parents.shape[1], ancestors).min(axis=1)
    members, is_closed = [start], np.zeros(len(parents), dtype=bool)
    while True:
        following = parents[each, members[-1]]
        is_closed |= following == start
        if is_closed.all():
            return np.stack(members, axis=1)
        members.append(following)
