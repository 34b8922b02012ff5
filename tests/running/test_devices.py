import ctypes
from types import SimpleNamespace

import pytest
import torch

from regress.errors import RegressError
from regress.running.devices import choose_device, describe, exact_inference, expected_device


@pytest.mark.parametrize(("gpus", "mps", "expected"), [(1, True, "cuda"), (0, True, "mps"), (0, False, "cpu")])
def test_auto_takes_cuda_then_mps_then_the_cpu(gpus, mps, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpus))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    assert choose_device("auto").type == expected


@pytest.mark.parametrize("find", [choose_device, expected_device])
@pytest.mark.parametrize(("name", "message"), [("cuda:99", "--device cpu"), ("gpu", "Choose from")])
def test_a_device_that_is_not_there_is_refused(find, name, message):
    with pytest.raises(RegressError, match=message):
        find(name)


def test_the_device_that_the_cache_expects_is_the_one_that_torch_takes():
    assert expected_device("auto") == describe(choose_device("auto"))


@pytest.mark.parametrize(("status", "expected"), [(0, "cuda (Some GPU)"), (100, "cpu")])
def test_the_gpu_is_named_by_its_driver(status, expected, monkeypatch):
    def name(buffer, size, gpu):
        buffer.value = b"Some GPU"
        return 0

    driver = SimpleNamespace(cuInit=lambda flags: status, cuDeviceGet=lambda gpu, index: 0, cuDeviceGetName=name)
    monkeypatch.setattr(ctypes, "CDLL", lambda library: driver)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")

    assert expected_device("auto") == expected


def test_tf32_is_off_while_a_model_runs_and_as_it_was_afterwards():
    kernels = [torch.backends.cuda.matmul, torch.backends.cudnn.rnn, torch.backends.cudnn.conv]
    before = [kernel.fp32_precision for kernel in kernels]
    assert "tf32" in before

    with exact_inference():
        assert [kernel.fp32_precision for kernel in kernels] == ["ieee"] * 3
    assert [kernel.fp32_precision for kernel in kernels] == before
    assert torch.backends.cudnn.allow_tf32  # the older switch raises if it is left at odds with the newer ones
