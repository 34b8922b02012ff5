"""Rows of different lengths as one tensor."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor


def pad(rows: Sequence[Sequence[int]], fill: int, device: torch.device, width: int | None = None) -> Tensor:
    """(rows, width), filled on the right and sent to the device in one copy. By default, as wide as the longest row."""
    lengths = np.array([len(row) for row in rows])
    is_real = np.arange(width or lengths.max()) < lengths[:, None]
    padded = np.full(is_real.shape, fill, dtype=np.int64)
    padded[is_real] = np.fromiter(chain.from_iterable(rows), dtype=np.int64)
    return torch.from_numpy(padded).to(device)
