"""The moves that write a tree of intents and slots: open a node, copy the next word, or close the open node.

Only moves that can still end in a well-formed tree over exactly the input's words are allowed.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from regress.decoding.rows import RowState, at
from regress.tasks.data import Words
from regress.tasks.limits import MAX_NESTING
from regress.tasks.semantic import OPENERS, MalformedTreeError, parse_tree

COPY, CLOSE, FIRST_LABEL = range(3)  # then one action for each label: the intents, then the slots
NODES_PER_WORD = 2  # a slot, and an intent in it


class Brackets(RowState):
    def __init__(self, words: Tensor, most_words: int, labels: Sequence[str], spare_nodes: int) -> None:
        """`words` (batch,) counts each input's. A node may be empty, so only a limit on nodes makes decoding end."""
        self.actions = FIRST_LABEL + len(labels)
        self.first_slot = FIRST_LABEL + sum(label.startswith("IN:") for label in labels)
        self.words = words
        self.nodes_left = NODES_PER_WORD * words + spare_nodes
        self.copied = torch.zeros_like(words)
        self.depth = torch.zeros_like(words)
        self.last_action = torch.full_like(words, COPY)
        # By depth, for each open node: the action that opened it, and the words copied before it.
        deepest = min(MAX_NESTING, NODES_PER_WORD * most_words + spare_nodes)
        self.openers = words.new_zeros(len(words), deepest + 2)
        self.starts = torch.zeros_like(self.openers)

    def finished(self) -> Tensor:
        return (self.depth == 0) & (self.last_action == CLOSE)

    def context(self) -> Tensor:
        """(rows, 4): the last action, the open node's opener, the words before that node, and the words so far."""
        open_node = at(self.openers, self.depth), at(self.starts, self.depth)
        return torch.stack([self.last_action, *open_node, self.copied], dim=1)

    def allowed(self) -> Tensor:
        """(rows, actions). Intents and slots take turns, from an intent at the top."""
        is_slot = torch.arange(self.actions, device=self.depth.device) >= self.first_slot
        may_open = (self.nodes_left > 0) & (self.depth < MAX_NESTING)
        allowed = may_open[:, None] & (is_slot == (self.depth[:, None] % 2 == 1))
        has_words_left = self.copied < self.words
        allowed[:, COPY] = (self.depth > 0) & has_words_left
        allowed[:, CLOSE] = (self.depth > 1) | ((self.depth == 1) & ~has_words_left)
        return allowed

    def take(self, actions: Tensor) -> None:
        above = self.depth[:, None] + 1  # read only if this action opens a node there
        self.openers.scatter_(1, above, actions[:, None])
        self.starts.scatter_(1, above, self.copied[:, None])
        opens = (actions >= FIRST_LABEL).long()
        self.depth = (self.depth + opens - (actions == CLOSE).long()).clamp(min=0)
        self.nodes_left = self.nodes_left - opens
        self.copied = self.copied + (actions == COPY)
        self.last_action = actions


def actions_for(tree: str, words: Words, label_actions: Mapping[str, int]) -> list[int] | None:
    """The path of a tree. None if it is not well formed, has other words or has an unknown label."""
    try:
        leaves, nodes = parse_tree(tree)
    except MalformedTreeError:
        return None
    if leaves != words or any(label not in label_actions for _, _, label in nodes):
        return None
    return [
        label_actions[token[1:]] if token.startswith(OPENERS) else CLOSE if token == "]" else COPY
        for token in tree.split()
    ]


def tree_from(actions: Sequence[int], words: Words, labels: Sequence[str]) -> str:
    unread = iter(words)
    return " ".join(
        next(unread) if action == COPY else "]" if action == CLOSE else f"[{labels[action - FIRST_LABEL]}"
        for action in actions
    )
