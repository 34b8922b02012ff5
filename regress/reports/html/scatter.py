"""A scatter plot, placed in percent of its frame, so that it needs no script and its text never shrinks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regress.gate.result import Interval

_TICKS = 4  # about
# A label's size in percent of the smallest frame, which is a phone's.
_LETTER_WIDTH, _LINE_HEIGHT, _DOT = 2.2, 6.5, 2.0
_LABEL_SIDES = {"right": (1, 0), "left": (-1, 0), "above": (0, 1), "below": (0, -1)}


@dataclass
class Mark:
    x: float
    y: float
    style: str  # its classes
    title: str  # all of it in words, for a tooltip and a screen reader
    label: str = ""
    x_interval: Interval | None = None
    y_interval: Interval | None = None


class Dimension(NamedTuple):
    title: str
    tick_text: Callable[[float], str]


class Scale:
    """Just past the values on either side, with round ticks."""

    def __init__(self, values: Sequence[float]) -> None:
        low, high = min(values), max(values)
        margin = 0.1 * (high - low) or 0.1 * abs(high) or 0.01
        self._low, self._high = low - margin, high + margin
        rough = (self._high - self._low) / _TICKS
        power = 10 ** math.floor(math.log10(rough))
        step = min((factor * power for factor in (1, 2, 5, 10)), key=lambda step: abs(math.log(step / rough)))
        steps = range(math.ceil(max(self._low, 0) / step), math.floor(self._high / step) + 1)
        self.ticks = [round(step * number, 12) for number in steps]

    def place(self, value: float) -> float:
        return round(100 * (value - self._low) / (self._high - self._low), 2)


@dataclass
class Scatter:
    across: Dimension
    up: Dimension
    marks: list[Mark]
    lines: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # by their classes

    def __post_init__(self) -> None:
        self.x = Scale([value for mark in self.marks for value in (mark.x, *(mark.x_interval or ()))])
        self.y = Scale([value for mark in self.marks for value in (mark.y, *(mark.y_interval or ()))])

    def strokes(self) -> list[tuple[str, str]]:
        """The classes and the SVG points of each line and each interval."""
        strokes = list(self.lines.items())
        for mark in self.marks:
            strokes.append((f"interval {mark.style}", [(end, mark.y) for end in mark.x_interval or ()]))
            strokes.append((f"interval {mark.style}", [(mark.x, end) for end in mark.y_interval or ()]))
        return [
            (style, " ".join(f"{self.x.place(x)},{100 - self.y.place(y):.2f}" for x, y in points))
            for style, points in strokes
            if points
        ]

    def placed(self) -> list[tuple[Mark, float, float, str]]:
        """Each mark, its place, and the side on which its label covers the least."""
        places = [(self.x.place(mark.x), self.y.place(mark.y)) for mark in self.marks]
        taken, placed = [_Box(x, y, _DOT, _DOT) for x, y in places], []
        for mark, (_, y) in zip(self.marks, places, strict=True):
            if mark.x_interval:  # which would strike a label through
                low, high = map(self.x.place, mark.x_interval)
                taken.append(_Box((low + high) / 2, y, (high - low) / 2, _DOT / 4))
        for mark, (x, y) in zip(self.marks, places, strict=True):
            width, height = _LETTER_WIDTH * len(mark.label) / 2, _LINE_HEIGHT / 2
            boxes = {
                side: _Box(x + right * (width + _DOT), y + up * (height + _DOT), width, height)
                for side, (right, up) in _LABEL_SIDES.items()
            }
            side = min(boxes, key=lambda side: (boxes[side].outside(), sum(map(boxes[side].overlap, taken))))
            taken += [boxes[side]] if mark.label else []
            placed.append((mark, x, y, side))
        return placed


class _Box(NamedTuple):
    x: float
    y: float
    half_width: float
    half_height: float

    def outside(self) -> float:
        return max(abs(self.x - 50) + self.half_width - 50, 0)

    def overlap(self, other: "_Box") -> float:
        across = self.half_width + other.half_width - abs(self.x - other.x)
        up = self.half_height + other.half_height - abs(self.y - other.y)
        return round(max(across, 0) * max(up, 0), 6)


def percent_tick(value: float) -> str:
    return f"{100 * value:.6g}%"


def number_tick(value: float) -> str:
    return f"{value:,.6g}"
