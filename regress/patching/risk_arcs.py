"""Risk decoding for a parser that scores each arc by itself: the exact best spanning tree, then its labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from regress.decoding.mst import best_trees
from regress.models.padding import pad
from regress.models.parsers.biaffine import BiaffineParser, arc_log_probabilities
from regress.models.parsers.dependency_parser import Reading, label_log_probabilities
from regress.patching.members import Member, Members
from regress.patching.part_values import IMPOSSIBLE, NO_CHOICE, in_new_order, mixed, part_values
from regress.patching.settings import Risk
from regress.tasks.data import Sentence, Tree


class ArcEvidence:
    """Heads are (batch, positions), and arcs (batch, dependent, head). Position 0 is the root."""

    @torch.inference_mode()
    def __init__(self, members: Members, inputs: Sequence[Sentence]) -> None:
        self.lengths = np.array([len(sentence.words) for sentence in inputs])
        self.new_names, self.old_names = list(members.new.labels), list(members.old.labels)
        self.new_readings, new_arcs = _read(members.new, inputs)
        device = new_arcs.device
        self.is_word = self.new_readings[0].is_real & (torch.arange(new_arcs.shape[1], device=device) > 0)
        if members.old.offers:
            self.old_readings, old_arcs = _read(members.old, inputs)
            self.old_heads = self.old_tree = self._best_heads(old_arcs)
        else:
            self.old_readings = []
            self._take_old_outputs([answer.output for answer in members.old.predict(inputs)], inputs, new_arcs)

        rivals = torch.stack([self.old_tree, new_arcs.argmax(dim=-1)], dim=1)
        self.new_arcs = _with_best_labels(new_arcs, self.new_readings, rivals)
        self.old_arcs = _with_best_labels(old_arcs, self.old_readings, rivals) if self.old_readings else self.new_arcs
        own_best = BiaffineParser.decode_readings(self.new_readings, None) if members.added_labels else []
        self.kept = {index: tree for index, [(tree, _)] in enumerate(own_best) if members.has_added_label(tree)}

    def _take_old_outputs(self, trees: Sequence[Tree], inputs: Sequence[Sentence], new_arcs: Tensor) -> None:
        """Heads that make no tree may still be right one by one, but cannot be given as they are."""
        device, places = new_arcs.device, {name: place for place, name in enumerate(self.new_names)}
        labels = [[NO_CHOICE, *(places.get(label, NO_CHOICE) for label in tree.labels)] for tree in trees]
        self.old_labels = pad(labels, NO_CHOICE, device)
        self.old_heads = pad([[0, *tree.heads] for tree in trees], 0, device)
        is_tree = torch.tensor(list(map(BiaffineParser.is_valid, inputs, trees)), device=device)
        self.old_tree = self.old_heads.where(is_tree[:, None], self._best_heads(new_arcs))

    @torch.inference_mode()
    def decode(self, setting: Risk) -> list[Tree]:
        heads = self._choose_heads(setting)
        new = label_log_probabilities(self.new_readings, heads[:, None])[:, 0]
        if self.old_readings:
            own = label_log_probabilities(self.old_readings, heads[:, None])[:, 0]
            old, old_labels = in_new_order(own, self.old_names, new, self.new_names)
        else:
            old, old_labels = new, self.old_labels
        at_stake = old_labels.masked_fill(heads != self.old_heads, NO_CHOICE)
        labels = part_values(mixed(new, old, setting), at_stake, setting).argmax(dim=-1)
        names = np.array(self.new_names, dtype=object)[labels.cpu().numpy()].tolist()
        rows = zip(heads.tolist(), names, self.lengths.tolist(), strict=True)
        return [
            self.kept.get(index) or Tree(tuple(own_heads[1 : length + 1]), tuple(own_labels[1 : length + 1]))
            for index, (own_heads, own_labels, length) in enumerate(rows)
        ]

    def _choose_heads(self, setting: Risk) -> Tensor:
        """The tree that is best arc by arc may mix two readings, and so have no chance of being right as a whole.

        It therefore competes with the old tree and with the likeliest one, each whole tree counting as one more part.
        """
        arcs = mixed(self.new_arcs, self.old_arcs, setting)
        values = part_values(arcs, self.old_heads, setting)
        trees = torch.stack([self._best_heads(values), self.old_tree, self._best_heads(arcs)], dim=2)

        def summed(table: Tensor) -> Tensor:
            return table.gather(2, trees).masked_fill(~self.is_word[:, :, None], 0.0).sum(dim=1)

        is_old = (trees == self.old_heads[:, :, None]).all(dim=1)
        worth = summed(values) + setting.tree_worth * summed(arcs).exp() * (1 + setting.penalty * is_old)
        return trees.take_along_dim(worth.argmax(dim=1)[:, None, None], dim=2)[:, :, 0]

    def _best_heads(self, arcs: Tensor) -> Tensor:
        return torch.from_numpy(best_trees(arcs.cpu().numpy(), self.lengths)).to(arcs.device)


def _read(member: Member, inputs: Sequence[Sentence]) -> tuple[list[Reading], Tensor]:
    readings = [parser.read(inputs) for parser in member.offers.members()]
    return readings, arc_log_probabilities(readings).clamp(min=IMPOSSIBLE)


def _with_best_labels(arcs: Tensor, readings: Sequence[Reading], rivals: Tensor) -> Tensor:
    """An arc that a parser cannot label with confidence is more often wrong.

    To label every arc would be slow. Those in `rivals` (batch, 2, positions) are, and the rest count as the worse one.
    """
    best = label_log_probabilities(readings, rivals).amax(dim=-1).transpose(1, 2)
    return arcs + best.amin(dim=2, keepdim=True).expand_as(arcs).scatter(2, rivals.transpose(1, 2), best)
