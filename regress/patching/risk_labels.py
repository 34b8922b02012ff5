"""Exact risk decoding for a classifier or a tagger: the best label, or the best valid sequence of tags."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from regress.patching.members import Members
from regress.patching.part_values import NO_CHOICE, in_new_order, mixed, part_values
from regress.patching.settings import Risk
from regress.tasks.scoring import Bools, Ints
from regress.tasks.tagging import split_tag


class LabelEvidence:
    """One row for each label that is to be chosen: a classifier has one for each input, and a tagger for each word."""

    @torch.inference_mode()
    def __init__(self, members: Members, inputs: Sequence[Any]) -> None:
        self.names, self.is_tagger = members.new.labels, members.new.task == "tagging"
        self.sizes = np.array([len(item) if self.is_tagger else 1 for item in inputs], dtype=np.int64)
        self.new, self.is_seen = members.new.offers.log_probabilities(inputs)
        self.unseen_tag = members.new.offers.unseen_tag
        if members.old.offers:
            own, is_seen = members.old.offers.log_probabilities(inputs)
            old, choices = in_new_order(own, list(members.old.labels), self.new, list(self.names))
            self.old = torch.where(is_seen[:, None], old, self.new)
            self.old_choices = choices.where(is_seen, self._place(members.old.offers.unseen_tag))
        else:
            outputs = [answer.output for answer in members.old.predict(inputs)]
            labels = chain.from_iterable(outputs) if self.is_tagger else outputs
            self.old, self.old_choices = self.new, torch.tensor(list(map(self._place, labels)), dtype=torch.long)
        self.new_choices = self.new.argmax(dim=-1).numpy()
        own_best = self._outputs(self.new_choices) if members.added_labels else []
        self.kept = {index: output for index, output in enumerate(own_best) if members.has_added_label(output)}

    @torch.inference_mode()
    def decode(self, setting: Risk) -> list[Any]:
        values = part_values(mixed(self.new, self.old, setting), self.old_choices, setting).numpy()
        allowed = _transitions(self.names) if self.is_tagger else None
        if allowed is None:
            choices = values.argmax(axis=-1)
        else:
            choices = best_sequences(values, self.sizes, allowed, [self.new_choices, self.old_choices.numpy()])
        return [self.kept.get(index, output) for index, output in enumerate(self._outputs(choices))]

    def _place(self, label: str) -> int:
        return self.names.index(label) if label in self.names else NO_CHOICE

    def _outputs(self, choices: Ints) -> list[Any]:
        pairs = zip(choices.tolist(), self.is_seen.tolist(), strict=True)
        labels = (self.names[choice] if is_seen else self.unseen_tag for choice, is_seen in pairs)
        return [tuple(islice(labels, size)) for size in self.sizes] if self.is_tagger else list(labels)


@cache
def _transitions(tags: tuple[str, ...]) -> Bools | None:
    """(before, after), with one more row and column for a sentence's edge. None if any tag may follow any other."""
    parts = [part for tag in (*tags, "O") if (part := split_tag(tag))]
    prefixes = {prefix for prefix, _ in parts}
    if len(parts) <= len(tags) or "B" not in prefixes:
        return None

    def may_follow(before: tuple[str, str], after: tuple[str, str]) -> bool:
        is_open = before[0] in "BI"
        if after[0] in "IE":
            return is_open and before[1] == after[1]
        return not (is_open and "E" in prefixes)

    return np.array([[may_follow(before, after) for after in parts] for before in parts])


def best_sequences(values: NDArray[Any], sizes: Ints, allowed: Bools, given: Sequence[Ints]) -> Ints:
    """Viterbi, for all sentences at once. `values` is (words, tags), and `sizes` counts each sentence's words.

    A step that one of the `given` taggings takes is allowed there too. A scorer reads those, so they may be right.
    """
    edge, starts = values.shape[1], np.cumsum(sizes) - sizes
    totals = np.full((len(sizes), edge + 1), -np.inf)
    totals[:, edge] = 0
    came_from = []
    for place in range(int(sizes.max(initial=0)) + 1):
        rows = np.flatnonzero(sizes >= place)
        words, is_inside = starts[rows] + place, sizes[rows] > place
        may_step = np.repeat(allowed[None], len(rows), axis=0)
        for tags in given:
            before = tags[words - 1] if place else np.full(len(rows), edge)
            after = np.full(len(rows), edge)
            after[is_inside] = tags[words[is_inside]]
            known = np.flatnonzero((before != NO_CHOICE) & (after != NO_CHOICE))
            may_step[known, before[known], after[known]] = True
        reached = np.where(may_step, totals[rows, :, None], -np.inf)
        gains = np.full((len(rows), edge + 1), -np.inf)
        gains[is_inside, :edge] = values[words[is_inside]]
        totals[rows] = reached.max(axis=1) + gains
        came_from.append((rows, reached.argmax(axis=1)))

    choices, current = np.zeros(len(values), np.int64), np.full(len(sizes), edge)
    for place, (rows, best_before) in reversed(list(enumerate(came_from))[1:]):
        current[rows] = best_before[np.arange(len(rows)), current[rows]]
        choices[starts[rows] + place - 1] = current[rows]
    return choices
