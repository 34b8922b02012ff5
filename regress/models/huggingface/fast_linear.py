"""fp32 linear layers on the CPU through oneDNN, with weights packed once, where that beats torch's default (MKL).

The choice follows from the CPU's instruction set and the shapes, never from a timing, so two runs round alike.
"""

from functools import cache, cached_property

import torch
from torch import Tensor, nn

# MKL packs the weights again on every call, which dominates when there are few rows, as in each step of decoding.
FEW_ROWS = 512


class FastLinear(nn.Linear):
    most_rows: float

    @cached_property
    def packed(self) -> Tensor:
        packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(self.weight, FEW_ROWS)
        return packed

    def forward(self, input: Tensor) -> Tensor:
        if not 0 < input.numel() <= self.most_rows * self.in_features:
            return super().forward(input)
        output: Tensor = torch.ops.mkldnn._linear_pointwise(input, self.packed, self.bias, "none", [], "")
        return output


def speed_up_linears(network: nn.Module, decodes: bool) -> None:
    """For inference only: the packed weights do not follow later changes to the network."""
    # On AMD processors MKL stops at AVX2, so where there is AVX-512, oneDNN wins at any size.
    most_rows = float("inf") if torch.backends.cpu.get_cpu_capability() == "AVX512" else FEW_ROWS if decodes else 0
    if not most_rows or not _operators_work():
        return
    for module in network.modules():
        if type(module) is nn.Linear and module.weight.dtype == torch.float32 and module.weight.is_cpu:
            module.__class__ = FastLinear
            module.most_rows = most_rows  # type: ignore[assignment]


@cache
def _operators_work() -> bool:
    """They are private to torch, so they may be absent or changed."""
    numbers = torch.arange(24.0, device="cpu")
    inputs, weight, bias = numbers[:12].view(3, 4), numbers[12:20].view(2, 4), numbers[20:22]
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, FEW_ROWS)
        result = torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
    except (AttributeError, RuntimeError):
        return False
    return torch.equal(result, nn.functional.linear(inputs, weight, bias))
