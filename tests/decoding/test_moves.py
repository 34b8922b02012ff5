"""The two sets of moves, against every output there is."""

import copy
from itertools import product

import pytest
import torch

from regress.decoding import brackets, stack
from regress.tasks.limits import MAX_NESTING
from regress.tasks.semantic import MalformedTreeError, parse_tree
from tests.decoding.test_mst import all_trees

LABELS = ("IN:A", "IN:B", "SL:X")


def every_path(moves) -> list[list[int]]:
    moves, paths, finished = copy.deepcopy(moves), [[]], []
    while paths:
        is_finished, allowed = moves.finished(), moves.allowed()
        assert (is_finished | allowed.any(dim=1)).all(), "a dead end"
        finished += [path for path, done in zip(paths, is_finished, strict=True) if done]
        rows, actions = (allowed & ~is_finished[:, None]).nonzero(as_tuple=True)
        paths = [[*paths[row], action] for row, action in zip(rows.tolist(), actions.tolist(), strict=True)]
        moves.keep(rows)
        moves.take(actions)
    return finished


def all_brackets(words: tuple[str, ...], most_nodes: int) -> set[str]:
    """Every string of brackets and these words that the task's own reader accepts."""
    found = set()
    for nodes in range(1, most_nodes + 1):
        for shape in product("[]w", repeat=2 * nodes + len(words) - 2):
            if shape.count("w") != len(words) or shape.count("[") != nodes - 1:
                continue
            for labels in product(LABELS, repeat=nodes):
                unused, unread = iter(labels), iter(words)
                tokens = ("[", *shape, "]")
                text = " ".join(f"[{next(unused)}" if t == "[" else next(unread) if t == "w" else t for t in tokens)
                try:
                    parse_tree(text)
                except MalformedTreeError:
                    continue
                found.add(text)
    return found


@pytest.mark.parametrize("words", range(1, 7))
def test_each_dependency_tree_has_exactly_one_path(words):
    paths = every_path(stack.Stack(torch.arange(8)[None] <= words))
    trees = [stack.heads_from(path, words) for path in paths]
    assert sorted(trees) == all_trees(words).tolist()
    assert list(map(stack.actions_for, trees)) == paths


@pytest.mark.parametrize(("words", "spare_nodes"), [((), 3), (("a",), 2), (("a", "b"), 0)])
def test_each_well_formed_bracketing_has_exactly_one_path(words, spare_nodes):
    paths = every_path(brackets.Brackets(torch.tensor([len(words)]), 3, LABELS, spare_nodes))
    trees = [brackets.tree_from(path, words, LABELS) for path in paths]
    assert sorted(trees) == sorted(all_brackets(words, 2 * len(words) + spare_nodes))
    numbers = {label: action for action, label in enumerate(LABELS, brackets.FIRST_LABEL)}
    assert [brackets.actions_for(tree, words, numbers) for tree in trees] == paths


def test_brackets_never_nest_deeper_than_the_reader_allows():
    words, path = ("a",) * 60, []
    moves = brackets.Brackets(torch.tensor([60]), 60, LABELS, 0)
    while not moves.finished():
        path.append(moves.allowed()[0].nonzero().max().item())  # it opens whenever it may
        moves.take(torch.tensor(path[-1:]))
    assert path.index(brackets.CLOSE) == MAX_NESTING
    assert parse_tree(brackets.tree_from(path, words, LABELS))[0] == words
