import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from regress.decoding.k_best import k_best_trees
from tests.decoding.test_mst import KINDS, SEEDS, all_trees, draw_scores, is_single_root_tree, tree_score


@settings(max_examples=60, deadline=None)
@given(KINDS, SEEDS, st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 14))
def test_the_trees_are_the_k_best_of_all(kind, seed, lengths, k):
    scores = draw_scores(kind, seed, len(lengths), max(lengths) + 1)
    trees, counts = k_best_trees(scores, np.array(lengths), k)
    for own_scores, own_trees, count, length in zip(scores, trees, counts, lengths, strict=True):
        found = own_trees[:count, 1 : length + 1]
        expected = np.sort(tree_score(own_scores, all_trees(length)))[::-1][:k]
        np.testing.assert_allclose(tree_score(own_scores, found), expected, atol=1e-9)
        assert len(set(map(tuple, found))) == count
        assert all(map(is_single_root_tree, found))


def test_a_large_k_gives_every_tree_once():
    trees, counts = k_best_trees(draw_scores("pairs", 0, 2, 5), np.array([4, 0]), 100)
    assert counts.tolist() == [64, 1]
    assert sorted(trees[0, :64, 1:].tolist()) == all_trees(4).tolist()


def test_ties_are_broken_alike_in_any_batch():
    scores, lengths = draw_scores("ties", 0, 6, 13), np.array([12, 3, 9, 5, 7, 8])
    together, _ = k_best_trees(scores, lengths, 6)
    for row, size in enumerate(lengths + 1):
        alone, _ = k_best_trees(scores[row : row + 1, :size, :size], lengths[row : row + 1], 6)
        assert alone[0].tolist() == together[row, :, :size].tolist()
