"""Make a network smaller: by its top layers (Sajjad et al. 2020), or by its smallest weights (Han et al. 2015)."""

from dataclasses import dataclass
from typing import Any

import torch
from msgspec.structs import replace
from torch import nn

from regress.errors import RegressError
from regress.models.gector.model import Gector
from regress.models.huggingface.layers import layers_of, set_depth
from regress.models.pretrained_encoder import network_json


@dataclass(frozen=True)
class Compression:
    drop_layers: int = 0
    sparsity: float = 0.0  # from 0 to 1
    int8: bool = False


def drop_top_layers(network: Any, count: int) -> None:
    """Of a transformers encoder, and of its config."""
    layers = layers_of(network)
    set_depth(network.config, _remaining(len(layers), count))
    del layers[-count:]


def drop_own_layers(model: Any, count: int) -> None:
    """Of a checkpoint's pretrained encoder or, if it has none, of its BiLSTM."""
    config, pretrained = model.config, model.encoder.pretrained
    if pretrained is None:
        encoder = replace(config.sizes.encoder, layers=_remaining(len(model.encoder.layers), count))
        model.config = replace(config, sizes=replace(config.sizes, encoder=encoder))
        del model.encoder.layers[-count:]
        return
    drop_top_layers(pretrained.network, count)
    source = replace(pretrained.source, network=network_json(pretrained.network.config))
    if isinstance(model, Gector):
        model.config = replace(config, pretrained=source)
    else:
        model.config = replace(config, lexicon=replace(config.lexicon, pretrained=source))


def prune_weights(encoder: nn.Module, sparsity: float) -> None:
    """Zero that share of each linear and recurrent matrix. They get no gradient, and so stay zero in training."""
    layers = [module for module in encoder.modules() if isinstance(module, nn.Linear | nn.LSTM)]
    matrices = [matrix for layer in layers for matrix in layer.parameters() if matrix.dim() == 2]
    if not matrices:
        raise RegressError("This network has no linear layers to prune.\nLeave out --sparsity.")
    for matrix in matrices:
        smallest = matrix.detach().abs().flatten().topk(round(sparsity * matrix.numel()), largest=False, sorted=False)
        pruned = torch.zeros_like(matrix, dtype=torch.bool)
        pruned.view(-1)[smallest.indices] = True
        matrix.detach().masked_fill_(pruned, 0)
        matrix.register_hook(lambda gradient, pruned=pruned: gradient.masked_fill(pruned.to(gradient.device), 0))


def _remaining(depth: int, count: int) -> int:
    if count >= depth:
        remedy = f"Give --drop-layers {depth - 1} or less." if depth > 1 else "Leave out --drop-layers."
        raise RegressError(f"The encoder has {depth} layer(s), so dropping {count} would leave none.\n{remedy}")
    return depth - count
