"""Checks on a network's numbers."""

import torch
from torch import Tensor

from regress.errors import RegressError


def require_finite(scores: Tensor) -> None:
    """The argmax of NaN is simply the first label, which would pass for a prediction."""
    if not scores.isfinite().all():
        raise RegressError(
            "the model's scores are not finite numbers (NaN or infinity), so it has no prediction to give.\n"
            "Its weights are damaged, its training diverged, or it overflows in half precision (`--precision fp32`)."
        )


def agree(fast: Tensor, plain: Tensor, dtype: torch.dtype) -> bool:
    """Whether two ways to the same logits differ by no more than rounding in `dtype` would explain."""
    tolerance = 1e-4 if dtype == torch.float32 else 4 * torch.finfo(dtype).eps
    return fast.shape == plain.shape and bool((fast - plain).abs().max() <= tolerance * plain.abs().max())
