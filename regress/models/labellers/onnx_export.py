"""An ONNX export of a classifier or a tagger, run by ONNX Runtime."""

from typing import Any

import torch
from torch import Tensor

from regress.errors import InputError
from regress.models import int8
from regress.models.huggingface.networks import DTYPES, loading, read_config
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.labellers.building import labeller, probe_rows
from regress.models.labellers.onnx_graph import INSTALL, precision_of
from regress.models.labellers.padded_encoder import FIELDS, GPU_GROUP_TOKENS, PaddedEncoder
from regress.models.protocols import Profile, StagedModel
from regress.running.devices import choose_device, describe
from regress.running.options import ModelOptions
from regress.running.sources import Location

_CPU = torch.device("cpu")
_INTEGERS = {"tensor(int64)": "int64", "tensor(int32)": "int32"}


def open_onnx(location: Location, base: Location, options: ModelOptions) -> StagedModel:
    with loading(location.name):
        session, device = _session(location, options.device)
        inputs = {field.name: field for field in session.get_inputs()}
        outputs = {field.name: field for field in session.get_outputs()}
        output = outputs.get("logits", session.get_outputs()[0])
        is_free = (len(field.shape) == 2 and not isinstance(field.shape[1], int) for field in inputs.values())
        if not inputs.keys() <= set(FIELDS) or not all(is_free):
            raise InputError(
                location.name,
                f"this export takes {', '.join(f'{name} {field.shape}' for name, field in inputs.items())}.",
                f"Export an encoder with inputs among {', '.join(FIELDS)}, and with dynamic batch and length axes.",
            )

        def forward(fields: dict[str, Tensor]) -> Tensor:
            feed = {name: fields[name].numpy().astype(_INTEGERS[field.type]) for name, field in inputs.items()}
            return torch.from_numpy(session.run([output.name], feed)[0])

        config, per_token = read_config(base.path, base.name), len(output.shape) == 3
        tokenizer = Tokenizer(base, config, options.max_length, split_words=per_token)
        profile = Profile(kind="onnx", device=describe(device), precision=precision_of(location.path))
        encoder = PaddedEncoder(forward, _CPU, getattr(config, "pad_token_id", None) or 0)
        if any(field.shape[0] == 1 for field in inputs.values()) or profile.precision == int8.PRECISION:
            encoder.token_budget = 1
        elif device != _CPU:
            encoder.token_budget = GPU_GROUP_TOKENS
        dtype = DTYPES.get(str(profile.precision), torch.float32)
        logits = encoder.allow_padding_if_harmless(probe_rows(tokenizer, per_token), dtype)
        if logits.shape[-1] != config.num_labels:
            raise InputError(
                location.name,
                f"it gives {logits.shape[-1]} scores at a time, and {base.name} has {config.num_labels} labels.",
                "Export the model with its head, and pass the fine-tuned model as `--base`.",
            )
        return labeller(encoder, tokenizer, profile, config, per_token, location.name)


def _session(location: Location, device_name: str) -> tuple[Any, torch.device]:
    try:
        import onnxruntime
    except ImportError:
        raise InputError(location.name, "an ONNX model needs the `onnx` extra.", INSTALL) from None

    device = choose_device(device_name)
    providers: list[Any] = ["CPUExecutionProvider"]
    if device.type == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.index or 0, "use_tf32": 0}))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()  # which obeys OMP_NUM_THREADS
    # Its threads would go on spinning after a run, and slow whichever model is timed next.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(location.path, settings, providers=providers)
    if "CUDAExecutionProvider" in session.get_providers():
        return session, device
    if device_name not in ("auto", "cpu"):
        problem = f"this build of ONNX Runtime cannot use the device `{device_name}`."
        raise InputError(location.name, problem, "Install `onnxruntime-gpu`, or pass `--device cpu`.")
    return session, _CPU
