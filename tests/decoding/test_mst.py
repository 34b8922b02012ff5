from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress.decoding.mst import best_trees


def is_single_root_tree(heads) -> bool:
    reached = {0}
    while grown := {word for word, head in enumerate(heads, start=1) if head in reached} - reached:
        reached |= grown
    return len(reached) == len(heads) + 1 and list(heads).count(0) == 1


@cache
def all_trees(length: int) -> np.ndarray:
    return np.array([heads for heads in product(range(length + 1), repeat=length) if is_single_root_tree(heads)])


def tree_score(scores: np.ndarray, heads: np.ndarray) -> np.ndarray:
    return scores[np.arange(1, heads.shape[-1] + 1), heads].sum(axis=-1)


def draw_scores(kind: str, seed: int, batch: int, size: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    scores = random.normal(size=(batch, size, size))
    if kind == "ties":
        return scores.round()
    if kind == "equal":
        return np.zeros_like(scores)
    if kind == "all want the root":
        scores[:, :, 0] += 5
    if kind == "none wants the root":
        scores[:, :, 0] -= 5
    if kind == "pairs":  # symmetric scores make many cycles, and cycles of cycles
        scores += scores.transpose(0, 2, 1) * 0.9
    return scores


KINDS = st.sampled_from(["plain", "ties", "equal", "all want the root", "none wants the root", "pairs"])
SEEDS = st.integers(0, 2**32)


def test_the_enumeration_finds_cayleys_number_of_trees():
    assert [len(all_trees(length)) for length in range(1, 7)] == [length ** (length - 1) for length in range(1, 7)]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(KINDS, SEEDS, st.lists(st.integers(1, 6), min_size=1, max_size=12))
def test_no_enumerated_tree_scores_higher(kind, seed, lengths):
    scores = draw_scores(kind, seed, len(lengths), max(lengths) + 1)
    for matrix, row, length in zip(scores, best_trees(scores, np.array(lengths)), lengths, strict=True):
        heads = row[1 : length + 1]
        assert is_single_root_tree(heads)
        assert tree_score(matrix, heads) == pytest.approx(tree_score(matrix, all_trees(length)).max(), abs=1e-9)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(KINDS, SEEDS, st.lists(st.integers(0, 25), min_size=2, max_size=6))
def test_neighbours_and_padding_change_nothing_even_with_ties(kind, seed, lengths):
    scores = draw_scores(kind, seed, len(lengths), 40)
    for matrix, length in zip(scores, lengths, strict=True):
        matrix[length + 1 :], matrix[:, length + 1 :] = np.nan, np.inf
    for matrix, row, length in zip(scores, best_trees(scores, np.array(lengths)), lengths, strict=True):
        alone = best_trees(matrix[None, : length + 1, : length + 1], np.array([length]))[0]
        assert row.tolist() == alone.tolist() + [0] * (39 - length)


def test_arcs_may_cross():
    heads = [3, 4, 0, 3]
    scores = np.zeros((1, 5, 5), dtype=np.float32)
    scores[0, range(1, 5), heads] = 1
    assert best_trees(scores, np.array([4]))[0, 1:].tolist() == heads


def test_a_thousand_words_give_the_planted_tree():
    """Every word prefers the root, but with one root to give, the chain is best. That takes a merge for each word."""
    scores = np.random.default_rng(0).random((1, 1001, 1001))
    scores[0, :, 0] = 20
    scores[0, range(2, 1001), range(1, 1000)] = 10
    assert best_trees(scores, np.array([1000]))[0, 1:].tolist() == list(range(1000))


def test_a_thousand_words_of_noise_give_a_tree():
    assert is_single_root_tree(best_trees(draw_scores("pairs", 0, 1, 1001), np.array([1000]))[0, 1:])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_not_finite_is_refused(value):
    scores = np.zeros((1, 4, 4))
    scores[0, 2, 3] = value
    with pytest.raises(ValueError, match="finite"):
        best_trees(scores, np.array([3]))


def test_the_scores_are_left_as_they_were():
    scores = draw_scores("pairs", 0, 4, 9)
    before = scores.copy()
    best_trees(scores, np.array([8, 8, 3, 1]))
    assert np.array_equal(scores, before)
