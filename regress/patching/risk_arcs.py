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
        new_readings, new_arcs = _read(members.new, inputs)
        device = new_arcs.device
        self.is_word = new_readings[0].is_real & (torch.arange(new_arcs.shape[1], device=device) > 0)
        if members.old.offers:
            old_readings, old_arcs = _read(members.old, inputs)
            self.old_heads = self.old_tree = self._best_heads(old_arcs)
        else:
            self._take_old_outputs([answer.output for answer in members.old.predict(inputs)], inputs, new_arcs)

        rivals = torch.stack([self.old_tree, new_arcs.argmax(dim=-1)], dim=1)
        self.new_labels = _ArcLabels(new_readings, rivals)
        self.old_labels = _ArcLabels(old_readings, rivals) if members.old.offers else None
        self.new_arcs = new_arcs + self.new_labels.best()
        self.old_arcs = old_arcs + self.old_labels.best() if self.old_labels else self.new_arcs
        self.likeliest: dict[float, Tensor] = {}  # heads, by the weight: tuning tries many penalties with each
        own_best = BiaffineParser.decode_readings(new_readings, None) if members.added_labels else []
        self.kept = {index: tree for index, [(tree, _)] in enumerate(own_best) if members.has_added_label(tree)}

    def _take_old_outputs(self, trees: Sequence[Tree], inputs: Sequence[Sentence], new_arcs: Tensor) -> None:
        """Heads that make no tree may still be right one by one, but cannot be given as they are."""
        device, places = new_arcs.device, {name: place for place, name in enumerate(self.new_names)}
        labels = [[NO_CHOICE, *(places.get(label, NO_CHOICE) for label in tree.labels)] for tree in trees]
        self.old_choices = pad(labels, NO_CHOICE, device)
        self.old_heads = pad([[0, *tree.heads] for tree in trees], 0, device)
        is_tree = torch.tensor(list(map(BiaffineParser.is_valid, inputs, trees)), device=device)
        self.old_tree = self.old_heads.where(is_tree[:, None], self._best_heads(new_arcs))

    @torch.inference_mode()
    def decode(self, setting: Risk) -> list[Tree]:
        heads = self._choose_heads(setting)
        new = self.new_labels.under(heads)
        if self.old_labels:
            old, old_choices = in_new_order(self.old_labels.under(heads), self.old_names, new, self.new_names)
        else:
            old, old_choices = new, self.old_choices
        at_stake = old_choices.masked_fill(heads != self.old_heads, NO_CHOICE)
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
        if setting.weight not in self.likeliest:
            self.likeliest[setting.weight] = self._best_heads(arcs)
        values = part_values(arcs, self.old_heads, setting)
        trees = torch.stack([self._best_heads(values), self.old_tree, self.likeliest[setting.weight]], dim=2)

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


class _ArcLabels:
    """One parser's log-probabilities for the labels of arcs. To label every arc would be slow.

    So it labels those in `rivals` (batch, 2, positions), of which nearly every tree is made, and any other on demand.
    """

    def __init__(self, readings: Sequence[Reading], rivals: Tensor) -> None:
        self.readings, self.rivals = readings, rivals
        self.of_rivals = label_log_probabilities(readings, rivals)

    def best(self) -> Tensor:
        """(batch, dependent, head). An arc that a parser cannot label with confidence is more often wrong.

        One that is not a rival counts as the worse of them.
        """
        best = self.of_rivals.amax(dim=-1).transpose(1, 2)
        worse = best.amin(dim=2, keepdim=True).expand(-1, -1, best.shape[1])
        return worse.scatter(2, self.rivals.transpose(1, 2), best)

    def under(self, heads: Tensor) -> Tensor:
        """(batch, positions, labels)"""
        is_rival = heads[:, None] == self.rivals
        table = self.of_rivals[:, 0].where(is_rival[:, 0, :, None], self.of_rivals[:, 1])
        rows, words = (~is_rival.any(dim=1) & self.readings[0].is_real).nonzero(as_tuple=True)
        if len(rows):  # each of these arcs is read as a sentence of one position
            arcs = [
                reading._replace(
                    label_dependents=reading.label_dependents[rows, words, None],
                    label_heads=reading.label_heads[rows, heads[rows, words], None],
                )
                for reading in self.readings
            ]
            table[rows, words] = label_log_probabilities(arcs, torch.zeros_like(rows)[:, None, None])[:, 0, 0]
        return table
