"""Files from `torch.save`, whoever wrote them. Loading one runs no code, and finds any damage that it can."""

import io
import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import BinaryIO

import torch

from regress.errors import InputError
from regress.files import atomic_writer, reading

COPY_AGAIN = "Copy or download it again, or train the model again."
_LFS_POINTER = b"version https://git-lfs"
_FOLDER_FLAG = 0x10


def write_torch_file(path: Path, payload: object) -> None:
    content = io.BytesIO()  # writing to the file itself, torch would report a full disk as a fault in its zip format
    torch.save(payload, content)
    with atomic_writer(path) as file:
        file.write(content.getbuffer())


def read_torch_file(path: Path) -> object:
    """Its tensors, on the CPU, and its plain data."""
    with reading(path), path.open("rb") as file:
        try:
            _check_bytes(file, path)
            file.seek(0)
            with warnings.catch_warnings(action="ignore"):  # about the pickle protocol; a failure is explained below
                return torch.load(file, map_location="cpu", weights_only=True)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # broken bytes come out of the unpickler as almost any exception
            raise _explain(error, path) from None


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
                raise InputError(path, "this file is damaged: its content is not what was saved.", COPY_AGAIN)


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
        path, "this is not a whole PyTorch file: it is truncated, damaged or of another kind.", COPY_AGAIN
    )
