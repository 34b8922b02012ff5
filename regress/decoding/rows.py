"""Tensors with one entry for each row of the decoding loop."""

import torch
from torch import Tensor


class RowState:
    """Every tensor among its attributes has the rows as its first axis, and follows them."""

    def keep(self, rows: Tensor) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Tensor):
                setattr(self, name, value.index_select(0, rows))


class InputMemory:
    """Large tensors with one entry for each input, such as the encoder's states, lined up with the rows.

    A beam reorders its rows at every step but seldom changes how many each input has, so they are seldom copied.
    """

    def __init__(self, *tensors: Tensor) -> None:
        self.owners = self._lined_up_for = torch.arange(len(tensors[0]), device=tensors[0].device)
        self._by_input = self._by_row = tensors

    def keep(self, rows: Tensor) -> None:
        self.owners = self.owners[rows]

    def by_row(self) -> tuple[Tensor, ...]:
        if not self.owners.equal(self._lined_up_for):
            self._by_row = tuple(tensor.index_select(0, self.owners) for tensor in self._by_input)
            self._lined_up_for = self.owners
        return self._by_row


def at(table: Tensor, columns: Tensor) -> Tensor:
    """(rows,): one entry of each row of (rows, columns)."""
    return table.gather(1, columns[:, None])[:, 0]


def vectors_at(states: Tensor, positions: Tensor) -> Tensor:
    """(batch, steps, width), from `states` (batch, positions, width) and `positions` (batch, steps)."""
    starts = torch.arange(len(states), device=states.device)[:, None] * states.shape[1]
    return states.flatten(0, 1).index_select(0, (starts + positions).flatten()).view(*positions.shape, -1)
