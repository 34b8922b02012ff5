"""Exact risk decoding for a parser that scores each arc by itself: the best spanning tree, then its labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from regress.decoding.mst import best_trees
from regress.models.biaffine import BiaffineParser, arc_log_probabilities
from regress.models.dependency_parser import Reading, label_log_probabilities
from regress.models.padding import pad
from regress.patching.members import Member, Members
from regress.patching.part_values import IMPOSSIBLE, NO_CHOICE, in_new_order, part_values
from regress.patching.settings import Risk
from regress.tasks.data import Sentence, Tree


class ArcEvidence:
    @torch.inference_mode()
    def __init__(self, members: Members, inputs: Sequence[Sentence]) -> None:
        self.lengths = np.array([len(sentence.words) for sentence in inputs])
        self.new_readings, self.new_arcs = _read(members.new, inputs)
        self.new_names = list(members.new.labels)
        self.old_names = list(members.old.labels)
        device = self.new_arcs.device
        if members.old.offers:
            self.old_readings, self.old_arcs = _read(members.old, inputs)
            self.old_heads = self._best_heads(self.old_arcs)
        else:
            trees = [answer.output for answer in members.old.predict(inputs)]
            places = {name: place for place, name in enumerate(self.new_names)}
            labels = [[NO_CHOICE, *(places.get(label, NO_CHOICE) for label in tree.labels)] for tree in trees]
            self.old_readings, self.old_arcs = [], self.new_arcs
            self.old_heads = pad([[0, *tree.heads] for tree in trees], 0, device)
            self.old_labels = pad(labels, NO_CHOICE, device)
        own_best = BiaffineParser.decode_readings(self.new_readings, None) if members.added_labels else []
        self.kept = {index: tree for index, [(tree, _)] in enumerate(own_best) if members.has_added_label(tree)}

    @torch.inference_mode()
    def decode(self, setting: Risk) -> list[Tree]:
        heads = self._best_heads(part_values(self.new_arcs, self.old_arcs, self.old_heads, setting))
        new = label_log_probabilities(self.new_readings, heads[:, None])[:, 0]
        if self.old_readings:
            own = label_log_probabilities(self.old_readings, heads[:, None])[:, 0]
            old, old_labels = in_new_order(own, self.old_names, new, self.new_names)
        else:
            old, old_labels = new, self.old_labels
        at_stake = old_labels.masked_fill(heads != self.old_heads, NO_CHOICE)
        labels = part_values(new, old, at_stake, setting).argmax(dim=-1)
        names = np.array(self.new_names, dtype=object)[labels.cpu().numpy()].tolist()
        rows = zip(heads.tolist(), names, self.lengths.tolist(), strict=True)
        return [
            self.kept.get(index) or Tree(tuple(own_heads[1 : length + 1]), tuple(own_labels[1 : length + 1]))
            for index, (own_heads, own_labels, length) in enumerate(rows)
        ]

    def _best_heads(self, arcs: Tensor) -> Tensor:
        return torch.from_numpy(best_trees(arcs.cpu().numpy(), self.lengths)).to(arcs.device)


def _read(member: Member, inputs: Sequence[Sentence]) -> tuple[list[Reading], Tensor]:
    readings = [parser.read(inputs) for parser in member.offers.members()]
    return readings, arc_log_probabilities(readings).clamp(min=IMPOSSIBLE)
