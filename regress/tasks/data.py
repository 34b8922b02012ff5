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

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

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


@dataclass(frozen=True)
class Suite:
    task: str
    examples: list[Example[Any, Any]]
    path: Path
    hash: str
    frozen: bool = False
    # Examples left out when freezing, by their place in the gold file. Prediction files may still hold them.
    excluded: dict[int, Example[Any, Any]] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Any]:
        return [example.input for example in self.examples]

    def with_excluded(self) -> list[Example[Any, Any]]:
        kept = iter(self.examples)
        return [self.excluded.get(place) or next(kept) for place in range(len(self.examples) + len(self.excluded))]


@dataclass(frozen=True)
class Predictions:
    """One output for each example, in the suite's order."""

    outputs: list[Any]
    confidences: list[float | None] | None = None  # from 0 to 1, where the source gives them

    @classmethod
    def of(cls, outputs: list[Any], confidences: list[float | None]) -> "Predictions":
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
