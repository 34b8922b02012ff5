"""Dropout-p sampling: the model decodes as it always does, but each sample is a differently thinned network.

Every call of torch's dropout and attention functions is intercepted. That reaches what switching `nn.Dropout` modules
on would miss, and touches neither the model nor torch's random numbers. A mask follows from the seed, the sample's
number and how many calls came before it, so an input gets the same samples whatever else is in the batch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from regress.errors import RegressError
from regress.models.candidates import Candidate, Proposal, distinct

Decode = Callable[[Sequence[Any]], list[list[Candidate]]]

_running: ContextVar["_Thinning | None"] = ContextVar("thinning", default=None)
_strays: ContextVar[list[torch.Size]] = ContextVar("strays")


def sample_with_dropout(decode: Decode, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
    """All the samples of all the inputs run as one batch."""
    count = proposal.count
    copies = [item for item in inputs for _ in range(count)]
    with thinned(proposal, len(copies)):
        found = decode(copies)
    return [distinct(chain(*found[start : start + count])) for start in range(0, len(copies), count)]


@contextmanager
def thinned(proposal: Proposal, rows: int) -> Iterator[None]:
    """For one batch, in which row `r` is sample `r % proposal.count`."""
    thinning = _Thinning(proposal, rows)
    token = _running.set(thinning)
    try:
        with thinning:
            yield
    finally:
        _running.reset(token)
    if not thinning.calls:
        raise RegressError("This network has no dropout, so all its samples would be alike.\nUse another method.")


def keeps_rows_first(sample: Callable[[Proposal], object]) -> bool:
    """Whether all that a network drops from has the rows as its first axis, seen by sampling for one input.

    Any other tensor would be taken for rows whenever its size happened to fit the batch. None fits both these counts.
    """
    strays: list[torch.Size] = []
    token = _strays.set(strays)
    try:
        for count in (11, 13):
            sample(Proposal("dropout", count, p=0.1))
    finally:
        _strays.reset(token)
    return not strays


def follow_rows(owners: Tensor) -> None:
    """For a decoder that drops or repeats rows: the input of the batch that each row now belongs to."""
    if thinning := _running.get():
        thinning.samples = owners % thinning.count


class _Thinning(TorchFunctionMode):
    """A mask is shared by all positions of a row, as in the built-in encoder's training (Gal and Ghahramani)."""

    def __init__(self, proposal: Proposal, rows: int) -> None:
        super().__init__()
        self.rate, self.count, self.seed = proposal.p or 0.0, proposal.count, proposal.seed
        self.samples = torch.arange(rows, device="cpu") % self.count  # for each row
        self.calls = 0

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is dropout:
            return self._drop(args[0])
        if func is scaled_dot_product_attention:
            named = dict(zip(("query", "key", "value"), args, strict=False)) | kwargs
            # To drop the attention to a key is to drop that key's value, which leaves the fused kernel in use.
            value = self._drop(named["value"].transpose(-1, -2)).transpose(-1, -2)
            rest = {name: setting for name, setting in kwargs.items() if name not in ("query", "key", "value")}
            return func(named["query"], named["key"], value, *args[3:], **rest)
        return func(*args, **kwargs)

    def _drop(self, states: Tensor) -> Tensor:
        """Thin the last axis of (rows, ..., features) or of attention's (rows, heads, ..., keys)."""
        repeats, rest = divmod(len(states), len(self.samples))
        if rest or states.dim() < 2:
            _strays.get([]).append(states.shape)
            return states  # a table that all rows share, such as one of relative positions
        self.calls += 1
        heads = states.shape[1] if states.dim() == 4 else 1
        # With the keys as the slowest axis, more padding draws more numbers but changes none.
        draws = np.random.default_rng([self.seed, self.calls]).random((states.shape[-1], heads, self.count), np.float32)
        masks = torch.from_numpy((draws >= self.rate).T / (1 - self.rate)).to(states.dtype).contiguous()
        by_row = masks.to(states.device)[self.samples.to(states.device).repeat(repeats)]
        middle = (heads, 1) if states.dim() == 4 else (1,) * (states.dim() - 2)
        return states * by_row.view(len(states), *middle, -1)
