"""How a generator decodes: as its checkpoint says, but never by sampling and never to an accidental length."""

from typing import Any

from transformers import GenerationConfig

from regress.errors import RegressError, suggest
from regress.running.options import ModelOptions

DEFAULT_NEW_TOKENS = 512
LIBRARY_DEFAULT_LENGTH = 20  # older versions of transformers wrote it into checkpoints that nobody had set it on

_SAMPLING = {
    "do_sample",
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "top_h",
    "typical_p",
    "epsilon_cutoff",
    "eta_cutoff",
}
# They change how fast `generate` is or what it returns, or would make the output depend on the clock or on hub code.
_MECHANICS = {
    *("use_cache", "cache_implementation", "cache_config", "compile_config", "max_time", "remove_invalid_values"),
    *("num_return_sequences", "return_dict_in_generate", "transformers_version"),
    *("output_attentions", "output_hidden_states", "output_scores", "output_logits"),
}
_TOKENS = {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"}
_LENGTHS = {"max_length", "max_new_tokens"}
_NEUTRAL = {"num_beams": 1, "num_beam_groups": 1, "length_penalty": 1, "repetition_penalty": 1}
_NEUTRAL |= {"encoder_repetition_penalty": 1, "guidance_scale": 1}
_OFF_AT_ZERO = {"min_length", "min_new_tokens", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size"}
_OFF_AT_ZERO |= {"diversity_penalty", "early_stopping", "renormalize_logits", "token_healing"}


class Settings:
    def __init__(self, saved: Any, options: ModelOptions, is_causal: bool) -> None:
        known = {name for name in GenerationConfig().to_dict() if not name.startswith("_")} - _MECHANICS
        for name, value in options.generation.items():
            if name not in known:
                raise RegressError(
                    f"There is no decoding setting `{name}`.\n{suggest(name, sorted(known - _SAMPLING))}"
                )
            if name in _LENGTHS:
                raise RegressError(f"`{name}` cannot be set through `--generation`.\nPass `--max-new-tokens`.")
            if name in _SAMPLING and value:
                raise RegressError(
                    f"`{name}` is for sampling, which would make flips a matter of chance.\nLeave it out."
                )
        given = {name: getattr(saved, name) for name in known} | options.generation
        given = {name: value for name, value in given.items() if value is not None}

        self.tokens = {name: value for name, value in given.items() if name in _TOKENS}
        if not is_causal:
            self.tokens.setdefault("decoder_start_token_id", given.get("bos_token_id"))
        ends = given.get("eos_token_id", [])
        self.ends: set[int] = set(ends) if isinstance(ends, list) else {ends}
        self.tokens.setdefault("pad_token_id", min(self.ends, default=0))
        # Whatever makes decoding other than plain greedy.
        self.search = {
            name: value
            for name, value in sorted(given.items())
            if name not in _SAMPLING | _TOKENS | _LENGTHS
            and not name.startswith(("assistant_", "num_assistant_", "target_lookbehind"))
            and value != (0 if name in _OFF_AT_ZERO else _NEUTRAL.get(name))
        }

        saved_length = given.get("max_length", 0)  # it counts a decoder's start token, or a language model's prompt
        own_limit = saved_length - 1 if saved_length > LIBRARY_DEFAULT_LENGTH and not is_causal else None
        self.limit: int = options.max_new_tokens or given.get("max_new_tokens") or own_limit or DEFAULT_NEW_TOKENS

        self.notes = []
        if given.get("do_sample"):
            self.notes.append("Its checkpoint asks for sampling. That was turned off, so that no flip is chance.")
        if self.search:
            self.notes.append(f"Decoded with {', '.join(f'{name}={value}' for name, value in self.search.items())}.")

    def for_generate(self) -> GenerationConfig:
        """`generate` fills any gap in a config that it is passed from the network's own, so this must replace that."""
        return GenerationConfig(do_sample=False, **self.tokens, **self.search)
