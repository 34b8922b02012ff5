"""What tasks, models and the gate hand to each other.

| Task           | Input                        | Output                     | Gold                        |
|----------------|------------------------------|----------------------------|-----------------------------|
| dependency     | `Sentence`                   | `Tree`                     | `Tree`                      |
| semantic       | a tuple of words             | a bracketed tree, as text  | the same                    |
| tagging        | a tuple of words             | a tuple of tags            | the same                    |
| gec            | a tuple of words             | the corrected text         | each annotator's edits      |
| classification | a text, or a pair of texts   | a label                    | a label                     |
| text           | a text                       | a text                     | a tuple of references       |
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from regress.tasks.packed import Columns

Input = TypeVar("Input")
Gold = TypeVar("Gold")

Words = tuple[str, ...]
Metadata = dict[str, str | tuple[str, ...]]

NO_HEAD = -1


class Sentence(Struct, frozen=True, gc=False, omit_defaults=True):
    """What a dependency parser is given. `upos` is empty when the tags are not known."""

    words: Words
    upos: Words = ()
    multiword_tokens: tuple[tuple[int, int, str], ...] = ()  # first word, last word (from 1), surface form


class Tree(Struct, frozen=True, gc=False, omit_defaults=True):
    """A head and a relation for each word. Heads count from 1; 0 is the root; `NO_HEAD` is no usable answer."""

    heads: tuple[int, ...]
    labels: Words
    # Set when the output cut the text its own way: how many more words than gold it has here (or fewer).
    surplus_words: int | None = None
    # Set when the output was not a single-rooted tree in its own segmentation, which the heads above no longer show.
    malformed: bool = False


class Example(Struct, Generic[Input, Gold], gc=False, omit_defaults=True):
    id: str
    input: Input
    gold: Gold
    meta: Metadata = msgspec.field(default_factory=dict)
    line: int = 0  # where it starts in its file


Examples = Columns[Example[Any, Any]]


@dataclass(frozen=True)
class Suite:
    task: str
    examples: Examples
    path: Path
    hash: str
    frozen: bool = False
    # Examples left out when freezing, and their places in the gold file. Prediction files may still hold them.
    excluded: Sequence[Example[Any, Any]] = ()
    excluded_places: set[int] = field(default_factory=set)

    @property
    def inputs(self) -> list[Any]:
        return list(self.examples.column("input"))

    def with_examples(self, examples: Iterable[Example[Any, Any]]) -> "Suite":
        """Other examples under this suite's name and hash."""
        return replace(self, examples=Columns(self.examples.kind, examples), excluded=(), excluded_places=set())

    def with_excluded(self) -> Examples:
        if not self.excluded:
            return self.examples
        kept, excluded = iter(self.examples), iter(self.excluded)
        places = range(len(self.examples) + len(self.excluded))
        return Columns(self.examples.kind, (next(excluded if at in self.excluded_places else kept) for at in places))

    def places_of(self, ids: Iterable[str]) -> dict[str, int]:
        """Where these examples are. An id that the suite lacks is left out."""
        wanted = set(ids)
        return {
            name: place for place, name in enumerate(self.examples.column("id") if wanted else ()) if name in wanted
        }


@dataclass(frozen=True)
class Predictions:
    """One output for each example, in the suite's order."""

    outputs: Sequence[Any]
    confidences: Sequence[float | None] | None = None  # from 0 to 1, where the source gives them

    @classmethod
    def of(cls, outputs: Sequence[Any], confidences: Sequence[float | None]) -> "Predictions":
        return cls(outputs, confidences if any(confidence is not None for confidence in confidences) else None)


class Source(Struct, omit_defaults=True):
    """Where one side's predictions came from, as recorded in the result."""

    name: str  # as the user gave it
    kind: str  # such as "predictions", "checkpoint" or "huggingface"
    hash: str | None  # of every byte that decides the predictions, a base model's included; None if unknowable
    device: str | None = None
    precision: str | None = None
    cached: bool = False
    truncated: int = 0  # inputs or outputs that did not fit the model
    tuned_on: int = 0  # for a patch, the examples whose inputs were in its dev data
    notes: list[str] = msgspec.field(default_factory=list)  # sentences that every report shows
    versions: dict[str, str] = msgspec.field(default_factory=dict)  # of the libraries that ran it
