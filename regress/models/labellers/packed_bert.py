"""The BERT family with no padding, and with a last layer that computes only the positions that are read.

It calls the network's own modules in another order. The loader uses it only if it agrees with the plain forward pass.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from regress.models.huggingface.packing import Runs, attend, runs_of
from regress.models.huggingface.tokenizing import OFFSET_POSITIONS
from regress.models.labellers.model import Row

FAMILIES = {"bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert"}
Function = Callable[[Tensor], Tensor]


class _Layer(NamedTuple):
    query: Function
    key: Function
    value: Function
    mix: Function
    first_norm: Function
    widen: Function
    activate: Function
    narrow: Function
    second_norm: Function


_BERT_PARTS = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_PARTS = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.activation", "ffn.lin2", "output_layer_norm"),
)


class Packed(NamedTuple):
    tokens: Tensor  # (3, tokens): ids, positions and type ids
    runs: Runs
    picks: Tensor


def can_pack(config: Any) -> bool:
    return config.model_type in FAMILIES and not getattr(config, "is_decoder", False)


class PackedBert:
    def __init__(self, network: Any, per_token: bool) -> None:
        self.network = network
        self.body = network.base_model
        self.config = network.config
        self.per_token = per_token
        if self.config.model_type == "distilbert":
            self.layers = [_Layer(*_DISTILBERT_PARTS(layer)) for layer in self.body.transformer.layer]
        else:
            self.layers = [_Layer(*_BERT_PARTS(layer)) for layer in self.body.encoder.layer]
        if (getattr(self.config, "hidden_act", None) or self.config.activation) == "gelu":
            # In place: fresh memory for a second copy of the widest tensor costs a tenth of the whole pass on a CPU.
            self.layers = [layer._replace(activate=torch.ops.aten.gelu_) for layer in self.layers]

    def prepare(self, rows: Sequence[Row]) -> Packed:
        order = sorted(range(len(rows)), key=lambda number: -len(rows[number].ids))
        lengths = [len(rows[number].ids) for number in order]
        starts = list(accumulate(lengths[:-1], initial=0))
        ids = np.fromiter(chain.from_iterable(rows[number].ids for number in order), np.int64)
        types = (rows[number].type_ids or [0] * len(rows[number].ids) for number in order)
        tokens = np.stack(
            [ids, self._positions(ids, starts, lengths), np.fromiter(chain.from_iterable(types), np.int64)]
        )
        start_of = dict(zip(order, starts, strict=True))
        picks = np.array([start_of[number] + pick for number, row in enumerate(rows) for pick in row.picks])
        return Packed(torch.from_numpy(tokens), runs_of(lengths), torch.from_numpy(picks))

    def logits(self, prepared: Packed) -> Tensor:
        return self._head(self.states(prepared))

    def states(self, prepared: Packed) -> Tensor:
        """(picks, width), from the last layer."""
        device = self.body.embeddings.word_embeddings.weight.device
        picks = prepared.picks.to(device)
        states = self._embed(*prepared.tokens.to(device)[:, None])
        for layer in self.layers[:-1]:
            states = self._finish(layer, states, self._attend(layer, layer.query(states), states, prepared.runs))
        last, picked = self.layers[-1], states[picks]
        queries = torch.zeros_like(states).index_copy_(0, picks, last.query(picked))
        return self._finish(last, picked, self._attend(last, queries, states, prepared.runs)[picks])

    def _positions(self, ids: np.ndarray, starts: list[int], lengths: list[int]) -> np.ndarray:
        if self.config.model_type not in OFFSET_POSITIONS:
            return np.concatenate([np.arange(length) for length in lengths])
        counts = ids != self.config.pad_token_id  # a text may spell out the padding token, which takes no position
        so_far = counts.cumsum()
        in_row = so_far - np.repeat((so_far - counts)[starts], lengths)
        positions: np.ndarray = in_row * counts + self.config.pad_token_id
        return positions

    def _embed(self, ids: Tensor, positions: Tensor, type_ids: Tensor) -> Tensor:
        types = {} if self.config.model_type == "distilbert" else {"token_type_ids": type_ids}
        states: Tensor = self.body.embeddings(input_ids=ids, position_ids=positions, **types)[0]
        project: Function | None = getattr(self.body, "embeddings_project", None)  # small ELECTRA models
        return project(states) if project else states

    def _attend(self, layer: _Layer, queries: Tensor, states: Tensor, runs: Runs) -> Tensor:
        return attend(queries, layer.key(states), layer.value(states), runs, self.config.num_attention_heads, None)

    @staticmethod
    def _finish(layer: _Layer, states: Tensor, context: Tensor) -> Tensor:
        states = layer.first_norm(layer.mix(context).add_(states))
        return layer.second_norm(layer.narrow(layer.activate(layer.widen(states))).add_(states))

    def _head(self, states: Tensor) -> Tensor:
        """(picks, width) to (picks, labels). A sequence classifier reads position 0 of each row."""
        classify: Function = self.network.classifier
        if self.per_token:
            return classify(states)
        if self.config.model_type == "distilbert":
            return classify(self.network.pre_classifier(states).relu())
        return classify(self.body.pooler(states[:, None]) if self.config.model_type == "bert" else states[:, None])
