"""The k best single-root dependency trees, exactly, for a whole batch at once.

This is Lawler's method. Taking the best tree out of a set of trees splits the rest into one part for each word: the
trees that first differ from it at that word. The next best tree is the best of some part. Few parts are ever solved:
letting each word take its best head gives a bound on a part, and it is solved only if that bound comes to the top.
"""

import numpy as np
from numpy.typing import NDArray

from regress.decoding.mst import ROOT, Indices, Mask, best_trees

SOLVED_AT_ONCE = 3  # of one sentence's parts: a few more trees, for far fewer rounds


def k_best_trees(scores: NDArray[np.floating], lengths: Indices, k: int) -> tuple[Indices, Indices]:
    """Heads (batch, k, size), the best tree first, and how many trees (batch,) were found: a short sentence has few.

    `scores` and `lengths` are as for `best_trees`.
    """
    parts = _Parts(scores, lengths, k)
    rows = np.arange(len(lengths))
    parts.accept(rows, best_trees(scores, lengths), parts.is_arc)
    while len(rows := rows[(parts.found[rows] < k) & np.isfinite(parts.value[rows].max(axis=1))]):
        top = np.argsort(-parts.value[rows], axis=1, kind="stable")[:, :SOLVED_AT_ONCE]
        is_unsolved = ~parts.is_solved[rows[:, None], top] & np.isfinite(parts.value[rows[:, None], top])
        is_wanted = np.logical_and.accumulate(is_unsolved, axis=1)  # not those behind a tree that is already known
        if is_wanted.any():
            parts.solve(rows[is_wanted.nonzero()[0]], top[is_wanted])

        best = parts.value[rows].argmax(axis=1)
        is_next = parts.is_solved[rows, best] & np.isfinite(parts.value[rows, best])
        ready, part = rows[is_next], best[is_next]
        parts.value[ready, part] = -np.inf
        parts.accept(ready, parts.solution[ready, part], parts.arcs_of(ready, part))
    return parts.trees, parts.found


class _Parts:
    """Part `tree * size + word` of a sentence keeps that tree's heads before that word, and bans its head there."""

    def __init__(self, scores: NDArray[np.floating], lengths: Indices, k: int) -> None:
        batch, self.size, _ = scores.shape
        self.lengths = lengths
        self.positions = positions = np.arange(self.size)
        is_real = positions <= lengths[:, None]
        self.is_word: Mask = is_real & (positions != ROOT)
        self.is_arc: Mask = self.is_word[:, :, None] & is_real[:, None, :] & (positions[:, None] != positions)
        self.scores = np.where(self.is_arc, scores, np.float64(0))
        # `best_trees` takes finite scores only. One banned arc at this score puts a tree below every other.
        self.banned_score = -1 - 2 * (lengths + 1) * np.abs(self.scores).max(axis=(1, 2))

        self.found: Indices = np.zeros(batch, np.intp)
        self.trees: Indices = np.zeros((batch, k, self.size), np.intp)
        self.tree_arcs: Mask = np.zeros((batch, k, self.size, self.size), bool)  # those allowed in the tree's own part
        self.value = np.full((batch, k * self.size), -np.inf)  # a bound, or once solved the best tree's score
        self.is_solved: Mask = np.zeros(self.value.shape, bool)
        self.solution = np.zeros((batch, k * self.size, self.size), np.int16)

    def accept(self, rows: Indices, heads: NDArray[np.integer], arcs: Mask) -> None:
        """Take `heads` (rows, size) as the next tree, and bound the parts into which it splits the trees of `arcs`."""
        number = self.found[rows]
        self.trees[rows, number], self.tree_arcs[rows, number] = heads, arcs
        self.found[rows] += 1

        scores, is_word, is_chosen = self.scores[rows], self.is_word[rows], heads[:, :, None] == self.positions
        chosen = scores.sum(axis=2, where=is_chosen)
        other = scores.max(axis=2, where=arcs & ~is_chosen, initial=-np.inf)
        best = np.where(is_word, np.maximum(chosen, other), 0)
        before, after = chosen.cumsum(axis=1) - chosen, best[:, ::-1].cumsum(axis=1)[:, ::-1] - best
        self.value[rows[:, None], number[:, None] * self.size + self.positions] = before + other + after

    def arcs_of(self, rows: Indices, parts: Indices) -> Mask:
        """(rows, size, size): the arcs that a part's trees may have."""
        tree, word = np.divmod(parts, self.size)
        is_chosen = self.trees[rows, tree][:, :, None] == self.positions
        offsets = (self.positions - word[:, None])[:, :, None]
        arcs: Mask = self.tree_arcs[rows, tree] & ((offsets > 0) | (is_chosen == (offsets < 0)))
        return arcs

    def solve(self, rows: Indices, parts: Indices) -> None:
        arcs, scores = self.arcs_of(rows, parts), self.scores[rows]
        heads = best_trees(np.where(arcs, scores, self.banned_score[rows, None, None]), self.lengths[rows])
        picks = np.arange(len(rows))[:, None], self.positions, heads
        is_possible = (arcs[picks] | ~self.is_word[rows]).all(axis=1)
        # Summed in order, so that padding cannot change the rounding.
        self.value[rows, parts] = np.where(is_possible, scores[picks].cumsum(axis=1)[:, -1], -np.inf)
        self.solution[rows, parts], self.is_solved[rows, parts] = heads, True
