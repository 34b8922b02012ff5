"""Decoding steps through any transformers network's own forward pass and cache."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

Rows = Sequence[Sequence[int]]


def pad_rows(rows: Rows, network: Any) -> tuple[Tensor, Tensor]:
    """Ids and their mask. An encoder is padded on the right; a decoder on the left, as it writes on from the end."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    mask = mask if network.config.is_encoder_decoder else mask[:, ::-1]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(rows)
    both = torch.from_numpy(np.stack([ids, mask])).to(network.device)
    return both[0], both[1]


class _NetworkSteps:
    idle_share = 0.1  # dropping rows copies the whole cache

    def __init__(self, network: Any, rows: Rows) -> None:
        self.network = network
        self.arguments = inspect.signature(network.forward).parameters
        self.cache_name = "cache" if "cache" in self.arguments else "past_key_values"  # its older name
        self.cache: Any = None
        self.ids, self.mask = pad_rows(rows, network)

    def _forward(self, **inputs: Any) -> Tensor:
        output = self.network(**inputs, **{self.cache_name: self.cache}, use_cache=True, return_dict=True)
        self.cache = output[self.cache_name]
        logits: Tensor = output.logits[:, -1]
        return logits

    def keep(self, rows: np.ndarray) -> None:
        kept = torch.from_numpy(rows).to(self.mask.device)
        self.cache.reorder_cache(kept)
        self.mask = self.mask[kept]


class CausalSteps(_NetworkSteps):
    def __init__(self, network: Any, rows: Rows) -> None:
        super().__init__(network, rows)
        self.given = rows

    def first(self) -> Tensor:
        return self._read(self.ids)

    def next(self, tokens: Tensor) -> Tensor:
        self.mask = torch.nn.functional.pad(self.mask, (0, 1), value=1)
        return self._read(tokens[:, None])

    def _read(self, ids: Tensor) -> Tensor:
        positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]  # padding takes no position
        offered = {"position_ids": positions, "logits_to_keep": 1}
        taken = {name: value for name, value in offered.items() if name in self.arguments}
        return self._forward(input_ids=ids, attention_mask=self.mask, **taken)


class Seq2SeqSteps(_NetworkSteps):
    def __init__(self, network: Any, rows: Rows) -> None:
        super().__init__(network, rows)
        self.given: Rows = [[network.generation_config.decoder_start_token_id]] * len(rows)

    def first(self) -> Tensor:
        self.states = self.network.get_encoder()(input_ids=self.ids, attention_mask=self.mask)[0]
        return self.next(torch.full_like(self.ids[:, 0], self.given[0][0]))

    def next(self, tokens: Tensor) -> Tensor:
        # After the first step the cache holds all that is read of the states, and only their shape matters.
        is_first = self.cache is None
        states = BaseModelOutput(
            last_hidden_state=self.states if is_first else self.states[:1].expand(len(tokens), -1, -1)
        )
        return self._forward(encoder_outputs=states, attention_mask=self.mask, decoder_input_ids=tokens[:, None])
