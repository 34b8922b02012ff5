"""Tab-separated lines as arrays of offsets, so that only the columns that are needed become Python objects."""

import numpy as np

from regress.tasks.scoring import Ints

_TAB, _LINE_FEED, _ZERO = b"\t\n0"
_MAX_DIGITS = 5


class Grid:
    def __init__(self, text: str) -> None:
        self._bytes = np.frombuffer(f"{text}\n".encode(), np.uint8)
        self._cell_ends = np.flatnonzero(self._bytes - _TAB < 2)  # a tab or a line feed; what is less wraps round
        self._cell_starts = np.concatenate([[0], self._cell_ends[:-1] + 1])
        last_cells = np.flatnonzero(self._bytes[self._cell_ends] == _LINE_FEED)
        self.widths: Ints = np.diff(last_cells, prepend=-1)
        self._first_cells = last_cells - self.widths + 1
        self.first_bytes = self._bytes[self._cell_starts[self._first_cells]]

    def _bounds(self, rows: Ints, column: int) -> tuple[Ints, Ints]:
        cells = self._first_cells[rows] + column
        return self._cell_starts[cells], self._cell_ends[cells] - self._cell_starts[cells]

    def texts(self, rows: Ints, column: int) -> list[str]:
        """Those rows' cells in a column, without the spaces around them."""
        starts, lengths = self._bounds(rows, column)
        ends = np.cumsum(lengths + 1)
        joined = self._bytes[np.repeat(starts + lengths + 1 - ends, lengths + 1) + np.arange(ends[-1:].sum())]
        joined[ends - 1] = _LINE_FEED
        text = joined.tobytes().decode()
        cells = text.split("\n")[:-1]
        return [cell.strip(" ") for cell in cells] if " " in text else cells

    def numbers(self, rows: Ints, column: int) -> Ints:
        """Those rows' cells in a column as whole numbers, and -1 for any that is not one."""
        starts, lengths = self._bounds(rows, column)
        values, valid = np.zeros(len(rows), np.int64), (lengths > 0) & (lengths <= _MAX_DIGITS)
        for place in range(min(lengths.max(initial=0), _MAX_DIGITS)):
            digits, inside = self._bytes.take(starts + place, mode="clip") - _ZERO, place < lengths
            valid &= ~inside | (digits < 10)
            values = np.where(inside, 10 * values + digits, values)
        return np.where(valid, values, -1)
