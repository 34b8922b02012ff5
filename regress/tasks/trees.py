"""Telling whether heads form a tree, for many sentences at once as flat arrays."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from regress.tasks.data import Tree
from regress.tasks.scoring import Bools, Ints


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        heads = [tree.heads for tree in trees]
        self.sizes: Ints = np.fromiter(map(len, heads), np.int64, len(heads))
        self.heads = np.fromiter(chain.from_iterable(heads), np.int32, int(self.sizes.sum()))
        self._starts = np.cumsum(self.sizes) - self.sizes

    def per_tree(self, flags: Bools) -> Ints:
        return np.add.reduceat(flags, self._starts, dtype=np.int64)

    def roots(self) -> Ints:
        return self.per_tree(self.heads == 0)

    def detached(self) -> Bools:
        """For each word, whether following its heads never reaches the root."""
        count = len(self.heads)
        root, nowhere = count, count + 1
        ancestor = np.repeat(self._starts.astype(np.int32), self.sizes) + self.heads - 1
        ancestor[self.heads == 0] = root
        ancestor[(self.heads < 0) | (self.heads > np.repeat(self.sizes, self.sizes))] = nowhere
        ancestor = np.append(ancestor, np.array([root, nowhere], np.int32))
        for _ in range(int(self.sizes.max(initial=1)).bit_length()):  # each round doubles the steps taken
            ancestor = ancestor[ancestor]
        lost: Bools = ancestor[:count] != root
        return lost


def is_tree(heads: Sequence[int]) -> bool:
    """Whether there is one root, and every word reaches it. For one sentence this is quicker than a `Forest`."""
    if heads.count(0) != 1 or min(heads) < 0 or max(heads) > len(heads):
        return False
    walked_from = [-1] + [0] * len(heads)  # the word from which each was first reached
    for start in range(1, len(heads) + 1):
        word = start
        while not walked_from[word]:
            walked_from[word], word = start, heads[word - 1]
        if walked_from[word] == start:
            return False
    return True
