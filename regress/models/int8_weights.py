"""Our checkpoints in int8: every matrix is stored as whole numbers, with a scale for each row.

A pretrained encoder's linear layers also compute in int8, through oneDNN. Other matrices go back to fp32 on loading.
"""

from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn

SCALE = "_scale"  # after a matrix's name
# Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights would overflow.
_COMPUTED_RANGE, _STORED_RANGE = 63, 127
_LEVELS = 255  # of an input


class Int8Linear(nn.Module):
    """Each input row gets a scale of its own, so that an output does not depend on the rest of its batch."""

    weight: Tensor
    weight_scale: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        """Of the same shape, and with no weights yet."""
        super().__init__()
        self.register_buffer("weight", torch.empty_like(layer.weight, dtype=torch.int8))
        self.register_buffer("weight_scale", layer.weight.new_empty(layer.out_features))
        self.bias = layer.bias

    @cached_property
    def _row_sums(self) -> Tensor:
        return self.weight.sum(dim=1) * self.weight_scale

    @cached_property
    def _packed(self) -> Tensor:
        packed: Tensor = torch.ops.onednn.qlinear_prepack(self.weight, None)
        return packed

    def forward(self, input: Tensor) -> Tensor:
        rows = input.reshape(-1, input.shape[-1])
        lowest = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - lowest).div_(_LEVELS).clamp_(min=1e-12)
        levels = torch.addcdiv(0.5 - lowest / step, rows, step).to(torch.uint8)
        if rows.is_cpu and len(rows) and _kernel_works():
            products = _multiply(levels, self._packed, self.weight_scale)
        else:
            products = nn.functional.linear(levels.float(), self.weight.float()).mul_(self.weight_scale)
        output = products.mul_(step).addcmul_(lowest, self._row_sums)
        return (output if self.bias is None else output.add_(self.bias)).view(*input.shape[:-1], len(self.weight))


def is_int8(checkpoint: Any) -> bool:
    weights = checkpoint.get("weights")
    return isinstance(weights, dict) and any(getattr(one, "dtype", None) == torch.int8 for one in weights.values())


def quantized_weights(model: nn.Module) -> dict[str, Tensor]:
    weights, computed = model.state_dict(), {f"{name}.weight" for name in _computed_layers(model)}
    for name, matrix in list(weights.items()):
        if matrix.dim() == 2 and matrix.is_floating_point():
            scale = matrix.abs().amax(dim=1).clamp(min=1e-12) / (_COMPUTED_RANGE if name in computed else _STORED_RANGE)
            weights[name], weights[name + SCALE] = (matrix / scale[:, None]).round().to(torch.int8), scale
    return weights


def load_quantized(model: nn.Module, stored: dict[str, Tensor]) -> None:
    for name, layer in _computed_layers(model).items():
        model.set_submodule(name, Int8Linear(layer))
    weights, expected = dict(stored), model.state_dict()
    for name, matrix in stored.items():
        if matrix.dtype == torch.int8 and name + SCALE not in expected:
            weights[name] = matrix * weights.pop(name + SCALE)[:, None]
    model.load_state_dict(weights, strict=True)


def _computed_layers(model: nn.Module) -> dict[str, nn.Linear]:
    return {name: layer for name, layer in model.named_modules() if type(layer) is nn.Linear and ".pretrained." in name}


def _multiply(levels: Tensor, packed: Tensor, scale: Tensor) -> Tensor:
    zeros = torch.zeros_like(scale, dtype=torch.long)
    products: Tensor = torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, 0, packed, scale, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return products


@cache
def _kernel_works() -> bool:
    """Some builds of torch have no oneDNN. There the same products are made in fp32, which saves no time."""
    levels = torch.full((2, 64), _LEVELS, dtype=torch.uint8, device="cpu")
    weight = torch.full((3, 64), _COMPUTED_RANGE, dtype=torch.int8, device="cpu")
    try:
        products = _multiply(levels, torch.ops.onednn.qlinear_prepack(weight, None), torch.ones(3, device="cpu"))
    except (AttributeError, RuntimeError):
        return False
    return torch.equal(products, levels.float() @ weight.float().T)
