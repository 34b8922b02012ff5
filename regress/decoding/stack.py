"""The stack-pointer parser's moves (Ma et al., 2018): a dependency tree, built from the root down, depth first.

The word on top of the stack points at its next child, which is pushed, or at itself, and is popped. It takes its left
children from near to far, then its right ones. Only moves that keep this order and can still end in a tree with one
root are allowed, so every tree, crossing arcs or not, has exactly one path, and their probabilities sum to one.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from regress.decoding.rows import RowState, at

ROOT = 0
NO_CHILD = 0  # the root is nobody's child


class Stack(RowState):
    def __init__(self, is_real: Tensor) -> None:
        """`is_real` (batch, positions) marks the root and the words."""
        rows, size = is_real.shape
        self.is_free = is_real & (torch.arange(size, device=is_real.device) != ROOT)
        self.top = torch.zeros(rows, dtype=torch.long, device=is_real.device)
        # By position. The stack is the chain of heads from the top.
        self.heads = torch.zeros_like(is_real, dtype=torch.long)
        self.last_child = torch.zeros_like(self.heads)
        # The words below it on the stack can still take any word before the first of these, or after the second.
        self.below_take_before = torch.zeros_like(self.heads)
        self.below_take_after = torch.full_like(self.heads, size)

    def finished(self) -> Tensor:
        """Once every word has a head, only pops are left. They are certain, so they are not made."""
        return ~self.is_free.any(dim=1)

    def context(self) -> Tensor:
        """(rows, 3): the word on top, its latest child and its own head."""
        return torch.stack([self.top, at(self.last_child, self.top), at(self.heads, self.top)], dim=1)

    def allowed(self) -> Tensor:
        """(rows, positions). A new child can take all the free words, so only a pop could strand them."""
        children = self._free_outside(*self._reach(at(self.last_child, self.top)))
        for_those_below = self._free_outside(at(self.below_take_before, self.top), at(self.below_take_after, self.top))
        return children.scatter(1, self.top[:, None], for_those_below.any(dim=1, keepdim=True))

    def take(self, actions: Tensor) -> None:
        top, is_pop = self.top, actions == self.top
        before, after = self._reach(actions)
        before = torch.maximum(before, at(self.below_take_before, top))
        after = torch.minimum(after, at(self.below_take_after, top))
        has_only_the_root_below = top == ROOT  # which takes no second child
        self.top = torch.where(is_pop, at(self.heads, top), actions)

        # A pop writes these too, at the popped word, where they are never read again.
        pointed = actions[:, None]
        self.is_free.scatter_(1, pointed, False)
        self.heads.scatter_(1, pointed, top[:, None])
        self.last_child.scatter_(1, top[:, None], pointed)
        self.below_take_before.scatter_(1, pointed, before.masked_fill(has_only_the_root_below, 0)[:, None])
        size = self.heads.shape[1]
        self.below_take_after.scatter_(1, pointed, after.masked_fill(has_only_the_root_below, size)[:, None])

    def _reach(self, last_child: Tensor) -> tuple[Tensor, Tensor]:
        """After this child, the word on top can take any word before the first of these, or after the second."""
        before = torch.where(last_child == NO_CHILD, self.top, last_child).masked_fill(last_child > self.top, 0)
        return before, torch.maximum(last_child, self.top)

    def _free_outside(self, before: Tensor, after: Tensor) -> Tensor:
        positions = torch.arange(self.is_free.shape[1], device=before.device)
        return self.is_free & ((positions < before[:, None]) | (positions > after[:, None]))


def actions_for(heads: Sequence[int]) -> list[int]:
    """The path of a tree with one root."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, start=1):
        children[head].insert(0 if word < head else len(children[head]), word)
    actions, stack, free = [], [ROOT], len(heads)
    while free:
        if waiting := children[stack[-1]]:
            actions.append(waiting.pop(0))
            stack.append(actions[-1])
            free -= 1
        else:
            actions.append(stack.pop())
    return actions


def heads_from(actions: Sequence[int], words: int) -> list[int]:
    heads, top = [ROOT] * (words + 1), ROOT
    for action in actions:
        if action == top:
            top = heads[top]
        else:
            heads[action], top = top, action
    return heads[1:]
