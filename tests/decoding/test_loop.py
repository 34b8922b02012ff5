"""The loop and its policies, on a model whose every probability is known."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
import torch

from regress.decoding.loop import Together
from regress.decoding.policies import score_paths, search
from regress.errors import RegressError
from regress.models.candidates import Proposal

END, ACTIONS, LONGEST = 0, 6, 3
INPUTS = list(range(12))


@cache
def after(item: int, prefix: tuple[int, ...]) -> list[float]:
    return torch.from_numpy(np.random.default_rng([item, *prefix, 9]).normal(size=ACTIONS)).log_softmax(0).tolist()


def has_ended(path) -> bool:
    return len(path) == LONGEST or END in path


class Table:
    def __init__(self, inputs):
        self.rows, self.sizes = [(item, ()) for item in inputs], []

    def finished(self):
        return torch.tensor([has_ended(prefix) for _, prefix in self.rows], dtype=torch.bool)

    def log_probabilities(self):
        assert not self.finished().any()
        self.sizes.append(len(self.rows))
        return torch.tensor([after(*row) for row in self.rows])

    def take(self, actions):
        self.rows = [(item, (*path, new)) for (item, path), new in zip(self.rows, actions.tolist(), strict=True)]

    def keep(self, rows):
        self.rows = [self.rows[row] for row in rows.tolist()]


def plain_beam(item: int, width: int) -> list[tuple[tuple[int, ...], float]]:
    """One input, and no early stop. With no limit on the width, it lists every path."""
    live, finished = [((), 0.0)], []
    while live:
        grown = [((*path, new), score + gain) for path, score in live for new, gain in enumerate(after(item, path))]
        best = sorted(grown, key=lambda entry: -entry[1])[:width]
        finished += [entry for entry in best if has_ended(entry[0])]
        live = [entry for entry in best if not has_ended(entry[0])]
    return sorted(finished, key=lambda entry: -entry[1])[:width]


def as_entries(paths):
    return [(tuple(path.actions), pytest.approx(path.score, abs=1e-5)) for path in paths]


@pytest.mark.parametrize("width", [1, 2, 5, 8, ACTIONS**LONGEST])
def test_the_beam_finds_what_a_plain_beam_does(width):
    expected = [plain_beam(item, width) for item in INPUTS]
    assert list(map(as_entries, search(Table(INPUTS), Proposal("beam", width)))) == expected
    assert list(map(as_entries, search(Table(INPUTS), None, width))) == [own[:1] for own in expected]


def test_finished_rows_leave_the_batch():
    table = Table(INPUTS)
    lengths = [len(path.actions) for [path] in search(table, None)]
    assert table.sizes == [sum(length > step for length in lengths) for step in range(LONGEST)]
    assert table.sizes[-1] < table.sizes[0]


def test_forced_paths_get_their_scores_and_others_none():
    every = dict(plain_beam(1, ACTIONS**LONGEST))
    scores = score_paths(Table([0, 1, 2]), [[], list(map(list, every)), [None, [END, 1], [1]]])
    last = pytest.approx(after(2, ())[1], abs=1e-5)
    assert scores == [[], pytest.approx(list(every.values()), abs=1e-5), [-math.inf, -math.inf, last]]
    assert score_paths(Table([0]), [[]]) == [[]]


@pytest.mark.parametrize("settings", [{"k": 2}, {"k": 50}, {"p": 0.5}, {"p": 0.97}, {"p": 1.0}])
def test_samples_follow_the_truncated_distribution(settings):
    def chance(path):
        total = 1.0
        for step, action in enumerate(path):
            probabilities, kept = np.exp(after(3, path[:step])), {}
            for best in np.argsort(-probabilities):
                if len(kept) < settings.get("k", ACTIONS) and sum(kept.values()) < settings.get("p", 1):
                    kept[best] = probabilities[best]
            total *= kept.get(action, 0) / sum(kept.values())
        return total

    [paths] = search(Table([3]), Proposal("top-k" if "k" in settings else "top-p", 4000, **settings))
    counts, every = Counter(tuple(path.actions) for path in paths), dict(plain_beam(3, ACTIONS**LONGEST))
    assert all(chance(path) > 0 for path in counts)
    assert [counts[path] / 4000 for path in every] == pytest.approx(list(map(chance, every)), abs=0.025)
    assert [path.score for path in paths] == pytest.approx([every[tuple(path.actions)] for path in paths], abs=1e-5)


def test_members_scores_are_averaged_at_each_step():
    [[score]] = score_paths(Together([Table([1]), Table([2])]), [[[4, END]]])
    steps = [torch.tensor([after(1, path), after(2, path)]).mean(0).log_softmax(0) for path in [(), (4,)]]
    assert score == pytest.approx((steps[0][4] + steps[1][END]).item(), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "topk"}, "Did you mean `top-k`"),
        ({"method": "top-k"}, "needs `k`"),
        ({"method": "beam", "p": 0.5}, "has no `p`"),
        ({"method": "beam", "count": 0}, "`count` cannot be 0"),
        ({"method": "top-k", "k": 2.5}, "`k` cannot be 2.5"),
        ({"method": "dropout", "p": 1}, "`p` cannot be 1"),
        ({"method": "top-p", "p": math.nan}, "`p` cannot be nan"),
    ],
)
def test_a_proposal_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(RegressError, match=message):
        Proposal(**settings)
