"""The stack of layers in a transformers encoder."""

from typing import Any

from torch import nn

from regress.errors import RegressError

_SET_FOR_EACH_LAYER = ("layer_types", "attention_window")


def set_depth(config: Any, layers: int) -> None:
    """Keep the lowest layers."""
    try:
        config.num_hidden_layers = layers
    except NotImplementedError:  # a network that is built of blocks
        raise _no_stack(config) from None
    for name in _SET_FOR_EACH_LAYER:
        if isinstance(values := getattr(config, name, None), list | tuple):
            setattr(config, name, values[:layers])


def train_only_top(network: Any, layers: int | None) -> None:
    """The layers below, and the embeddings, then need no backward pass. None trains everything."""
    network.requires_grad_(layers is None)
    if layers is not None:
        for stack in _stacks(network):
            stack[-layers:].requires_grad_(True)


def _stacks(network: Any) -> list[nn.ModuleList]:
    """Most networks have one list of layers. XLM has one for each part of a layer."""
    depth = network.config.num_hidden_layers
    for parent in network.modules():
        if stacks := [child for child in parent.children() if isinstance(child, nn.ModuleList) and len(child) == depth]:
            return stacks
    raise _no_stack(network.config)


def _no_stack(config: Any) -> RegressError:
    return RegressError(
        f"This encoder ({config.model_type}) has no stack of separate layers.\nUse one such as BERT or RoBERTa."
    )
