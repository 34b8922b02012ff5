"""The one training loop. A model family brings its loss, and the caller brings the measure of progress."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

from regress.errors import RegressError
from regress.models.protocols import BatchModel
from regress.running.plan import plan_batches
from regress.tasks.data import Example

ADAM_BETAS = (0.9, 0.95)  # a short memory for the gradient's size suits high learning rates
MAX_GRADIENT_NORM = 1.0


class Trainable(BatchModel, Protocol):
    """A `torch.nn.Module` that has a loss."""

    def loss(self, inputs: Sequence[Any], golds: Sequence[Any]) -> Tensor: ...
    def parameters(self) -> Iterator[nn.Parameter]: ...
    def train(self, mode: bool = True) -> Self: ...


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    batch_tokens: int
    learning_rate: float  # at its peak: it rises over the warm-up, then falls in a straight line to zero
    warmup: float = 0.04  # as a share of all steps
    weight_decay: float = 0.0


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    dev_scores: dict[str, float]  # the first one decides which epoch is kept
    seconds: float

    @property
    def score(self) -> float:
        return next(iter(self.dev_scores.values()))


class Observer(Protocol):
    def step_done(self, share_of_training: float) -> None: ...
    def epoch_done(self, epoch: Epoch, is_best: bool) -> None: ...


def fit(
    model: Trainable,
    examples: Sequence[Example[Any, Any]],
    schedule: Schedule,
    evaluate: Callable[[], dict[str, float]],
    shuffler: random.Random,
    observer: Observer,
) -> Epoch:
    """Train the model, and leave it in evaluation mode with the weights of its best epoch, which is returned."""
    parameters = list(model.parameters())
    optimizer = torch.optim.AdamW(parameters, betas=ADAM_BETAS, weight_decay=schedule.weight_decay, fused=True)
    lengths = [model.length(example.input) for example in examples]
    epochs: list[Epoch] = []

    for number in range(1, schedule.epochs + 1):
        started = time.perf_counter()
        model.train()
        batches = shuffled_batches(lengths, schedule.batch_tokens, shuffler)
        losses = []  # they stay on the device, so that a GPU is not stopped at each step to report one
        for step, batch in enumerate(batches):
            share = (number - 1 + (step + 0.5) / len(batches)) / schedule.epochs
            optimizer.param_groups[0]["lr"] = learning_rate(schedule, share)
            loss = model.loss([examples[index].input for index in batch], [examples[index].gold for index in batch])
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
            optimizer.step()
            losses.append(loss.detach())
            observer.step_done(share)

        mean_loss = torch.stack(losses).mean()
        if not mean_loss.isfinite():
            raise RegressError(f"Training diverged in epoch {number}: the loss is {mean_loss}.\nTry another --seed.")
        model.train(False)
        epochs.append(Epoch(number, mean_loss.item(), evaluate(), time.perf_counter() - started))
        best = max(reversed(epochs), key=lambda epoch: epoch.score)  # of equals, the one trained longest
        if best is epochs[-1]:
            best_weights = [parameter.detach().clone() for parameter in parameters]
        observer.epoch_done(epochs[-1], best is epochs[-1])

    for parameter, weights in zip(parameters, best_weights, strict=True):
        parameter.detach().copy_(weights)
    return best


def learning_rate(schedule: Schedule, share: float) -> float:
    """The rate when `share` of the training, from 0 to 1, is done."""
    return schedule.learning_rate * min(share / schedule.warmup, (1 - share) / (1 - schedule.warmup))


def shuffled_batches(lengths: Sequence[int], token_budget: int, shuffler: random.Random) -> list[list[int]]:
    """Every index once, in batches of similar length whose members and order change from epoch to epoch."""
    order = shuffler.sample(range(len(lengths)), len(lengths))
    plan = plan_batches([lengths[index] for index in order], token_budget)
    shuffler.shuffle(plan)
    return [[order[place] for place in batch] for batch in plan]
