"""Parts of a suite: by gold's label, by length, and by any metadata."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from regress.errors import quote, suggest
from regress.gate.flips import Selection
from regress.tasks import TASKS
from regress.tasks.data import Metadata, Suite
from regress.tasks.metadata import values_of
from regress.tasks.scoring import Codes, Ints, Labels, Scorer

LABEL, LENGTH = "label", "length"
_LENGTH_BOUNDS = (5, 10, 20, 40, 80, 160)
_LENGTH_NAMES = ("1-5", "6-10", "11-20", "21-40", "41-80", "81-160", "161+")
_RANGE = re.compile(r"([0-9]{1,9}) *(?:(\+)|- *([0-9]{1,9}))?")


class EmptySliceError(Exception):
    """A slice selects nothing. Its arguments are the problem and the remedy."""


@dataclass(frozen=True)
class Field:
    """All slices of one field, end to end: that of `values[i]` has `members[bounds[i]:bounds[i + 1]]`."""

    values: Sequence[str]
    members: Ints  # examples or, where the field narrows parts, units; in order within each slice
    bounds: Ints

    @classmethod
    def of(cls, slices: Mapping[str, Ints]) -> "Field":
        members = np.concatenate(list(slices.values()), dtype=np.int32)
        return cls(list(slices), members, np.cumsum([0, *map(len, slices.values())]))

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {value: index for index, value in enumerate(self.values)}

    def members_of(self, index: int) -> Ints:
        return self.members[self.bounds[index] : self.bounds[index + 1]]


class Slicer:
    def __init__(self, suite: Suite, scorer: Scorer) -> None:
        self._suite = suite
        self._units = scorer.units[scorer.labelled_metric]
        self._metadata = _metadata_fields(suite.examples.column("meta"))
        # Made now, as the sorting takes much memory for a moment, and less is in use before the outputs are read.
        self._by_label = self._units.labels and _label_field(self._units.labels, scorer.label_parts)
        self.names = list(dict.fromkeys([*([LABEL] if self._units.labels else []), LENGTH, *self._metadata]))

    def has_tag(self, tag: str) -> bool:
        return "tag" in self._metadata and tag in self._metadata["tag"].values

    def is_searched(self, name: str) -> bool:
        """A field that only one example has can show nothing."""
        return name not in self._metadata or name == "tag" or bool(np.ptp(self._metadata[name].members))

    def narrows_parts(self, name: str) -> bool:
        """Whether a slice of this field keeps only some parts of its examples."""
        return name == LABEL and name not in self._metadata and self._units.level == "part"

    def field(self, name: str) -> Field:
        if name in self._metadata:
            return self._metadata[name]
        if name not in self.names:
            raise EmptySliceError(f"no example has a `{name}` to slice by.", suggest(name, self.names))
        return self._by_label if name == LABEL and self._by_label else self._by_length

    def examples_of(self, name: str, members: Ints) -> Ints:
        """The example that each of a field's members is, or is in."""
        return self._units.owners(members) if self.narrows_parts(name) else members

    def slice(self, name: str, index: int) -> Selection:
        """Of the field's value with this index."""
        members = self.field(name).members_of(index)
        return self._by_example(members) if self.narrows_parts(name) else Selection(members)

    def select(self, conditions: Mapping[str, Sequence[str]]) -> Selection:
        """The examples that have one of the listed values in every field."""
        having = {name: _union([self._having(name, value) for value in values]) for name, values in conditions.items()}
        parts = having.pop(LABEL) if LABEL in having and self.narrows_parts(LABEL) else None
        if parts is None:
            return Selection(reduce(_common, having.values()))
        for examples in having.values():
            parts = parts[np.isin(self._units.owners(parts), examples)]
        return self._by_example(parts)

    def _having(self, name: str, value: str) -> Ints:
        if name == LENGTH and name not in self._metadata:
            if not (match := _RANGE.fullmatch(value)) or int(match[3] or match[1]) < int(match[1]):
                raise EmptySliceError(f"{quote(value)} is not a length.", "Write a number of words: 7, 10-20 or 30+.")
            longest = np.inf if match[2] else int(match[3] or match[1])
            return np.flatnonzero((self._lengths >= int(match[1])) & (self._lengths <= longest))
        field = self.field(name)
        if value not in field.index_of:
            raise EmptySliceError(f"no example has the {name} {quote(value)}.", suggest(value, field.values))
        return field.members_of(field.index_of[value])

    @cached_property
    def _lengths(self) -> Ints:
        return TASKS[self._suite.task].lengths(self._suite.examples).clip(min=1)

    @cached_property
    def _by_length(self) -> Field:
        buckets = np.searchsorted(_LENGTH_BOUNDS, self._lengths)
        found = {value: np.flatnonzero(buckets == bucket) for bucket, value in enumerate(_LENGTH_NAMES)}
        return Field.of({value: examples for value, examples in found.items() if len(examples)})

    def _by_example(self, parts: Ints) -> Selection:
        owners = self._units.owners(parts)
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        return Selection(owners[starts], parts, starts)


def _union(ordered: Sequence[Ints]) -> Ints:
    return ordered[0] if len(ordered) == 1 else np.unique(np.concatenate(ordered))


def _common(first: Ints, second: Ints) -> Ints:
    """Of two ordered arrays, in a time that depends on the shorter."""
    shorter, longer = sorted((first, second), key=len)
    return shorter[longer.take(np.searchsorted(longer, shorter), mode="clip") == shorter] if len(shorter) else shorter


def _label_field(labels: Labels, parts_of: Callable[[str], Sequence[str]]) -> Field:
    order, bounds = _grouped(labels.codes)
    pieces = defaultdict(list)
    for label, units in zip(labels.names, np.split(order, bounds[1:-1]), strict=True):
        for part in set(parts_of(label)):
            pieces[part].append(units)
    return Field.of({label: _union(pieces[label]) for label in sorted(pieces)})


def _grouped(codes: Ints) -> tuple[Ints, Ints]:
    """The order that puts equal codes together, and where each code's run starts."""
    return np.argsort(codes, kind="stable").astype(np.int32), np.concatenate([[0], np.cumsum(np.bincount(codes))])


@dataclass(frozen=True)
class _Values(Sequence[str]):
    """A field's values, read from the suite when they are needed. They may be as long as the inputs."""

    metadata: Sequence[Metadata]
    name: str
    places: Ints  # for each value: an example that has it, and which of that example's values it is

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        example, place = self.places[index].tolist()
        return values_of(self.metadata[example], self.name)[place]


def _metadata_fields(metadata: Sequence[Metadata]) -> dict[str, Field]:
    codes: dict[str, Codes[str]] = defaultdict(Codes)
    found: dict[str, array[int]] = defaultdict(lambda: array("i"))
    for example, meta in enumerate(metadata):
        for name, values in meta.items():
            for place, value in enumerate((values,) if isinstance(values, str) else values):
                found[name].fromlist([codes[name][value], example, place])
    fields = {}
    for name, numbers in found.items():
        rows = np.reshape(numbers, (-1, 3))
        order, bounds = _grouped(rows[:, 0])
        fields[name] = Field(_Values(metadata, name, rows[order[bounds[:-1]], 1:]), rows[order, 1], bounds)
    return fields
