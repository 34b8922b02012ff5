"""Decoding steps for the T5 family: an encoder with no padding, and a cache that is written in place.

It calls the network's own modules. The generator uses it only if it agrees with `generate`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from regress.models.generators.network_steps import Rows
from regress.models.huggingface.packing import attend, runs_of

FAMILIES = {"t5", "mt5"}
CPU_ENCODER_TOKENS = 1024  # at a time, so that the activations stay in the processor's cache
CPU_BAND_ROWS = 16
FIRST_CAPACITY = 32


class T5Steps:
    """The rows come longest first and only ever move forward, so no place needs more width than it began with."""

    idle_share = 0.0

    def __init__(self, network: Any, rows: Rows) -> None:
        self.network = network
        self.heads, self.head_width = network.config.num_heads, network.config.d_kv
        self.rows = rows
        self.given: Rows = [[network.generation_config.decoder_start_token_id]] * len(rows)
        self.position = 0
        # Reading the source is bound by memory on a CPU, so each band of rows stops at its own longest.
        self.band = CPU_BAND_ROWS if network.device.type == "cpu" else len(rows)

    def first(self) -> Tensor:
        """`source` and `written` are (layers, keys and values, rows, heads, positions, head width)."""
        lengths = np.array([len(row) for row in self.rows])
        is_real = np.arange(lengths[0]) < lengths[:, None]
        tokens = torch.from_numpy(np.stack([np.concatenate(self.rows), *is_real.nonzero()])).to(self.network.device)
        ids, row_of, position_of = tokens
        states = self._encode(ids, lengths)

        blocks = self.network.decoder.block
        shape = (len(blocks), 2, len(self.rows), self.heads)
        self.source = states.new_zeros(*shape, lengths[0], self.head_width)  # a mask would not hide a stray NaN
        for block, cache in zip(blocks, self.source, strict=True):
            across = block.layer[1].EncDecAttention
            for project, part in zip((across.k, across.v), cache, strict=True):
                part[row_of, :, position_of] = project(states).view(-1, self.heads, self.head_width)
        self.source_mask = states.new_full((len(self.rows), 1, 1, lengths[0]), -torch.inf)
        self.source_mask[row_of, 0, 0, position_of] = 0.0
        self.written = states.new_empty(*shape, 0, self.head_width)
        return self.next(ids.new_full((len(self.rows),), self.given[0][0]))

    def next(self, tokens: Tensor) -> Tensor:
        decoder = self.network.decoder
        if self.position == self.written.shape[4]:
            self._grow()
        self.position += 1
        bias = self.bias[..., -self.position :].clone()  # CUDA's attention needs it to start at an aligned address
        states = decoder.embed_tokens(tokens)
        for block, written, source in zip(decoder.block, self.written, self.source, strict=True):
            own, across, feed_forward = block.layer
            attention, normed = own.SelfAttention, own.layer_norm(states)
            keys, values = written[:, :, :, : self.position]
            keys[:, :, -1:], values[:, :, -1:] = self._split(attention.k(normed)), self._split(attention.v(normed))
            context = scaled_dot_product_attention(self._split(attention.q(normed)), keys, values, bias, scale=1.0)
            states = attention.o(context.flatten(1)).add_(states)

            attention = across.EncDecAttention
            context = self._read_source(self._split(attention.q(across.layer_norm(states))), source)
            states = feed_forward(attention.o(context.flatten(1)).add_(states))

        states = decoder.final_layer_norm(states)
        if getattr(self.network.config, "scale_decoder_outputs", False):
            states = states * self.network.config.d_model**-0.5
        logits: Tensor = self.network.lm_head(states)
        return logits

    def keep(self, rows: np.ndarray) -> None:
        gaps = np.flatnonzero(rows != np.arange(len(rows)))
        targets, origins = torch.from_numpy(np.stack([gaps, rows[gaps]])).to(self.source.device)
        width = len(self.rows[len(rows)])  # the rows that move come from beyond the new end
        for cache in (self.source[:, :, :, :, :width], self.written[:, :, :, :, : self.position]):
            cache[:, :, targets] = cache[:, :, origins]
        self.source_mask[targets] = self.source_mask[origins]
        self.source, self.written = self.source[:, :, : len(rows)], self.written[:, :, : len(rows)]
        self.source_mask = self.source_mask[: len(rows)]

    def _encode(self, ids: Tensor, lengths: np.ndarray) -> Tensor:
        """(tokens,) to (tokens, width)."""
        encoder = self.network.encoder
        bias = encoder.block[0].layer[0].SelfAttention.compute_bias(lengths[0], lengths[0]).contiguous()
        chunk_of_row = lengths.cumsum() // (CPU_ENCODER_TOKENS if ids.is_cpu else len(ids) + 1)
        chunks = np.split(lengths, np.flatnonzero(np.diff(chunk_of_row)) + 1)
        encoded = []
        for chunk, chunk_ids in zip(chunks, ids.split([int(chunk.sum()) for chunk in chunks]), strict=True):
            states, runs = encoder.embed_tokens(chunk_ids), runs_of(chunk.tolist())
            for block in encoder.block:
                own, feed_forward = block.layer
                attention, normed = own.SelfAttention, own.layer_norm(states)
                context = attend(
                    attention.q(normed), attention.k(normed), attention.v(normed), runs, self.heads, 1.0, bias
                )
                states = feed_forward(attention.o(context).add_(states))
            encoded.append(encoder.final_layer_norm(states))
        return torch.cat(encoded)

    def _read_source(self, queries: Tensor, source: Tensor) -> Tensor:
        contexts = []
        for start in range(0, len(queries), self.band):
            band, width = slice(start, start + self.band), len(self.rows[start])
            keys, values = source[:, band, :, :width]
            mask = self.source_mask[band, :, :, :width]
            contexts.append(scaled_dot_product_attention(queries[band], keys, values, mask, scale=1.0))
        return torch.cat(contexts)

    def _grow(self) -> None:
        capacity = max(FIRST_CAPACITY, 2 * self.position)
        larger = self.written.new_empty(*self.written.shape[:4], capacity, self.head_width)
        larger[:, :, :, :, : self.position] = self.written
        self.written = larger
        # The bias depends only on distance, so the end of the last position's row serves every earlier position.
        attention = self.network.decoder.block[0].layer[0].SelfAttention
        self.bias = attention.compute_bias(capacity, capacity)[:, :, -1:].contiguous()

    def _split(self, projected: Tensor) -> Tensor:
        return projected.view(-1, self.heads, 1, self.head_width)
