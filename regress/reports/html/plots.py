"""Where the marks of a plot go, in percent of its width. The styles draw them, so plots need no script."""

from collections.abc import Iterable
from typing import NamedTuple

from regress.gate.result import Interval


class Axis:
    """From zero to just past the furthest value, on either side."""

    def __init__(self, values: Iterable[float | None]) -> None:
        known = [0.0, *(value for value in values if value is not None)]
        margin = 0.08 * (max(known) - min(known)) or 1
        self._low, self._high = min(known) - margin, max(known) + margin

    def place(self, value: float) -> float:
        return round(100 * (value - self._low) / (self._high - self._low), 1)


class Gauge(NamedTuple):
    """A value and its interval, against the range that is allowed."""

    value: float
    low: float
    high: float
    floor: float
    ceiling: float

    @classmethod
    def on(
        cls, axis: Axis, value: float, interval: Interval | None, floor: float | None, ceiling: float | None
    ) -> "Gauge":
        low, high = map(axis.place, interval or (value, value))
        allowed = (0 if floor is None else axis.place(floor), 100 if ceiling is None else axis.place(ceiling))
        return cls(axis.place(value), low, high, *allowed)

    @property
    def style(self) -> str:
        return ";".join(f"--{name}:{place}%" for name, place in self._asdict().items())
