"""A Hugging Face encoder as one vector for each word. It is built from plain data, which a checkpoint can hold."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn

from regress.models.padding import pad
from regress.running.plan import plan_batches
from regress.tasks.data import Words

MOST_PIECES = 8  # of one word: the rest of a URL costs time and tells little
TOP_LAYERS = 4  # whose outputs are averaged
REMEMBER_BATCH_TOKENS = 1024


class Pretrained(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    network: str  # the content of a config.json
    tokenizer: str  # the content of a tokenizer.json
    before: tuple[int, ...]  # the special tokens around a text
    after: tuple[int, ...]
    limit: int  # the most tokens that the network takes at once


class _Window(NamedTuple):
    ids: list[int]
    positions: list[int]  # for each token, its word's, from 1; 0 for a special token


class PretrainedEncoder(nn.Module):
    def __init__(self, source: Pretrained) -> None:
        # Importing transformers takes seconds, which a model with no pretrained encoder should not pay.
        from tokenizers import Tokenizer
        from transformers import AutoModel
        from transformers.initialization import no_init_weights

        super().__init__()
        self.source = source
        self.tokenizer = Tokenizer.from_str(source.tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a word that is spelled like one is only a word
        config = network_config(source)
        with no_init_weights():
            self.network = encoder_of(AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False))
        self.width: int = config.hidden_size
        self.pad_id: int = getattr(config, "pad_token_id", None) or 0
        self._remembered: dict[Words, np.ndarray] = {}

    def forward(self, sentences: Sequence[Words]) -> Tensor:
        """(batch, positions, width): the mean of each word's pieces. Position 0 has that of the special tokens."""
        size = 1 + max(map(len, sentences))
        if not all(words in self._remembered for words in sentences):
            return self._compute(sentences, size)
        vectors = np.zeros((len(sentences), size, self.width), np.float32)
        for row, words in zip(vectors, sentences, strict=True):
            row[: len(words) + 1] = self._remembered[words]
        return torch.from_numpy(vectors).to(self.network.device)

    @contextmanager
    def remembering(self, sentences: Iterable[Words]) -> Iterator[None]:
        """While the weights stay as they are, each sentence need be read only once. The vectors wait in a file."""
        distinct = sorted(set(sentences))
        sizes = [len(words) + 1 for words in distinct]
        ends = list(accumulate(sizes))
        lengths = [sum(len(window.ids) for window in windows) for windows in self._windows(distinct)]
        self.eval()
        with tempfile.TemporaryFile() as file:
            store = np.memmap(file, np.float32, "w+", shape=(ends[-1], self.width))
            for batch in plan_batches(lengths, REMEMBER_BATCH_TOKENS):
                with torch.no_grad():
                    vectors = self([distinct[index] for index in batch]).cpu().numpy()
                for index, row in zip(batch, vectors, strict=True):
                    self._remembered[distinct[index]] = stored = store[ends[index] - sizes[index] : ends[index]]
                    stored[:] = row[: sizes[index]]
            try:
                yield
            finally:
                self._remembered = {}

    def _compute(self, sentences: Sequence[Words], size: int) -> Tensor:
        windows, device = self._windows(sentences), self.network.device
        # Each sentence's first window, then each one's second: dropout sampling tells a row's sentence by its place.
        blank = _Window([self.pad_id], [size])
        rounds = max(map(len, windows))
        rows = [own[number] if number < len(own) else blank for number in range(rounds) for own in windows]
        ids = pad([row.ids for row in rows], self.pad_id, device)
        mask = pad([[1] * len(row.ids) for row in rows], 0, device)
        positions = pad([row.positions for row in rows], size, device)  # `size` is no word's

        layers = self.network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        pieces = torch.stack(layers[1:][-TOP_LAYERS:]).mean(dim=0)
        belongs = (positions[:, None, :] == torch.arange(size, device=device)[:, None]).to(pieces.dtype)
        sums = (belongs @ pieces).unflatten(0, (rounds, -1)).sum(dim=0)
        counts = belongs.unflatten(0, (rounds, -1)).sum(dim=(0, 3))
        # A few features of most encoders are tens of times larger than the rest, and would drown them.
        vectors: Tensor = (sums / counts.clamp(min=1)[:, :, None]).tanh()
        return vectors

    def _windows(self, sentences: Sequence[Words]) -> list[list[_Window]]:
        """A sentence that is too long for the network is read in several windows, so that no word is lost."""
        forms = list(dict.fromkeys(word for words in sentences for word in words))
        encoded = self.tokenizer.encode_batch(
            [[form] for form in forms], is_pretokenized=True, add_special_tokens=False
        )
        pieces = {form: encoding.ids[:MOST_PIECES] for form, encoding in zip(forms, encoded, strict=True)}
        before, after = self.source.before, self.source.after
        room = self.source.limit - len(before) - len(after)

        def cut(words: Words) -> Iterator[_Window]:
            ids = [piece for word in words for piece in pieces[word]]
            positions = [position for position, word in enumerate(words, 1) for _ in pieces[word]]
            for start in range(0, max(1, len(ids)), room):
                yield _Window(
                    [*before, *ids[start : start + room], *after],
                    [0] * len(before) + positions[start : start + room] + [0] * len(after),
                )

        return [list(cut(words)) for words in sentences]


def encoder_of(network: Any) -> Any:
    """The part of a transformers network that reads the text."""
    if getattr(network, "pooler", None) is not None:
        network.pooler = None
    return network.get_encoder() if network.config.is_encoder_decoder else network


def network_config(source: Pretrained) -> Any:
    from transformers import AutoConfig

    config: Any = AutoConfig.for_model(**json.loads(source.network))
    config._attn_implementation = config._experts_implementation = None  # either may name code on the hub
    return config


def network_json(config: Any) -> str:
    settings = json.loads(config.to_json_string(use_diff=False))
    return json.dumps({key: value for key, value in settings.items() if not key.startswith("_")})  # no paths
