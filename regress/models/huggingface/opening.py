"""From a Hugging Face folder, an adapter or a state dict to a model that the runner can drive."""

from typing import Any

import torch

from regress.errors import InputError
from regress.models import int8
from regress.models.generators.model import Generator
from regress.models.huggingface.adapters import load_adapter
from regress.models.huggingface.fast_linear import speed_up_linears
from regress.models.huggingface.networks import (
    DTYPES,
    Head,
    head_of,
    load_network,
    loading,
    read_config,
    refuse_missing,
)
from regress.models.huggingface.state_dicts import load_state_dict
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.labellers.building import fastest_encoder, labeller
from regress.models.protocols import GPU_BATCH_TOKENS, Profile, StagedModel
from regress.running.devices import choose_device, describe, exact_inference
from regress.running.options import ModelOptions
from regress.running.sources import Location


def open_pretrained(
    location: Location, options: ModelOptions, task: str | None, state: dict[str, Any] | None = None
) -> StagedModel:
    device = choose_device(options.device)
    with loading(location.name):
        network, head, kind = load_any(location, options.precision, task, state)
        is_int8 = any(map(int8.is_dynamic_int8, network.modules()))
        if is_int8 and device.type != "cpu":
            if options.device != "auto":
                raise InputError(location.name, "dynamic int8 runs only on the CPU.", "Pass `--device cpu`.")
            device = torch.device("cpu")
        network.eval().requires_grad_(False).to(device)
        speed_up_linears(network, decodes=head in ("seq2seq", "causal"))

        precision = next((name for name, dtype in DTYPES.items() if dtype == network.dtype), str(network.dtype))
        profile = Profile(kind=kind, device=describe(device), precision=int8.PRECISION if is_int8 else precision)
        tokenizer = Tokenizer(location, network.config, options.max_length, split_words=head == "tagger")
        model: StagedModel
        with exact_inference():
            if head in ("seq2seq", "causal"):
                model = Generator(network, tokenizer, profile, options, task, location.name)
            else:
                encoder = fastest_encoder(network, tokenizer, head == "tagger", is_int8)
                model = labeller(encoder, tokenizer, profile, network.config, head == "tagger", location.name)
                if device.type != "cpu":
                    model.batch_tokens = GPU_BATCH_TOKENS
    return model


def load_any(
    location: Location, precision: str, task: str | None, state: dict[str, Any] | None
) -> tuple[Any, Head | None, str]:
    has_config = (location.path / "config.json").exists()
    config = read_config(location.path if has_config or not location.base else location.base.path, location.name)
    if state is not None:
        return *load_state_dict(location, state, config, precision, task), "state dict"
    if location.kind == "adapter" and location.base:
        return *load_adapter(location, location.base, config, precision), "adapter"
    network, missing = load_network(location, config, head_of(config), precision)
    refuse_missing(location.name, missing, network)
    return network, head_of(config), "huggingface"
