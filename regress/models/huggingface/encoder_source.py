"""A transformers encoder's config and tokenizer as the plain data that a checkpoint holds."""

from typing import Any

from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.pretrained_encoder import Pretrained, network_json


def describe_encoder(config: Any, tokenizer: Tokenizer) -> Pretrained:
    probe = tokenizer.encode([["a"]], is_split_into_words=True)
    ids, words = probe.input_ids[0], probe.word_ids(0)
    return Pretrained(
        network=network_json(config),
        tokenizer=tokenizer.pieces.backend_tokenizer.to_str(),
        before=tuple(ids[: words.index(0)]),
        after=tuple(ids[words.index(0) + words.count(0) :]),
        limit=tokenizer.limit,
    )
