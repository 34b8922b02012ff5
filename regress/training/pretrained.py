"""From `--encoder NAME` to the plain data and the weights that a checkpoint will hold."""

from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModel

from regress.errors import InputError
from regress.models.huggingface.encoder_source import describe_encoder
from regress.models.huggingface.layers import set_depth
from regress.models.huggingface.networks import loading, read_config, refuse_missing
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.pretrained_encoder import Pretrained, encoder_of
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
        if depth < 1:
            set_depth(config, max(1, round(depth * config.num_hidden_layers)))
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
        source = describe_encoder(config, tokenizer)
    return Fetched(source, encoder_of(network).state_dict(), location.hash)
