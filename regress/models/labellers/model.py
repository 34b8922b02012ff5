"""Classifiers and taggers: text to token ids, and logits to labels. An `Encoder` does what lies between."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.numerics import require_finite
from regress.models.protocols import Answer, Profile, StagedModel


class Row(NamedTuple):
    ids: list[int]
    type_ids: list[int] | None
    picks: list[int]  # the positions whose logits are wanted; a classifier's one set of logits counts as position 0


def type_ids_of(encoded: Any) -> list[list[int] | None]:
    """For each row that a tokenizer gave."""
    return encoded.get("token_type_ids") or [None] * len(encoded.input_ids)


class Encoder(Protocol):
    def prepare(self, rows: Sequence[Row]) -> Any:
        """Arrays on the CPU."""

    def logits(self, prepared: Any) -> Tensor:
        """(picks, labels), in the order of the rows."""


class _Labeller(StagedModel):
    batch_tokens = 2048  # on a CPU, larger activations come from the operating system afresh in every layer

    def __init__(self, encoder: Encoder, tokenizer: Tokenizer, profile: Profile) -> None:
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.profile = profile

    @property
    def unseen_tag(self) -> str:
        """The model never sees a word that gives no piece, such as a zero-width space, so it finds nothing there."""
        return "O" if "O" in self.profile.labels else "_"

    def _best(self, prepared: Any) -> tuple[list[str], list[float]]:
        """Each pick's label and its probability. The logits leave the device in one transfer."""
        logits = self.encoder.logits(prepared).cpu().float()
        require_finite(logits)
        probabilities = torch.softmax(logits, dim=-1).amax(dim=-1)
        return [self.profile.labels[index] for index in logits.argmax(dim=-1).tolist()], probabilities.tolist()


class Classifier(_Labeller):
    def prepare(self, inputs: Sequence[str | tuple[str, str]]) -> tuple[Any, list[bool]]:
        rows = self._rows(inputs)
        too_long = [len(row.ids) > self.tokenizer.limit for row in rows]
        if any(too_long):
            rows = self._rows(inputs, truncation=True, max_length=self.tokenizer.limit)
        return self.encoder.prepare(rows), too_long

    def run(self, prepared: tuple[Any, list[bool]]) -> list[Answer[Any]]:
        arrays, too_long = prepared
        return list(map(Answer, *self._best(arrays), too_long))

    def too_long(self, inputs: Sequence[Any]) -> list[bool]:
        return [len(row.ids) > self.tokenizer.limit for row in self._rows(inputs)]

    def _rows(self, inputs: Sequence[Any], **truncation: Any) -> list[Row]:
        encoded = self.tokenizer.encode(inputs, **truncation)
        pairs = zip(encoded.input_ids, type_ids_of(encoded), strict=True)
        return [Row(ids or self.tokenizer.blank, types, [0]) for ids, types in pairs]


class Tagger(_Labeller):
    """A word takes the tag of its first piece. A long input is read in overlapping windows, so none is truncated."""

    def prepare(self, inputs: Sequence[Sequence[str]]) -> tuple[Any, list[list[bool]]]:
        encoded = self.tokenizer.encode([list(words) for words in inputs], is_split_into_words=True)
        type_ids = type_ids_of(encoded)
        rows, has_piece = [], []
        for number, words in enumerate(inputs):
            word_ids = encoded.word_ids(number)
            firsts: dict[int | None, int] = {}
            for position, word in enumerate(word_ids):
                firsts.setdefault(word, position)
            firsts.pop(None, None)  # special tokens
            has_piece.append([word in firsts for word in range(len(words))])
            if firsts:
                row = Row(encoded.input_ids[number], type_ids[number], list(firsts.values()))
                rows += _windows(row, word_ids, self.tokenizer.limit)
        return self.encoder.prepare(rows) if rows else None, has_piece

    def run(self, prepared: tuple[Any, list[list[bool]]]) -> list[Answer[Any]]:
        arrays, has_piece = prepared
        picked = zip(*self._best(arrays), strict=True) if arrays is not None else iter(())
        unseen = (self.unseen_tag, 1.0)
        answers: list[Answer[Any]] = []
        for words in has_piece:
            tags = [next(picked) if seen else unseen for seen in words]
            answers.append(Answer(tuple(tag for tag, _ in tags), math.prod(chance for _, chance in tags)))
        return answers


def _windows(row: Row, word_ids: Sequence[int | None], limit: int) -> list[Row]:
    """Rows within the limit, each with the special tokens. A pick goes to a window that has context on both sides."""
    if len(row.ids) <= limit:
        return [row]
    first, end = row.picks[0], len(word_ids)
    while word_ids[end - 1] is None:
        end -= 1
    width = limit - (len(row.ids) - (end - first))
    margin = width // 4

    windows, start, owned_from = [], first, first
    while owned_from < end:
        start = min(start, end - width)
        stop = start + width
        owned_to = end if stop == end else stop - margin
        positions = [*range(first), *range(start, stop), *range(end, len(row.ids))]
        picks = row.picks[bisect_left(row.picks, owned_from) : bisect_left(row.picks, owned_to)]
        if picks:
            type_ids = row.type_ids and [row.type_ids[position] for position in positions]
            ids = [row.ids[position] for position in positions]
            windows.append(Row(ids, type_ids, [pick - start + first for pick in picks]))
        start, owned_from = owned_to - margin, owned_to
    return windows
