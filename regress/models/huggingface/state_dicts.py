"""Bare weights, as a training loop saves them, put into the network of a base model."""

import re
from collections import Counter, OrderedDict
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from regress.errors import InputError
from regress.models.huggingface.networks import (
    Head,
    head_of,
    load_network,
    network_class,
    refuse_missing,
    refuse_unused,
)
from regress.running.sources import Location, read_json

_LABEL_LAYER = re.compile(r"(^|\.)(classifier|classification_head|score|logits_proj)(\.out_proj)?\.(weight|bias)$")
_INT8_WEIGHTS = "._packed_params._packed_params"


def fit_labels(config: Any, state: dict[str, Any]) -> bool:
    """Size the output layer as in `state`, if that has one. A base's label names hold only for as many labels."""
    sizes = [
        len(value[0] if key.endswith(_INT8_WEIGHTS) else value)  # packed, a layer is a pair of weight and bias
        for key, value in state.items()
        if _LABEL_LAYER.search(key.replace(_INT8_WEIGHTS, ".weight"))
    ]
    if sizes and sizes[0] != config.num_labels:
        config.num_labels = sizes[0]
    return bool(sizes)


def load_state_dict(
    location: Location, state: dict[str, Any], config: Any, precision: str, task: str | None
) -> tuple[Any, Head | None]:
    head = head_of(config)
    if fit_labels(config, state) and head not in ("classifier", "tagger"):
        if task is None:
            problem = "neither these weights nor their base say whether they label words or whole texts."
            remedy = "Pass `--task tagging` or `--task classification`; in Python, `task=`."
            raise InputError(location.name, problem, remedy)
        head = "tagger" if task == "tagging" else "classifier"
    build = network_class(config, head, location.name)
    with torch.device("meta"):
        state = _without_prefix(state, set(build(config).state_dict()))

    if any(key.endswith(_INT8_WEIGHTS) for key in state):
        network = _load_int8(build(config).float().eval(), state, location.name)
    else:
        config.dtype = None  # these weights' own precision counts, not their base's
        network, missing = load_network(location, config, head, precision, state)
        refuse_missing(location.name, missing, network)
    if location.base and network.can_generate():
        network.generation_config = _generation_config(location.base.path)
    return network, head


def _generation_config(folder: Path) -> GenerationConfig:
    if (folder / "generation_config.json").exists():
        return GenerationConfig.from_pretrained(folder)
    return GenerationConfig.from_model_config(read_json(folder / "config.json"))  # where older models keep it


def _without_prefix(state: dict[str, Any], expected: set[str]) -> dict[str, Any]:
    """Drop the attribute that held the network, such as a LightningModule's `model.`. What lay outside it stays."""
    prefixes = Counter(
        key[:start]
        for key in state
        for start in (0, *(dot.end() for dot in re.finditer(r"\.", key)))
        if key[start:] in expected
    )
    prefix = max(prefixes, key=prefixes.__getitem__, default="")
    # A loss's class weights are saved with a LightningModule, but take no part in predicting.
    kept = {key: value for key, value in state.items() if not re.match(r"(loss|criterion)\w*\.(pos_)?weight$", key)}
    return {
        key.removeprefix(prefix) if key.startswith(prefix) else f"(beside {prefix}) {key}": kept[key] for key in kept
    }


def _load_int8(network: Any, state: dict[str, Any], name: str) -> Any:
    """The state of `torch.ao.quantization.quantize_dynamic`, which needs the same layers quantized before it loads."""
    layers = {key.removesuffix(_INT8_WEIGHTS) for key in state if key.endswith(_INT8_WEIGHTS)}
    network = torch.ao.quantization.quantize_dynamic(network, layers, inplace=True)
    versioned: Any = OrderedDict(state)
    versioned._metadata = network.state_dict()._metadata  # says in which layout the packed weights are
    refuse_missing(name, network.state_dict().keys() - state.keys(), network)
    refuse_unused(name, network.load_state_dict(versioned, strict=False).unexpected_keys, network)
    return network
