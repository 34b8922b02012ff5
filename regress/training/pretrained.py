"""From `--encoder NAME` to the plain data and the weights that a checkpoint will hold."""

import json
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModel

from regress.errors import InputError
from regress.models.networks import loading, read_config, refuse_missing
from regress.models.pretrained_encoder import Pretrained, encoder_of
from regress.models.tokenizing import Tokenizer
from regress.running.options import ModelOptions
from regress.running.sources import locate


class Fetched(NamedTuple):
    source: Pretrained
    weights: dict[str, Tensor]
    hash: str | None


def fetch_encoder(name: str, depth: float) -> Fetched:
    """A Hugging Face folder or hub model, cut down to the lowest `depth` of its layers (a share, from 0 to 1)."""
    location = locate(name, ModelOptions())
    if not (location.path / "config.json").is_file():
        remedy = "Give --encoder a hub name, such as FacebookAI/roberta-base, or a folder from `save_pretrained`."
        raise InputError(name, "this is not a Hugging Face model.", remedy)
    with loading(name):
        config = read_config(location.path, name)
        config.num_hidden_layers = max(1, round(depth * config.num_hidden_layers))
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        network, report = AutoModel.from_pretrained(
            location.path,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            use_kernels=False,
            output_loading_info=True,
        )
        refuse_missing(name, [key for key in report["missing_keys"] if not key.startswith("pooler.")], network)
        tokenizer = Tokenizer(location, config, None, split_words=True)
        probe = tokenizer.encode([["a"]], is_split_into_words=True)

    ids, words = probe.input_ids[0], probe.word_ids(0)
    settings = json.loads(config.to_json_string(use_diff=False))
    source = Pretrained(
        network=json.dumps({key: value for key, value in settings.items() if not key.startswith("_")}),  # no paths
        tokenizer=tokenizer.pieces.backend_tokenizer.to_str(),
        before=tuple(ids[: words.index(0)]),
        after=tuple(ids[words.index(0) + words.count(0) :]),
        limit=tokenizer.limit,
    )
    return Fetched(source, encoder_of(network).state_dict(), location.hash)
