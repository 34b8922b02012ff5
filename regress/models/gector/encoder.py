"""A vector for a sentence's start and for each of its words: that of the first piece."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from regress.decoding.dropout import follow_rows
from regress.models.gector.config import Conventions
from regress.models.labellers.model import Row
from regress.models.labellers.packed_bert import PackedBert, can_pack
from regress.models.padding import pad
from regress.models.pretrained_encoder import Pretrained, PretrainedEncoder
from regress.tasks.data import Words


class Cut(NamedTuple):
    """A sentence as the encoder takes it."""

    rows: list[Row]
    positions: list[int]  # of the rows' picks in the sentence: 0 is its start. The other words are not seen, and stay.


class WordEncoder(nn.Module):
    def __init__(self, source: Pretrained, conventions: Conventions) -> None:
        super().__init__()
        self.pretrained = PretrainedEncoder(source)
        self.conventions = conventions
        self.pieces = lru_cache(maxsize=1 << 16)(self._pieces)

    def cut(self, words: Words) -> Cut:
        source, conventions = self.pretrained.source, self.conventions
        opening, room = [*source.before, *conventions.start], source.limit - len(source.after)
        rows, positions = [Row(opening.copy(), None, [len(source.before) if conventions.start else 0])], [0]
        for position, word in enumerate(words[: conventions.most_words], 1):
            pieces = self.pieces(word)
            if not conventions.truncates and len(rows[-1].ids) + len(pieces) > room:
                rows.append(Row(opening.copy(), None, []))
            ids, _, picks = rows[-1]
            if pieces and len(ids) < room:
                positions.append(position)
                picks.append(len(ids))
                ids += pieces[: room - len(ids)]
        for row in rows:
            row.ids.extend(source.after)
        return Cut(rows, positions)

    def forward(self, cuts: Sequence[Cut], samples: Sequence[int] | None = None) -> Tensor:
        """(positions, width), the sentences end to end. `samples` has each one's row in a batch of dropout samples."""
        network, rows = self.pretrained.network, [row for cut in cuts for row in cut.rows]
        if samples is not None:
            owners = [sample for sample, cut in zip(samples, cuts, strict=True) for _ in cut.rows]
            follow_rows(torch.tensor(owners, device="cpu"))
        elif can_pack(network.config) and not (self.training or torch.is_autocast_enabled()):
            # Packed rows have neither dropout nor mixed precision.
            packed = PackedBert(network, per_token=True)
            return packed.states(packed.prepare(rows))
        ids = pad([row.ids for row in rows], self.pretrained.pad_id, network.device)
        mask = pad([[1] * len(row.ids) for row in rows], 0, network.device)
        states: Tensor = network(input_ids=ids, attention_mask=mask).last_hidden_state
        picks = [number * ids.shape[1] + pick for number, row in enumerate(rows) for pick in row.picks]
        return states.flatten(0, 1)[torch.tensor(picks, device=network.device)]

    def _pieces(self, word: str) -> list[int]:
        encoding = self.pretrained.tokenizer.encode([word], is_pretokenized=True, add_special_tokens=False)
        return list(encoding.ids[: self.conventions.most_pieces])
