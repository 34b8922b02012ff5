"""What a decoder would see along known paths, for all steps at once, so that training runs the network once."""

from typing import Protocol

import torch
from torch import Tensor

NOT_SCORED = -100  # a target that no loss counts, such as one in the padding


class Moves(Protocol):
    def context(self) -> Tensor: ...
    def allowed(self) -> Tensor: ...
    def take(self, actions: Tensor) -> None: ...


def replay(moves: Moves, actions: Tensor, idle_action: int) -> tuple[Tensor, Tensor]:
    """The context (batch, steps, ...) and the allowed actions (batch, steps, actions) before each of `actions`.

    A path that has ended is padded with `NOT_SCORED`. It then takes `idle_action`, and is allowed everything.
    """
    is_padding = actions == NOT_SCORED
    contexts, allowed = [], []
    for column in actions.masked_fill(is_padding, idle_action).unbind(dim=1):
        contexts.append(moves.context())
        allowed.append(moves.allowed())
        moves.take(column)
    return torch.stack(contexts, dim=1), torch.stack(allowed, dim=1) | is_padding[:, :, None]


def cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    """The sum over the scored places of `scores` (batch, places, choices) and `targets` (batch, places)."""
    flat = scores.flatten(0, 1)
    return torch.nn.functional.cross_entropy(flat, targets.flatten(), ignore_index=NOT_SCORED, reduction="sum")
