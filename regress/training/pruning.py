"""Make a network smaller: by its top layers (Sajjad et al. 2020), or by its smallest weights (Han et al. 2015).

To lose layers, a network is built anew from a shallower config. So whatever is saved can also be loaded.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from regress.errors import RegressError
from regress.models.huggingface.layers import set_depth
from regress.models.pretrained_encoder import Pretrained, network_config, network_json


@dataclass(frozen=True)
class Compression:
    drop_layers: int = 0
    sparsity: float = 0.0  # from 0 to 1
    int8: bool = False


def shallower_network(network: Any, count: int) -> Any:
    """A transformers network without its encoder's top layers."""
    return _rebuilt(network, _shallower_config(network.config, count))


def shallower_model(model: Any, count: int) -> Any:
    """One of our models without the top layers of its pretrained encoder or, if it has none, of its BiLSTM."""
    config = model.config
    if model.arch == "gector":
        config = replace(config, pretrained=_shallower_source(config.pretrained, count))
    elif source := config.lexicon.pretrained:
        config = replace(config, lexicon=replace(config.lexicon, pretrained=_shallower_source(source, count)))
    else:
        encoder = replace(config.sizes.encoder, layers=_remaining(config.sizes.encoder.layers, count))
        config = replace(config, sizes=replace(config.sizes, encoder=encoder))
    return _rebuilt(model, config)


def prune_weights(encoder: nn.Module, sparsity: float) -> None:
    """Zero that share of each linear and recurrent matrix. They get no gradient, and so stay zero in training."""
    layers = [module for module in encoder.modules() if isinstance(module, nn.Linear | nn.LSTM)]
    matrices = [matrix for layer in layers for matrix in layer.parameters() if matrix.dim() == 2]
    if not matrices:
        raise RegressError("This network has no linear layers to prune.\nLeave out --sparsity.")
    for matrix in matrices:
        sizes = matrix.detach().abs().flatten()
        smallest = sizes.topk(round(sparsity * len(sizes)), largest=False, sorted=False).indices
        matrix.detach()[torch.unravel_index(smallest, matrix.shape)] = 0
        matrix.register_post_accumulate_grad_hook(_hold_zeros)


def _hold_zeros(matrix: Tensor) -> None:
    if matrix.grad is not None:
        matrix.grad.masked_fill_(matrix == 0, 0)


def _rebuilt(model: Any, config: Any) -> Any:
    smaller, weights = type(model)(config), model.state_dict()
    smaller.load_state_dict({name: weights[name] for name in smaller.state_dict()})
    return smaller.eval()


def _shallower_source(source: Pretrained, count: int) -> Pretrained:
    return replace(source, network=network_json(_shallower_config(network_config(source), count)))


def _shallower_config(config: Any, count: int) -> Any:
    config = deepcopy(config)
    set_depth(config, _remaining(config.num_hidden_layers, count))
    return config


def _remaining(depth: int, count: int) -> int:
    if count >= depth:
        remedy = f"Give --drop-layers {depth - 1} or less." if depth > 1 else "Leave out --drop-layers."
        raise RegressError(f"The encoder has {depth} layer(s), so dropping {count} would leave none.\n{remedy}")
    return depth - count
