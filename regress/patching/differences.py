"""Where two outputs differ, in groups that can each be taken from either."""

from collections.abc import Sequence
from typing import Any

from regress.models.parsers.dependency_parser import DependencyParser
from regress.tasks.data import Sentence, Tree
from regress.tasks.edits import apply_edits, edits_between

MOST_GROUPS = 16  # each is scored by both models, so outputs that differ in more places are taken whole


class Differences:
    """By default, one group: the whole output."""

    def __init__(self, item: Any, old: Any, new: Any) -> None:
        self.item, self.old, self.new = item, old, new
        self.count = int(old != new)  # of the groups

    def reverted(self, groups: Sequence[int]) -> Any:
        """The new output, with these groups as the old one has them. None if that is not well formed."""
        return self.old if groups else self.new


class EditDifferences(Differences):
    """Each run of words that differs is a group."""

    def __init__(self, item: Any, old: str, new: str) -> None:
        self.item, self.old, self.new = item, old, new
        self.edits = edits_between(tuple(new.split()), tuple(old.split())) if old != new else ()
        self.count = len(self.edits)

    def reverted(self, groups: Sequence[int]) -> Any:
        if not groups:
            return self.new
        return " ".join(next(apply_edits(tuple(self.new.split()), [self.edits[group] for group in groups])))


class ArcDifferences(Differences):
    """Words whose arcs differ are one group if one is the other's head, or if they move together."""

    def __init__(self, item: Sentence, old: Tree, new: Tree) -> None:
        self.item, self.old, self.new = item, old, new
        self.groups: list[list[int]] = []
        arcs = zip(old.heads, new.heads, old.labels, new.labels, strict=True) if old != new else ()
        relabelled = []
        for word, (old_head, new_head, old_label, new_label) in enumerate(arcs, start=1):
            if old_head != new_head:
                self._join(word)
            elif old_label != new_label:
                relabelled.append([word])
        # A group that leaves a cycle or two roots needs another one with it.
        tangled = [group for group in self.groups if self._with_old_arcs(group) is None]
        self.groups = [group for group in self.groups if group not in tangled]
        merged = [word for group in tangled for word in group]
        self.groups += [merged] * bool(merged and self._with_old_arcs(merged)) + relabelled
        self.count = len(self.groups)

    def reverted(self, groups: Sequence[int]) -> Any:
        return self._with_old_arcs([word for group in groups for word in self.groups[group]]) if groups else self.new

    def _join(self, word: int) -> None:
        def heads(word: int) -> tuple[int, int]:
            return self.old.heads[word - 1], self.new.heads[word - 1]

        def is_tied(other: int) -> bool:
            ours, theirs = heads(word), heads(other)
            return other in ours or word in theirs or ours == theirs or (0 in ours and 0 in theirs)

        tied = [group for group in self.groups if any(map(is_tied, group))]
        self.groups = [group for group in self.groups if group not in tied]
        self.groups.append([word, *(other for group in tied for other in group)])

    def _with_old_arcs(self, words: Sequence[int]) -> Tree | None:
        heads, labels = list(self.new.heads), list(self.new.labels)
        for word in words:
            heads[word - 1], labels[word - 1] = self.old.heads[word - 1], self.old.labels[word - 1]
        tree = Tree(tuple(heads), tuple(labels))
        return tree if DependencyParser.is_valid(self.item, tree) else None


def differences(task: str, item: Any, old: Any, new: Any) -> Differences:
    found = {"dependency": ArcDifferences, "gec": EditDifferences}.get(task, Differences)(item, old, new)
    return found if found.count <= MOST_GROUPS else Differences(item, old, new)
