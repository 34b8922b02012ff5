"""How large a model is: on disk, and in parameters."""

import gc
import math
import sys
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from regress.models.protocols import StagedModel
from regress.running.needed_files import needed_files
from regress.running.sources import Location

MEGABYTE = 1_000_000


def size_mb(location: Location) -> float | None:
    """Of the files that it takes to run the model, a base's included. None if it has no files."""
    files = {file.resolve() for part in (location, location.base) if part for file in needed_files(part)}
    return sum(file.stat().st_size for file in files) / MEGABYTE or None


def training_state_mb(location: Location, model: StagedModel) -> float:
    """Of the tensors that a training loop saved beside the weights. An optimizer's take twice as much as they do."""
    if location.kind != "weights" or model.profile.kind not in ("state dict", "gector"):
        return 0.0
    from regress.models.weight_files import find_state, read_payload

    payload = read_payload(location.path)
    weights = _storages(find_state(payload, location.name))
    return sum(size for address, size in _storages(payload).items() if address not in weights) / MEGABYTE


def count_parameters(location: Location, model: StagedModel) -> int | None:
    """Tied weights count once, and pruned ones count too. None if they are not all torch's or one ONNX file's."""
    if location.kind == "onnx":
        from regress.models.labellers.onnx_graph import stored_tensors

        return sum(math.prod(tensor.dims) for tensor in stored_tensors(location.path)) or None
    if "torch" not in sys.modules:
        return None
    weights: dict[int, Any] = {}
    for held in _held_by(model):
        if type(held).__name__ == "InferenceSession":
            return None
        weights |= {id(tensor): tensor for tensor in _weights(held)}
    return sum(tensor.numel() for tensor in weights.values()) or None


def _storages(saved: Any) -> dict[int, int]:
    """The bytes of each tensor at any depth, by their address."""
    if isinstance(saved, dict | list | tuple):
        parts = saved.values() if isinstance(saved, dict) else saved
        return {address: size for part in parts for address, size in _storages(part).items()}
    if hasattr(saved, "untyped_storage") and not saved.is_sparse:
        return {saved.untyped_storage().data_ptr(): saved.untyped_storage().nbytes()}
    return {}


def _held_by(model: StagedModel) -> Iterator[Any]:
    """Every object that the model holds, since each loader, and each user, keeps its networks somewhere else."""
    import torch

    seen: dict[int, Any] = {}
    waiting: list[Any] = [model]
    while waiting:
        held = waiting.pop()
        # Modules, classes and a function's globals lead to the whole program, the other model included.
        if id(held) in seen or issubclass(type(held), (str, ModuleType, type, FrameType, torch.Tensor)):
            continue
        seen[id(held)] = held
        yield held
        waiting += [held.__closure__, held.__defaults__] if type(held) is FunctionType else gc.get_referents(held)


def _weights(module: Any) -> Iterator[Any]:
    """A module's own tensors. Quantized ones are not parameters to torch: they are buffers, or packed away."""
    import torch
    from torch.ao.nn.quantized.dynamic.modules.rnn import RNNBase
    from torch.ao.nn.quantized.modules.embedding_ops import EmbeddingPackedParams
    from torch.ao.nn.quantized.modules.linear import LinearPackedParams

    if not issubclass(type(module), torch.nn.Module):
        return
    yield from module.parameters(recurse=False)
    yield from (buffer for buffer in module.buffers(recurse=False) if buffer.dtype == torch.int8 or buffer.is_quantized)
    if isinstance(module, LinearPackedParams):
        yield from (tensor for tensor in module._weight_bias() if tensor is not None)
    elif isinstance(module, EmbeddingPackedParams):
        yield module._weight()
    elif isinstance(module, RNNBase):
        yield from (tensor for part in module._weight_bias().values() for tensor in part.values())
