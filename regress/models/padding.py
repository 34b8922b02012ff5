"""Rows of different lengths as one tensor, and which rows may share one."""

from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor

from regress.running.plan import plan_batches


def pad(rows: Sequence[Sequence[int]], fill: int, device: torch.device, width: int | None = None) -> Tensor:
    """(rows, width), filled on the right and sent to the device in one copy. By default, as wide as the longest row."""
    lengths = np.array([len(row) for row in rows])
    is_real = np.arange(width or lengths.max()) < lengths[:, None]
    padded = np.full(is_real.shape, fill, dtype=np.int64)
    padded[is_real] = np.fromiter(chain.from_iterable(rows), dtype=np.int64)
    return torch.from_numpy(padded).to(device)


def group_rows(lengths: Sequence[int], may_pad: bool, token_budget: int | None = None) -> list[list[int]]:
    """Groups within any budget, longest first. Where padding would change the outputs, each is of one length."""
    groups = plan_batches(lengths, len(lengths) * max(lengths) if token_budget is None else token_budget)
    return groups if may_pad else [list(same) for group in groups for _, same in groupby(group, lengths.__getitem__)]
