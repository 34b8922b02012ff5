"""The weights in a file, wherever a training loop put them."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from regress.errors import InputError
from regress.models.checkpoint import read_weights

_WRAPPERS = ("state_dict", "model_state_dict", "model", "module", "net", "weights")
_ADDED_BY_WRAPPING = ("module", "_orig_mod")  # by DistributedDataParallel and torch.compile, at any depth


def read_payload(path: Path) -> object:
    if path.suffix.lower() != ".safetensors":
        return read_weights(path)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(path, f"this is not a whole safetensors file ({error}).", "Copy or save it again.") from None


def find_state(payload: object, name: str) -> dict[str, Any]:
    """The weights inside any wrapper keys, under the names that they have in an unwrapped network."""
    if isinstance(payload, dict):
        for wrapper in _WRAPPERS:
            if isinstance(payload.get(wrapper), dict):
                return find_state(payload[wrapper], name)
    if not isinstance(payload, dict) or not any(isinstance(value, torch.Tensor) for value in payload.values()):
        found = f"the keys {', '.join(map(str, list(payload)[:8]))}" if isinstance(payload, dict) else "no dictionary"
        raise InputError(
            name,
            f"no state dict was found in this file, which holds {found}.",
            f"Save `model.state_dict()` by itself, or under one of: {', '.join(_WRAPPERS)}.",
        )
    state = {}
    for key, value in payload.items():
        plain = ".".join(part for part in str(key).split(".") if part not in _ADDED_BY_WRAPPING)
        if plain in state:
            raise InputError(name, f"two of its weights are both `{plain}` once unwrapped.", "Save one model alone.")
        state[plain] = value
    return state
