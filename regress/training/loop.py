"""The one training loop. A model family brings its loss, and the caller brings the measure of progress."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

from regress.errors import RegressError
from regress.models.protocols import BatchModel
from regress.running.plan import plan_batches
from regress.tasks.data import Example
from regress.training.resuming import ResumeFile

ADAM_BETAS = (0.9, 0.95)  # a short memory for the gradient's size suits high learning rates
MAX_GRADIENT_NORM = 1.0


class Trainable(BatchModel, Protocol):
    """A `torch.nn.Module` that has a loss."""

    def loss(self, inputs: Sequence[Any], golds: Sequence[Any]) -> Tensor: ...
    def named_parameters(self) -> Iterator[tuple[str, nn.Parameter]]: ...
    def train(self, mode: bool = True) -> Self: ...


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    batch_tokens: int
    learning_rate: float  # at its peak: it rises over the warm-up, then falls in a straight line to zero
    warmup: float = 0.04  # as a share of all steps
    weight_decay: float = 0.0
    pretrained_share: float = 0.0  # of the learning rate, for a pretrained encoder's weights; 0 leaves them as they are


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
    resume: ResumeFile | None = None,
) -> Epoch:
    """Train the model, and leave it in evaluation mode with the weights of its best epoch, which is returned."""
    run = _Run(model, schedule, shuffler)
    if resume and resume.saved:
        run.restore(resume.saved)
    lengths = [model.length(example.input) for example in examples]

    for number in range(len(run.epochs) + 1, schedule.epochs + 1):
        started = time.perf_counter()
        model.train()
        batches = shuffled_batches(lengths, schedule.batch_tokens, shuffler)
        losses = []  # they stay on the device, so that a GPU is not stopped at each step to report one
        for step, batch in enumerate(batches):
            share = (number - 1 + (step + 0.5) / len(batches)) / schedule.epochs
            losses.append(run.step([examples[index] for index in batch], learning_rate(schedule, share)))
            observer.step_done(share)

        mean_loss = torch.stack(losses).mean()
        if not mean_loss.isfinite():
            if resume:
                resume.remove()  # it would only diverge again
            raise RegressError(f"Training diverged in epoch {number}: the loss is {mean_loss}.\nTry another --seed.")
        model.train(False)
        epoch = Epoch(number, mean_loss.item(), evaluate(), time.perf_counter() - started)
        run.epochs.append(epoch)
        if run.best is epoch:
            run.best_weights = [parameter.detach().to("cpu", copy=True) for parameter in run.parameters]
        if resume:
            resume.save(run.state())
        observer.epoch_done(epoch, run.best is epoch)

    model.train(False)
    run.set_weights(run.best_weights)
    return run.best


def uses_mixed_precision(device: torch.device) -> bool:
    """On GPUs that compute in bfloat16 themselves. It has fp32's range, so the loss needs no scaling."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


class _Run:
    """All that changes in a training, and so has to be saved if it is to go on later exactly as it would have."""

    def __init__(self, model: Trainable, schedule: Schedule, shuffler: random.Random) -> None:
        self.model = model
        self.shuffler = shuffler
        named = [(name, parameter) for name, parameter in model.named_parameters() if parameter.requires_grad]
        self.parameters = [parameter for _, parameter in named]
        self.device = self.parameters[0].device
        groups = [
            {"params": [parameter for name, parameter in named if (".pretrained." in name) == flag], "share": share}
            for flag, share in [(False, 1.0), (True, schedule.pretrained_share)]
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=ADAM_BETAS, weight_decay=schedule.weight_decay, fused=True)
        self.epochs: list[Epoch] = []
        self.best_weights: list[Tensor] = []

    @property
    def best(self) -> Epoch:
        return max(reversed(self.epochs), key=lambda epoch: epoch.score)  # of equals, the one trained longest

    def step(self, batch: Sequence[Example[Any, Any]], rate: float) -> Tensor:
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["share"]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=uses_mixed_precision(self.device)):
            loss = self.model.loss([example.input for example in batch], [example.gold for example in batch])
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM)
        self.optimizer.step()
        return loss.detach()

    def set_weights(self, weights: Sequence[Tensor]) -> None:
        for parameter, saved in zip(self.parameters, weights, strict=True):
            parameter.detach().copy_(saved)

    def state(self) -> dict[str, Any]:
        chance = {"cpu": torch.get_rng_state()}
        if self.device.type != "cpu":
            chance[self.device.type] = torch.get_device_module(self.device).get_rng_state(self.device)
        return {
            "epochs": list(map(astuple, self.epochs)),
            "weights": [parameter.detach() for parameter in self.parameters],
            "best_weights": self.best_weights,
            "optimizer": self.optimizer.state_dict(),
            "shuffler": self.shuffler.getstate(),
            "chance": chance,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.epochs = [Epoch(*fields) for fields in state["epochs"]]
        self.set_weights(state["weights"])
        self.best_weights = state["best_weights"]
        self.optimizer.load_state_dict(state["optimizer"])
        self.shuffler.setstate(state["shuffler"])
        torch.set_rng_state(state["chance"]["cpu"])
        if self.device.type != "cpu" and self.device.type in state["chance"]:
            torch.get_device_module(self.device).set_rng_state(state["chance"][self.device.type], self.device)


def learning_rate(schedule: Schedule, share: float) -> float:
    """The rate when `share` of the training, from 0 to 1, is done."""
    return schedule.learning_rate * min(share / schedule.warmup, (1 - share) / (1 - schedule.warmup))


def shuffled_batches(lengths: Sequence[int], token_budget: int, shuffler: random.Random) -> list[list[int]]:
    """Every index once, in batches of similar length whose members and order change from epoch to epoch."""
    order = shuffler.sample(range(len(lengths)), len(lengths))
    plan = plan_batches([lengths[index] for index in order], token_budget)
    shuffler.shuffle(plan)
    return [[order[place] for place in batch] for batch in plan]
