"""The `.pt` file that `regress train` writes: tensors and plain data, so loading it runs no code."""

from pathlib import Path
from typing import Any

import msgspec
import torch

from regress.errors import InputError
from regress.files import check_format
from regress.models.int8_weights import is_int8, load_quantized, quantized_weights
from regress.models.own_model import OwnModel
from regress.models.parsers.ensemble import FAMILIES, Ensemble
from regress.models.torch_files import COPY_AGAIN, read_torch_file, write_torch_file

FORMAT_KEY = "regress_format"
FORMAT = 1
ARCHITECTURES: dict[str, type[OwnModel]] = {**FAMILIES, Ensemble.arch: Ensemble}


def write_checkpoint(path: Path, model: OwnModel, training: dict[str, Any], int8: bool = False) -> None:
    """`training` is plain data that records how the model was made. Loading does not depend on it."""
    weights = quantized_weights(model) if int8 else model.state_dict()
    payload = {
        FORMAT_KEY: FORMAT,
        "arch": model.arch,
        "config": msgspec.to_builtins(model.config),
        "weights": {name: tensor.cpu() for name, tensor in weights.items()},
        "training": training,
    }
    write_torch_file(path, payload)


def is_checkpoint(payload: object) -> bool:
    return isinstance(payload, dict) and FORMAT_KEY in payload


def from_checkpoint(payload: Any, path: Path, device: torch.device) -> OwnModel:
    """The model, on `device` and in evaluation mode. `payload` is what `read_weights(path)` gave."""
    arch = str(payload.get("arch"))
    model_class = _class_of(arch, path)
    try:
        # The first weights are random. Drawing them must not move the caller's random numbers.
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            model = model_class(msgspec.convert(payload.get("config"), model_class.config_type))
    except Exception as error:  # transformers and tokenizers raise anything, even plain `Exception`
        raise InputError(path, f"the checkpoint's configuration is damaged: {error}.", COPY_AGAIN) from None
    try:
        if is_int8(payload):
            load_quantized(model, payload["weights"])
        else:
            model.load_state_dict(payload.get("weights", {}), strict=True)
    except (TypeError, RuntimeError, LookupError, AttributeError) as error:
        detail = " ".join(str(error).split())[:400]
        raise InputError(path, f"the weights do not fit the checkpoint's network. {detail}", COPY_AGAIN) from None
    return model.to(device).eval()


def _class_of(arch: str, path: Path) -> type[OwnModel]:
    if arch == "gector":
        from regress.models.gector.model import Gector  # it imports transformers, which takes seconds

        return Gector
    if arch not in ARCHITECTURES:
        raise InputError(path, f"this regress does not know the architecture `{arch}`.", "Upgrade regress.")
    return ARCHITECTURES[arch]


def read_weights(path: Path) -> object:
    """What a `.pt` file holds. If a later regress wrote it, it is refused before anything looks inside."""
    payload: Any = read_torch_file(path)
    if is_checkpoint(payload):
        check_format(path, payload[FORMAT_KEY], FORMAT)
    return payload
