"""Tab-separated lines as arrays of offsets, so that only the columns that are needed become Python objects."""

import numpy as np

from regress.tasks.scoring import Ints

_TAB, _LINE_FEED, _ZERO = b"\t\n0"
_MAX_DIGITS = 5


class Grid:
    def __init__(self, text: str) -> None:
        """`text` ends with a line feed."""
        self._encoded = b"\n" + text.encode()  # so that the first cell follows a separator, as the others do
        self._bytes = np.frombuffer(self._encoded, np.uint8)
        self._separators = np.flatnonzero(self._bytes - _TAB < 2)  # a tab or a line feed; what is less wraps round
        self._first_cells = np.flatnonzero(self._bytes[self._separators] == _LINE_FEED)
        self._row_starts = self._separators[self._first_cells] + 1
        self.widths: Ints = np.diff(self._first_cells)
        self.first_bytes = self._bytes[self._row_starts[:-1]]

    def lines(self, starts: Ints, ends: Ints) -> list[str]:
        """For each start, the text from that row to before its end."""
        places = map(slice, self._row_starts[starts].tolist(), self._row_starts[ends].tolist())
        return list(map(bytes.decode, map(self._encoded.__getitem__, places)))

    def _bounds(self, rows: Ints, column: int) -> tuple[Ints, Ints]:
        cells = self._first_cells[rows] + column
        starts = self._separators[cells] + 1
        return starts, self._separators[cells + 1] - starts

    def texts(self, rows: Ints, column: int) -> list[str]:
        """Those rows' cells in a column, without the spaces around them. It is not their last column."""
        starts, lengths = self._bounds(rows, column)
        lengths += 1  # for the tab
        ends = np.cumsum(lengths)
        text = self._bytes[np.repeat(starts + lengths - ends, lengths) + np.arange(ends[-1:].sum())].tobytes().decode()
        cells = text.split("\t")[:-1]
        return [cell.strip(" ") for cell in cells] if " " in text else cells

    def numbers(self, rows: Ints, column: int) -> Ints:
        """Those rows' cells in a column as whole numbers, and -1 for any that is not one."""
        starts, lengths = self._bounds(rows, column)
        values = (self._bytes[starts] - _ZERO).astype(np.int64)
        values[(values > 9) | (lengths > _MAX_DIGITS)] = -1
        for place in range(1, min(lengths.max(initial=0), _MAX_DIGITS)):
            longer = np.flatnonzero((lengths > place) & (values >= 0))
            digits = self._bytes[starts[longer] + place] - _ZERO
            values[longer] = np.where(digits > 9, -1, 10 * values[longer] + digits)
        return values
