"""From a Hugging Face folder, an adapter or a state dict to a model that the runner can drive."""

from typing import Any

import torch
from torch import Tensor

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
from regress.models.huggingface.tokenizing import PROBE, Tokenizer
from regress.models.labellers.model import Classifier, Encoder, Row, Tagger
from regress.models.labellers.packed_bert import PackedBert, can_pack
from regress.models.labellers.padded_encoder import PaddedEncoder
from regress.models.numerics import agree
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
                encoder = _fastest_encoder(network, tokenizer, head == "tagger", is_int8)
                model = labeller(encoder, tokenizer, profile, network.config, head == "tagger", location.name)
                if device.type != "cpu":
                    model.batch_tokens = GPU_BATCH_TOKENS
    return model


def labeller(
    encoder: Encoder, tokenizer: Tokenizer, profile: Profile, config: Any, per_token: bool, name: str
) -> StagedModel:
    if config.num_labels < 2 or getattr(config, "problem_type", None) in ("regression", "multi_label_classification"):
        raise InputError(
            name,
            "this model gives a score or several labels for an input, where one label out of several is needed.",
            "Turn its scores into one label in your own code, and run that with `--factory`.",
        )
    profile.tasks = ("tagging",) if per_token else ("classification",)
    profile.labels = tuple(str(config.id2label[index]) for index in range(config.num_labels))
    return (Tagger if per_token else Classifier)(encoder, tokenizer, profile)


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


def _fastest_encoder(network: Any, tokenizer: Tokenizer, per_token: bool, is_int8: bool) -> Encoder:
    """The fastest way to the logits that the network gives for one input at a time."""
    probe = probe_rows(tokenizer, per_token)
    padded = padded_encoder(network, probe)
    if is_int8:  # its scales depend on every position, even those that the packed last layer would skip
        return padded
    plain = padded.allow_padding_if_harmless(probe, network.dtype)
    if not can_pack(network.config):
        return padded
    packed = PackedBert(network, per_token)
    return packed if agree(packed.logits(packed.prepare(probe)), plain, network.dtype) else padded


def padded_encoder(network: Any, probe: list[Row]) -> PaddedEncoder:
    """The network's own forward pass."""
    pad_id = getattr(network.config, "pad_token_id", None)
    if pad_id is None:  # a decoder reads the last token that is not this one, and refuses a batch without it
        network.config.pad_token_id = -1

    def forward(fields: dict[str, Tensor]) -> Tensor:
        if probe[0].type_ids is None:
            del fields["token_type_ids"]
        logits: Tensor = network(**fields, return_dict=True).logits
        return logits

    return PaddedEncoder(forward, network.device, max(pad_id or 0, 0))


def probe_rows(tokenizer: Tokenizer, per_token: bool) -> list[Row]:
    """Two rows of different lengths, on which a fast path has to agree with the plain one."""
    encoded = tokenizer.encode(PROBE, truncation=True, max_length=tokenizer.limit)
    type_ids = encoded.get("token_type_ids") or [None] * len(PROBE)
    return [
        Row(ids, types, list(range(len(ids))) if per_token else [0])
        for ids, types in zip(encoded.input_ids, type_ids, strict=True)
    ]
