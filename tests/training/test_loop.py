import random
from itertools import chain

import pytest
import torch

from regress.errors import RegressError
from regress.tasks.data import Example
from regress.training.loop import Schedule, fit, learning_rate, shuffled_batches

SCHEDULE = Schedule(epochs=4, batch_tokens=2, learning_rate=0.2)


class Slope(torch.nn.Module):
    """Another family than the parser: it learns the factor between two numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.factor = torch.nn.Parameter(torch.zeros(1))

    def length(self, item):
        return 1

    def loss(self, inputs, golds):
        assert self.training
        return (self.factor * torch.tensor(inputs) - torch.tensor(golds)).square().mean()


class Record:
    def __init__(self) -> None:
        self.shares, self.bests = [], []

    def step_done(self, share_of_training):
        self.shares.append(share_of_training)

    def epoch_done(self, epoch, is_best):
        self.bests.append(is_best)


def examples(factor: float) -> list[Example]:
    return [Example(str(number), float(number), factor * number) for number in range(1, 41)]


def test_it_learns_and_reports_steady_progress():
    model, record = Slope(), Record()
    fit(model, examples(3), SCHEDULE, lambda: {"score": 0}, random.Random(0), record)
    assert model.factor.item() == pytest.approx(3, abs=0.05)
    assert record.shares == pytest.approx([(step + 0.5) / 80 for step in range(80)])


def test_the_weights_of_the_best_epoch_are_kept():
    model, record, factors = Slope(), Record(), []

    def evaluate():
        assert not model.training
        factors.append(model.factor.item())
        return {"first": [0.1, 0.7, 0.6, 0.2][len(factors) - 1], "second": len(factors)}

    best = fit(model, examples(100), SCHEDULE, evaluate, random.Random(0), record)
    assert (best.number, record.bests) == (2, [True, True, False, False])
    assert model.factor.item() == factors[1] != factors[-1]


def test_a_loss_that_is_not_a_number_stops_the_training():
    with pytest.raises(RegressError, match="diverged in epoch 1"):
        fit(Slope(), examples(float("nan")), SCHEDULE, lambda: {"score": 0}, random.Random(0), Record())


def test_the_learning_rate_rises_then_falls_to_zero():
    shares = [0, SCHEDULE.warmup / 2, SCHEDULE.warmup, (1 + SCHEDULE.warmup) / 2, 1]
    assert [learning_rate(SCHEDULE, share) for share in shares] == pytest.approx([0, 0.1, 0.2, 0.1, 0])


def test_batches_hold_each_example_once_within_the_budget_and_change_each_epoch():
    shuffler = random.Random(0)
    lengths = shuffler.choices(range(1, 20), k=300)
    first, second = (shuffled_batches(lengths, 60, shuffler) for _ in range(2))
    assert sorted(chain(*first)) == list(range(300))
    assert all(len(batch) * max(lengths[index] for index in batch) <= 60 for batch in first)
    assert set(map(frozenset, first)) != set(map(frozenset, second))
