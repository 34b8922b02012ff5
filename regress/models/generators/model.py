"""A model that writes text: an encoder-decoder, or a causal language model with a prompt."""

import math
import unicodedata
from collections.abc import Callable, Container, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from regress.decoding.loop import Policy, decode
from regress.errors import quote
from regress.models import int8
from regress.models.generators import t5_steps
from regress.models.generators.network_steps import CausalSteps, Rows, Seq2SeqSteps, pad_rows
from regress.models.generators.prompts import Prompter
from regress.models.generators.settings import Settings
from regress.models.generators.token_steps import GreedySteps, Writer
from regress.models.huggingface.tokenizing import PROBE, Tokenizer, positions_of
from regress.models.numerics import agree, require_finite
from regress.models.padding import group_rows
from regress.models.protocols import Answer, Profile, StagedModel
from regress.running.options import ModelOptions

# A batch ends with a few long outputs, whose steps cost nearly as much as full ones. So batches are large.
CPU_CACHE_BYTES, GPU_CACHE_BYTES = 2**30, 2**33
GENERATE_ROWS = 32  # `generate` keeps a finished row in its batch to the end, so its batches stay small


class Written(NamedTuple):
    tokens: list[int]  # with the token that ended them, if one did
    confidence: float | None


class Generator(StagedModel):
    def __init__(
        self, network: Any, tokenizer: Tokenizer, profile: Profile, options: ModelOptions, task: str | None, name: str
    ) -> None:
        self.network = network
        self.tokenizer = tokenizer
        self.is_causal = not network.config.is_encoder_decoder
        self.settings = Settings(network.generation_config, options, self.is_causal)
        network.generation_config = self.settings.for_generate()
        self.stop = options.stop
        self.spacing_counts = task not in ("semantic", "gec")
        self.positions = positions_of(network.config)
        # A language model's prompt and output share its positions, so some are kept for the output.
        reserved = min(self.settings.limit, self.positions // 8) if self.is_causal else 0
        limit = min(tokenizer.limit, self.positions - reserved)
        self.prompter = Prompter(tokenizer, options, self.is_causal, limit, task, name)
        self.batch_tokens = _tokens_in_cache(network)
        self.profile = profile
        profile.tasks, profile.writes_text = ("text", "semantic", "gec", "classification"), True
        profile.notes += self.settings.notes
        if tokenizer.pieces.clean_up_tokenization_spaces:
            profile.notes.append("Its tokenizer asks to remove spaces before punctuation. They were left as written.")
        self.steps = None if profile.precision == int8.PRECISION else self._fastest_steps()
        self.ends = self.settings.ends | self._tokens_that_stop()

    def length(self, item: Any) -> int:
        """The cache holds the prompt, the text, and an output that is guessed to be a little longer than the text."""
        return len(self.prompter.empty) + 2 * super().length(item) + 16

    def prepare(self, inputs: Sequence[Any]) -> tuple[list[list[int]], list[bool]]:
        return self.prompter.encode(inputs)

    def run(self, prepared: tuple[list[list[int]], list[bool]]) -> list[Answer[Any]]:
        rows, too_long = prepared
        written: dict[int, Written] = {}
        with torch.inference_mode():
            for group in self._groups([len(row) for row in rows]):
                written.update(zip(group, self._write([rows[number] for number in group]), strict=True))
        answers: list[Answer[Any]] = []
        for number, row in enumerate(rows):
            tokens, confidence = written[number]
            text = self.text_of(tokens)
            text, stopped, _ = text.partition(self.stop) if self.stop else (text, "", "")
            has_ended = tokens[-1] in self.settings.ends and "forced_eos_token_id" not in self.settings.search
            was_cut = len(tokens) == self.limit_after(len(row)) and not (has_ended or stopped)
            answers.append(Answer(text.strip(), confidence, too_long[number] or was_cut))
        return answers

    def too_long(self, inputs: Sequence[Any]) -> list[bool]:
        return self.prepare(inputs)[1]

    def unwritable(self, texts: Sequence[str]) -> list[str | None]:
        encoded = self.tokenizer.pieces(text_target=list(texts), add_special_tokens=False, verbose=False).input_ids
        return [self._why_unwritable(text, ids) for text, ids in zip(texts, encoded, strict=True)]

    def _why_unwritable(self, text: str, ids: list[int]) -> str | None:
        if len(ids) > self.limit_after(0):
            return f"it takes {len(ids)} tokens, and `--max-new-tokens` or the model allows {self.limit_after(0)}"
        if self.stop and self.stop in text:
            return "it holds the text of `--stop`"
        wanted, written = (unicodedata.normalize("NFC", one.strip()) for one in (text, self.text_of(ids)))
        for word, other in zip_longest(wanted.split(), written.split(), fillvalue=""):
            if word != other:
                return f"its vocabulary turns {quote(word)} into {quote(other)}"
        return "its vocabulary loses line breaks or spaces" if self.spacing_counts and wanted != written else None

    def text_of(self, tokens: list[int]) -> str:
        return str(self.tokenizer.pieces.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def limit_after(self, prompt_length: int) -> int:
        """The most tokens that may be written after such a prompt."""
        return min(self.settings.limit, self.positions - (prompt_length if self.is_causal else 1))

    def _tokens_that_stop(self) -> set[int]:
        if not self.stop:
            return set()
        every_token = [[token] for token in range(len(self.tokenizer.pieces))]
        texts = self.tokenizer.pieces.batch_decode(every_token, skip_special_tokens=True)
        return {token for token, text in enumerate(texts) if self.stop in text}

    def _groups(self, lengths: list[int]) -> list[list[int]]:
        """Rows that are decoded together, longest first."""
        if self.steps:
            return group_rows(lengths, may_pad=True)
        # Settings such as `min_length` would count a language model's padding, or read an encoder's.
        may_pad = not self.is_causal and not any(name.startswith("encoder_") for name in self.settings.search)
        return group_rows(lengths, may_pad, min(GENERATE_ROWS * sum(lengths) // len(lengths), self.batch_tokens))

    def _write(self, rows: Rows) -> list[Written]:
        """Greedy decoding takes our own loop. Any other search is left to `generate`."""
        if self.steps:
            penalty = self.settings.search.get("repetition_penalty", 1.0)
            limits = [self.limit_after(len(row)) for row in rows]
            steps = GreedySteps(self.steps(self.network, rows), limits, self.ends, penalty)
            return [Written(path.actions, math.exp(path.score)) for [path] in decode(steps, Policy())]

        extremes: list[Tensor] = []  # `generate` would write on through scores that are not numbers

        def watch(network: object, inputs: object, output: Any) -> None:
            extremes.append(output.logits[:, -1].amax())

        with self.network.register_forward_hook(watch):
            sequences = self._generate(rows, self.limit_after(len(rows[0]))).sequences
        require_finite(torch.stack(extremes))
        return [Written(until_end(row, self.settings.ends), None) for row in sequences[:, self._given(rows) :].tolist()]

    def _generate(self, rows: Rows, limit: int, **extras: Any) -> Any:
        ids, mask = pad_rows(rows, self.network)
        if "stop_strings" in self.settings.search:
            extras["tokenizer"] = self.tokenizer.pieces
        return self.network.generate(
            input_ids=ids, attention_mask=mask, max_new_tokens=limit, return_dict_in_generate=True, **extras
        )

    def _given(self, rows: Rows) -> int:
        """How many tokens at the start of what `generate` returns were not written by the model."""
        return len(rows[0]) if self.is_causal else 1

    def _fastest_steps(self) -> Callable[[Any, Rows], Writer] | None:
        """The first way to decode greedily that agrees with `generate`, if there is one."""
        room = min(self.prompter.limit, self.positions - 3)
        short, long = (row[:room] for row in self.tokenizer.encode(PROBE).input_ids)
        if self.settings.search.keys() - {"repetition_penalty"}:
            self._generate([short], 2)  # so that a setting which `generate` refuses is refused at load
            return None
        candidates: list[Callable[[Any, Rows], Writer]] = [CausalSteps if self.is_causal else Seq2SeqSteps]
        if self.network.config.model_type in t5_steps.FAMILIES and self.network.dtype == torch.float32:
            candidates.insert(0, t5_steps.T5Steps)
        plain = self._generate([short], 3, output_logits=True, eos_token_id=[])
        tokens = plain.sequences[0, self._given([short]) :]
        for candidate in candidates:
            try:
                steps = candidate(self.network, [long, short])
                logits = [steps.first()[1:], steps.next(tokens[:1].expand(2))[1:]]
                steps.keep(np.array([1]))
                logits.append(steps.next(tokens[1:2]))
            except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
                continue  # a family with a cache or a forward pass of its own kind
            if agree(torch.cat(logits).float(), torch.cat(plain.logits), self.network.dtype):
                return candidate
        return None


def until_end(tokens: Sequence[int], ends: Container[int]) -> list[int]:
    """Up to the first token that ends an output, and with it."""
    end = next((place for place, token in enumerate(tokens) if token in ends), len(tokens))
    return list(tokens[: end + 1])


def _tokens_in_cache(network: Any) -> int:
    """How many tokens' keys and values fit in a fixed amount of memory. In a small model, activations cost more."""
    config = network.config.get_text_config()
    layers, width = getattr(config, "num_hidden_layers", 24), getattr(config, "hidden_size", 1024)
    budget = CPU_CACHE_BYTES if network.device.type == "cpu" else GPU_CACHE_BYTES
    return int(budget // max(2 * layers * width * network.dtype.itemsize, 16_384))
