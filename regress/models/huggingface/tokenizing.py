"""A Hugging Face tokenizer, with the limits of the model that it feeds."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from transformers import AutoTokenizer

from regress.errors import InputError, RegressError
from regress.running.sources import Location, has_tokenizer

# These families number their positions from the padding id + 1, and so hold fewer tokens than they have positions.
OFFSET_POSITIONS = {
    *("roberta", "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "camembert"),
    *("data2vec-text", "ibert", "longformer", "luke", "mpnet", "xmod"),
}
UNLIMITED = 1_000_000  # a tokenizer that knows no limit says 1e30
PROBE = ("It works .", "The new model is not as good as the old one in Paris .")  # two lengths, to try a fast path on


def positions_of(config: Any) -> int:
    """The most tokens that the network can take in one sequence."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or -1
    offset = config.pad_token_id + 1 if config.model_type in OFFSET_POSITIONS else 0
    return positions - offset if positions > 0 else UNLIMITED


class Tokenizer:
    """It never pads: a saved `padding_side` that suits one kind of model spoils another."""

    def __init__(self, location: Location, config: Any, max_length: int | None, split_words: bool) -> None:
        own = location.path.is_dir() and has_tokenizer(location.path)
        folder = location.path if own or not location.base else location.base.path
        # Byte-level tokenizers tell the start of a word by its space, which words given one by one do not have.
        settings = {"add_prefix_space": True} if split_words else {}
        self.as_saved: Any = partial(AutoTokenizer.from_pretrained, folder, config=config, trust_remote_code=False)
        # With no vocabulary file, transformers makes an empty tokenizer that turns every word into <unk>.
        self.pieces: Any = has_tokenizer(folder) and self.as_saved(**settings)
        if not self.pieces or len(self.pieces) <= len(set(self.pieces.all_special_ids)) + 1:
            raise InputError(
                location.name,
                "no tokenizer was saved with this model.",
                f"Call `tokenizer.save_pretrained` on {folder}, or pass `--base NAME_OR_DIR` to take that model's.",
            )
        if split_words and not self.pieces.is_fast:
            problem = f"its `{type(self.pieces).__name__}` cannot say which word a piece came from."
            raise InputError(location.name, problem, "Run it through `--factory`.")

        self.limit: int = min(max_length or self.pieces.model_max_length, positions_of(config))
        if self.limit <= self.pieces.num_special_tokens_to_add(pair=True):
            raise RegressError(f"A length of {self.limit} tokens leaves no room for text.\nRaise `--max-length`.")
        self.embeddings: int = getattr(config.get_text_config(), "vocab_size", None) or sys.maxsize
        # What stands for an empty text where the tokenizer adds no special token, as `generate` does.
        self.blank: list[int] = [self.pieces.bos_token_id or self.pieces.eos_token_id or 0]

    def encode(self, inputs: Sequence[Any], **settings: Any) -> Any:
        encoded = self.pieces(list(inputs), return_attention_mask=False, verbose=False, **settings)
        highest = max(max(ids, default=0) for ids in encoded.input_ids)
        if highest >= self.embeddings:
            raise RegressError(
                f"the tokenizer gives the id {highest:,}, and the model has {self.embeddings:,} embeddings.\n"
                "Use the tokenizer that the model was trained with."
            )
        return encoded
