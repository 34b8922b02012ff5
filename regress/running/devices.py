"""Which device a model runs on."""

import ctypes
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from regress.errors import RegressError

if TYPE_CHECKING:
    import torch


def choose_device(name: str) -> "torch.device":
    """`auto` is CUDA when there is a GPU, then MPS, then the CPU. A device asked for by name must be there."""
    import torch

    _check_name(name)
    gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "auto":
        return torch.device("cuda" if gpus else "mps" if torch.backends.mps.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= gpus:
        raise RegressError(
            f"The device `{name}` was asked for, but torch {torch.__version__} sees {gpus or 'no'} CUDA GPU(s).\n"
            "Run on a machine with a GPU and a CUDA build of torch, or pass `--device cpu`."
        )
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise RegressError("The device `mps` was asked for, but torch sees no Apple GPU.\nPass `--device cpu`.")
    return device


def describe(device: "torch.device") -> str:
    import torch

    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def expected_device(name: str) -> str:
    """What `describe(choose_device(name))` should be, found without importing torch: enough to look in the cache."""
    _check_name(name)
    if name in ("auto", "mps") and sys.platform == "darwin" and platform.machine() == "arm64":
        return "mps"
    if name not in ("cpu", "mps") and (gpu := _nvidia_gpu(int(name.partition(":")[2] or 0))):
        return f"cuda ({gpu})"
    return "cpu" if name in ("auto", "cpu") else describe(choose_device(name))


@contextmanager
def exact_inference() -> Iterator[None]:
    """No gradients, and fp32 that is really fp32: by default, cuDNN rounds an LSTM's products to TF32."""
    import torch

    backends: Any = torch.backends
    kernels = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul]
    before = [kernel.fp32_precision for kernel in kernels]
    for kernel in kernels:
        kernel.fp32_precision = "ieee"
    try:
        with torch.no_grad():  # not inference mode, whose tensors would break a user's later training
            yield
    finally:
        for kernel, precision in zip(kernels, before, strict=True):
            kernel.fp32_precision = precision


def _check_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]?))?", name):
        raise RegressError(f"There is no device `{name}`.\nChoose from: auto, cpu, cuda, cuda:N, mps.")


def _nvidia_gpu(index: int) -> str | None:
    """The GPU's name, from the driver, which obeys CUDA_VISIBLE_DEVICES as torch does. Each call gives 0 on success."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    gpu, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    failed = driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(gpu), index) or driver.cuDeviceGetName(name, 256, gpu)
    return None if failed else name.value.decode()
