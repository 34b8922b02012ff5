"""Any encoder, through its own forward pass, on groups of rows of similar length."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from regress.models.labellers.model import Row
from regress.models.numerics import agree
from regress.models.padding import group_rows

Forward = Callable[[dict[str, Tensor]], Tensor]  # the tokenizer's fields to (rows, labels) or (rows, width, labels)
FIELDS = ("input_ids", "attention_mask", "token_type_ids")
CPU_GROUP_TOKENS, GPU_GROUP_TOKENS = 512, 16_384


class Padded(NamedTuple):
    fields: Tensor  # (FIELDS, tokens): every group's rows, end to end, so that they reach the device in one transfer
    shapes: list[tuple[int, int]]  # of each group
    picks: Tensor  # for each pick, in the order of the rows: its row among the groups' rows, and its token


def forward_of(network: Any, takes_types: bool) -> Forward:
    """That of a transformers network."""

    def forward(fields: dict[str, Tensor]) -> Tensor:
        if not takes_types:
            del fields["token_type_ids"]
        logits: Tensor = network(**fields, return_dict=True).logits
        return logits

    return forward


class PaddedEncoder:
    def __init__(self, forward: Forward, device: torch.device, pad_id: int) -> None:
        self.forward = forward
        self.device = device
        self.pad_id = pad_id
        self.may_pad = False
        self.token_budget = CPU_GROUP_TOKENS if device.type == "cpu" else GPU_GROUP_TOKENS

    def allow_padding_if_harmless(self, probe: Sequence[Row], dtype: torch.dtype) -> Tensor:
        """Padding reaches the output of some models, such as XLNet and FNet. Gives the probe's unpadded logits."""
        plain = self.logits(self.prepare(probe))
        self.may_pad = True
        self.may_pad = agree(self.logits(self.prepare(probe)), plain, dtype)
        return plain

    def prepare(self, rows: Sequence[Row]) -> Padded:
        groups = group_rows([len(row.ids) for row in rows], self.may_pad, self.token_budget)
        shapes = [(len(group), len(rows[group[0]].ids)) for group in groups]
        fields = np.zeros((len(FIELDS), sum(count * width for count, width in shapes)), np.int64)
        fields[0] = self.pad_id
        places: dict[int, tuple[int, int]] = {}
        start = 0
        for group, (_, width) in zip(groups, shapes, strict=True):
            for number in group:  # the padding is on the right, so every real token keeps its position
                ids, type_ids, _ = rows[number]
                end = start + len(ids)
                fields[0, start:end], fields[1, start:end], fields[2, start:end] = ids, 1, type_ids or 0
                places[number] = (len(places), start)
                start += width
        picks = [(places[number][0], places[number][1] + pick) for number, row in enumerate(rows) for pick in row.picks]
        return Padded(torch.from_numpy(fields), shapes, torch.from_numpy(np.array(picks).T))

    def logits(self, prepared: Padded) -> Tensor:
        groups = prepared.fields.to(self.device).split([count * width for count, width in prepared.shapes], dim=1)
        by_row, by_token = prepared.picks.to(self.device)
        outputs = [
            self.forward({name: field.view(shape) for name, field in zip(FIELDS, group, strict=True)})
            for group, shape in zip(groups, prepared.shapes, strict=True)
        ]
        return torch.cat([output.flatten(0, -2) for output in outputs])[by_token if outputs[0].dim() == 3 else by_row]
