"""Attention over rows laid end to end, longest first, with no padding."""

from collections.abc import Iterable
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

Runs = list[tuple[int, int]]  # how many rows in succession have which length


def runs_of(lengths: Iterable[int]) -> Runs:
    return [(len(list(same)), length) for length, same in groupby(lengths)]


def attend(
    query: Tensor, key: Tensor, value: Tensor, runs: Runs, heads: int, scale: float | None, bias: Tensor | None = None
) -> Tensor:
    """(tokens, width) each, to (tokens, width). Rows of one length form a dense batch, which needs no mask.

    `bias` is (1, heads, longest, longest).
    """
    sizes = [count * length for count, length in runs]
    contexts = []
    for (count, length), *parts in zip(runs, query.split(sizes), key.split(sizes), value.split(sizes), strict=True):
        queries, keys, values = (part.view(count, length, heads, -1).transpose(1, 2) for part in parts)
        mask = None if bias is None else bias[:, :, :length, :length]
        context = scaled_dot_product_attention(queries, keys, values, attn_mask=mask, scale=scale)
        contexts.append(context.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(contexts)
