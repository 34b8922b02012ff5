"""From a transformers network to a classifier or a tagger, by the fastest way that changes no prediction."""

from typing import Any

from regress.errors import InputError
from regress.models.huggingface.tokenizing import PROBE, Tokenizer
from regress.models.labellers.model import Classifier, Encoder, Row, Tagger, type_ids_of
from regress.models.labellers.packed_bert import PackedBert, can_pack
from regress.models.labellers.padded_encoder import PaddedEncoder, forward_of
from regress.models.numerics import agree
from regress.models.protocols import Profile, StagedModel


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


def fastest_encoder(network: Any, tokenizer: Tokenizer, per_token: bool, is_int8: bool) -> Encoder:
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
    return PaddedEncoder(forward_of(network, probe[0].type_ids is not None), network.device, max(pad_id or 0, 0))


def probe_rows(tokenizer: Tokenizer, per_token: bool) -> list[Row]:
    """Two rows of different lengths, on which a fast path has to agree with the plain one."""
    encoded = tokenizer.encode(PROBE, truncation=True, max_length=tokenizer.limit)
    return [
        Row(ids, types, list(range(len(ids))) if per_token else [0])
        for ids, types in zip(encoded.input_ids, type_ids_of(encoded), strict=True)
    ]
