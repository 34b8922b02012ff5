"""A decoder's LSTM: all steps at once in training, one at a time in decoding."""

import torch
from torch import Tensor, nn

from regress.decoding.rows import RowState
from regress.models.parsers.lstm_encoder import Lstm, SharedDropout


class Carry(RowState):
    """What the LSTM remembers of the steps so far."""

    def __init__(self, like: Tensor, layers: int, width: int) -> None:
        self.hidden = like.new_zeros(len(like), layers, width)
        self.cells = torch.zeros_like(self.hidden)


class Recurrence(nn.Module):
    def __init__(self, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.layers = nn.ModuleList(Lstm(width, width) for _ in range(layers))
        self.dropout = SharedDropout(dropout)

    def start(self, states: Tensor) -> Carry:
        """For as many rows as `states` has."""
        return Carry(states, len(self.layers), self.width)

    def forward(self, inputs: Tensor, carry: Carry | None) -> Tensor:
        """(rows, steps, width) to the same. With `carry`, which is updated, there is one step."""
        for number, layer in enumerate(self.layers):
            inputs = self.dropout(inputs)
            if carry is None:
                inputs = layer(inputs)
            else:  # for one step, the whole layer's kernel spends most of its time rearranging the weights
                before = carry.hidden[:, number], carry.cells[:, number]
                hidden, cells = torch.lstm_cell(inputs[:, 0], before, *layer.parameters())
                carry.hidden[:, number], carry.cells[:, number], inputs = hidden, cells, hidden[:, None]
        outputs: Tensor = self.dropout(inputs)
        return outputs
