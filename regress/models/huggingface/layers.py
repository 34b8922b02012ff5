"""The stack of layers in a transformers encoder."""

from typing import Any

from torch import nn

from regress.errors import RegressError


def layers_of(network: Any) -> nn.ModuleList:
    """From the bottom to the top."""
    depth = network.config.num_hidden_layers
    stacks = [module for module in network.modules() if isinstance(module, nn.ModuleList) and len(module) == depth]
    if not stacks or network.config.model_type == "albert":
        raise RegressError(
            f"A `{network.config.model_type}` has no stack of separate layers.\nUse an encoder such as BERT or RoBERTa."
        )
    return stacks[0]


def set_depth(config: Any, layers: int) -> None:
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def train_only_top(network: Any, layers: int | None) -> None:
    """The layers below, and the embeddings, then need no backward pass. None trains everything."""
    network.requires_grad_(layers is None)
    if layers is not None:
        layers_of(network)[-layers:].requires_grad_(True)
