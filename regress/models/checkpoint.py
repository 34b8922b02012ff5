"""The `.pt` file that `regress train` writes: tensors and plain data, so loading it runs no code."""

import io
import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import torch

from regress.errors import InputError
from regress.files import check_format, reading
from regress.models.int8_weights import is_int8, load_quantized, quantized_weights
from regress.models.own_model import OwnModel
from regress.models.parsers.ensemble import FAMILIES, Ensemble

FORMAT_KEY = "regress_format"
FORMAT = 1
ARCHITECTURES: dict[str, type[OwnModel]] = {**FAMILIES, Ensemble.arch: Ensemble}

_LFS_POINTER = b"version https://git-lfs"
_FOLDER_FLAG = 0x10
_COPY_AGAIN = "Copy or download it again, or train the model again."


def write_checkpoint(file: BinaryIO, arch: str, model: OwnModel, training: dict[str, Any], int8: bool = False) -> None:
    """`training` is plain data that records how the model was made. Loading does not depend on it."""
    weights = quantized_weights(model) if int8 else model.state_dict()
    payload = {
        FORMAT_KEY: FORMAT,
        "arch": arch,
        "config": msgspec.to_builtins(model.config),
        "weights": {name: tensor.cpu() for name, tensor in weights.items()},
        "training": training,
    }
    write_weights(file, payload)


def write_weights(file: BinaryIO, payload: object) -> None:
    content = io.BytesIO()  # writing to the file itself, torch would report a full disk as a fault in its zip format
    torch.save(payload, content)
    file.write(content.getbuffer())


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
        raise InputError(path, f"the checkpoint's configuration is damaged: {error}.", _COPY_AGAIN) from None
    try:
        if is_int8(payload):
            load_quantized(model, payload["weights"])
        else:
            model.load_state_dict(payload.get("weights", {}), strict=True)
    except (TypeError, RuntimeError, LookupError, AttributeError) as error:
        detail = " ".join(str(error).split())[:400]
        raise InputError(path, f"the weights do not fit the checkpoint's network. {detail}", _COPY_AGAIN) from None
    return model.to(device).eval()


def _class_of(arch: str, path: Path) -> type[OwnModel]:
    if arch == "gector":
        from regress.models.gector.model import Gector  # it imports transformers, which takes seconds

        return Gector
    if arch not in ARCHITECTURES:
        raise InputError(path, f"this regress does not know the architecture `{arch}`.", "Upgrade regress.")
    return ARCHITECTURES[arch]


def read_weights(path: Path) -> object:
    """The tensors and plain data in a `torch.save` file, on the CPU. No code in the file is run."""
    with reading(path), path.open("rb") as file:
        try:
            _check_bytes(file, path)
            file.seek(0)
            with warnings.catch_warnings(action="ignore"):  # about the pickle protocol; a failure is explained below
                payload = torch.load(file, map_location="cpu", weights_only=True)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # broken bytes come out of the unpickler as almost any exception
            raise _explain(error, path) from None
    if is_checkpoint(payload):
        check_format(path, payload[FORMAT_KEY], FORMAT)
    return payload


def _check_bytes(file: BinaryIO, path: Path) -> None:
    if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
        raise InputError(path, "this is a Git LFS pointer, not the model.", "Fetch the model with `git lfs pull`.")
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise InputError(
                path,
                "this is a TorchScript archive, which holds code as well as weights.",
                "Save the model's `state_dict()` instead, or run it yourself and compare its file of predictions.",
            )
        for entry in archive.infolist():
            if not _is_intact(archive, entry):
                raise InputError(path, "this file is damaged: its content is not what was saved.", _COPY_AGAIN)


def _is_intact(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    """`torch.save` stores a checksum with each tensor unless it is told not to, and `torch.load` never looks at it."""
    try:
        with archive.open(entry) as content:
            while entry.CRC and content.read(1 << 20):
                pass
    except zipfile.BadZipFile:
        return False
    return not (entry.file_size and entry.external_attr & _FOLDER_FLAG)  # torch would give whatever was in memory


def _explain(error: Exception, path: Path) -> InputError:
    needed = re.search(r"GLOBAL (\S+)", str(error)) if isinstance(error, pickle.UnpicklingError) else None
    if needed:
        return InputError(
            path,
            f"loading this file needs `{needed[1]}`, and regress loads only tensors and plain data, never code.",
            "Where you trust the file, save its weights alone: `torch.save(model.state_dict(), path)`.",
        )
    return InputError(
        path, "this is not a whole PyTorch file: it is truncated, damaged or of another kind.", _COPY_AGAIN
    )
