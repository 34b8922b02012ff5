"""Parts of a suite: by gold's label, by length, and by any metadata."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from regress.errors import quote, suggest
from regress.gate.flips import Selection
from regress.tasks import TASKS
from regress.tasks.data import Suite
from regress.tasks.metadata import values_of
from regress.tasks.scoring import Ints, Scorer

LABEL, LENGTH = "label", "length"
_LENGTH_BOUNDS = (5, 10, 20, 40, 80, 160)
_LENGTH_NAMES = ("1-5", "6-10", "11-20", "21-40", "41-80", "81-160", "161+")
_RANGE = re.compile(r"([0-9]{1,9}) *(?:(\+)|- *([0-9]{1,9}))?")


class EmptySliceError(Exception):
    """A slice selects nothing. Its arguments are the problem and the remedy."""


@dataclass(frozen=True)
class Field:
    """All slices of one field, end to end: those of `values[i]` are `selection.examples[bounds[i]:bounds[i + 1]]`."""

    values: list[str]
    selection: Selection
    bounds: Ints

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {value: index for index, value in enumerate(self.values)}

    def rows(self, index: int) -> slice:
        return slice(self.bounds[index], self.bounds[index + 1])


class Slicer:
    def __init__(self, suite: Suite, scorer: Scorer) -> None:
        self._suite, self._scorer = suite, scorer
        self._units = scorer.units[scorer.labelled_metric]
        self._fields: dict[str, Field] = {}
        self._metadata: dict[str, list[int]] = defaultdict(list)  # field -> the examples that have it
        for index, example in enumerate(suite.examples):
            for name in example.meta:
                self._metadata[name].append(index)
        self.names = list(dict.fromkeys([*([LABEL] if self._units.labels else []), LENGTH, *self._metadata]))

    def is_searched(self, name: str, least: int) -> bool:
        """A field that very few examples have can show nothing."""
        return name not in self._metadata or name == "tag" or len(self._metadata[name]) >= least

    def narrows_parts(self, name: str) -> bool:
        """Whether a slice of this field keeps only some parts of its examples."""
        return name == LABEL and name not in self._metadata and self._units.level == "part"

    def field(self, name: str) -> Field:
        if name not in self._fields:
            if name not in self._metadata and name not in self.names:
                raise EmptySliceError(f"no example has a `{name}` to slice by.", suggest(name, self.names))
            members = self._members(name)
            groups = [np.asarray(group, np.int64) for group in members.values()]
            bounds = np.cumsum([0, *map(len, groups)])
            selection = Selection(np.concatenate(groups))
            if self.narrows_parts(name):
                selection = self._by_example(selection.examples, bounds[:-1])
                assert selection.first_parts is not None
                bounds = np.searchsorted(selection.first_parts, bounds)
            self._fields[name] = Field(list(members), selection, bounds)
        return self._fields[name]

    def select(self, conditions: Mapping[str, Sequence[str]]) -> Selection:
        """The examples that have one of the listed values in every field."""
        having = [
            np.unique(np.concatenate([self._having(name, value) for value in values]))
            for name, values in conditions.items()
        ]
        chosen = reduce(np.intersect1d, having)
        if LABEL not in conditions or not self.narrows_parts(LABEL):
            return Selection(chosen)
        parts = np.unique(np.concatenate([self._labelled[value] for value in conditions[LABEL]]))
        return self._by_example(parts[np.isin(self._owners[parts], chosen)], np.zeros(0, np.int64))

    def _having(self, name: str, value: str) -> Ints:
        if name == LENGTH and name not in self._metadata:
            if not (match := _RANGE.fullmatch(value)):
                raise EmptySliceError(f"{quote(value)} is not a length.", "Write a number of words: 7, 10-20 or 30+.")
            longest = np.inf if match[2] else int(match[3] or match[1])
            return np.flatnonzero((self._lengths >= int(match[1])) & (self._lengths <= longest))
        field = self.field(name)
        if value not in field.index_of:
            raise EmptySliceError(f"no example has the {name} {quote(value)}.", suggest(value, field.values))
        return field.selection.examples[field.rows(field.index_of[value])]

    def _members(self, name: str) -> Mapping[str, Sequence[int] | Ints]:
        """For each value, its examples or, for labels, its units."""
        if name in self._metadata:
            members, examples = defaultdict(list), self._suite.examples
            for index in self._metadata[name]:
                for value in values_of(examples[index].meta, name):
                    members[value].append(index)
            return members
        if name == LABEL:
            return self._labelled
        buckets = np.searchsorted(_LENGTH_BOUNDS, self._lengths)
        found = {value: np.flatnonzero(buckets == bucket) for bucket, value in enumerate(_LENGTH_NAMES)}
        return {value: examples for value, examples in found.items() if len(examples)}

    @cached_property
    def _lengths(self) -> Ints:
        words = TASKS[self._suite.task].words
        return np.array([max(len(words(example)), 1) for example in self._suite.examples])

    @cached_property
    def _owners(self) -> Ints:
        return np.repeat(np.arange(len(self._units.sizes)), self._units.sizes)

    @cached_property
    def _labelled(self) -> dict[str, Ints]:
        labels, coded = self._units.coded_labels
        groups = np.split(np.argsort(coded, kind="stable"), np.cumsum(np.bincount(coded))[:-1])
        pieces = defaultdict(list)
        for label, units in zip(labels, groups, strict=True):
            for part in set(self._scorer.label_parts(label)):
                pieces[part].append(units)
        return {label: np.sort(np.concatenate(pieces[label])) for label in sorted(pieces)}

    def _by_example(self, parts: Ints, breaks: Ints) -> Selection:
        """Group runs of parts that belong to one example, also starting a group at each of `breaks`."""
        owners = self._owners[parts]
        starts = np.diff(owners, prepend=-1) != 0
        starts[breaks] = True
        return Selection(owners[starts], parts, np.flatnonzero(starts))
