"""The one autoregressive loop. A model brings its `Steps`, and a `Policy` says which of them are taken.

A row is one unfinished output. All the work of a step is on whole tensors, and a row leaves as soon as it is finished.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from regress.decoding.dropout import follow_rows
from regress.models.numerics import require_finite


class Steps(Protocol):
    """A model partway through a batch. It starts with one row for each input."""

    def finished(self) -> Tensor:
        """(rows,)"""

    def log_probabilities(self) -> Tensor:
        """(rows, actions), with minus infinity where an action is not allowed. It is called once before each `take`."""

    def take(self, actions: Tensor) -> None:
        """(rows,)"""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows, in this order. One may be named several times."""


class Rows(NamedTuple):
    owners: Tensor  # (rows,): the input
    slots: Tensor  # (rows,): a number that tells it from the other rows of that input
    scores: Tensor  # (rows,)
    actions: Tensor  # (rows, steps so far)

    def select(self, rows: Tensor) -> "Rows":
        return Rows(*(field.index_select(0, rows) for field in self))


class Choice(NamedTuple):
    actions: Tensor
    parents: Tensor | None = None  # the row that each action continues; None if every row takes one action
    slots: Tensor | None = None


class Policy:
    """By default, greedy."""

    def starts(self, inputs: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """The owners and slots of the first rows."""
        owners = torch.arange(inputs, device=device)
        return owners, torch.zeros_like(owners)

    def choose(self, rows: Rows, log_probabilities: Tensor) -> Choice:
        if log_probabilities.is_cpu:  # numpy's is vectorised, and over a vocabulary ten times as fast as torch's
            return Choice(torch.from_numpy(log_probabilities.numpy(force=True).argmax(axis=1)))
        return Choice(log_probabilities.argmax(dim=1))

    def stops(self, rows: Rows) -> Tensor:
        """(rows,): those that end here, even if the model could go on."""
        return torch.zeros_like(rows.owners, dtype=torch.bool)

    def note_finished(self, rows: Rows) -> None:
        """For a policy that gives up on rows which can no longer beat these."""


class Path(NamedTuple):
    actions: list[int]
    score: float
    slot: int


def decode(steps: Steps, policy: Policy) -> list[list[Path]]:
    """The finished paths of each input, the best first."""
    inputs, device = len(steps.finished()), steps.finished().device
    owners, slots = policy.starts(inputs, device)
    rows = Rows(owners, slots, torch.zeros(len(owners), device=device), owners.new_zeros(len(owners), 0))
    steps.keep(owners)
    finished = []
    while len(rows.owners):
        has_ended = steps.finished() | policy.stops(rows)
        if has_ended.any():
            finished.append(rows.select(has_ended.nonzero()[:, 0]))
            policy.note_finished(finished[-1])
            live = (~has_ended).nonzero()[:, 0]
            if not len(live):
                break
            rows = rows.select(live)
            steps.keep(live)

        follow_rows(rows.owners)
        log_probabilities = steps.log_probabilities()
        require_finite(log_probabilities.amax(dim=1))
        actions, parents, new_slots = policy.choose(rows, log_probabilities)
        if not len(actions):
            break
        each = torch.arange(len(actions), device=device) if parents is None else parents
        if parents is not None:
            rows = rows.select(parents)
            steps.keep(parents)
        rows = Rows(
            rows.owners,
            rows.slots if new_slots is None else new_slots,
            rows.scores + log_probabilities[each, actions],
            torch.cat([rows.actions, actions[:, None]], dim=1),
        )
        steps.take(actions)
    return _paths(finished, inputs)


def _paths(finished: Sequence[Rows], inputs: int) -> list[list[Path]]:
    paths: list[list[Path]] = [[] for _ in range(inputs)]
    for rows in finished:
        for owner, slot, score, actions in zip(*(field.tolist() for field in rows), strict=True):
            paths[owner].append(Path(actions, score, slot))
    return [sorted(own, key=lambda path: -path.score) for own in paths]


def average(log_probabilities: Sequence[Tensor]) -> Tensor:
    """An ensemble's: the members' scores are averaged, and turned into probabilities again along the last axis."""
    if len(log_probabilities) == 1:
        return log_probabilities[0]
    return torch.stack(list(log_probabilities)).mean(dim=0).log_softmax(dim=-1)


class Together:
    """The steps of an ensemble, whose members number their actions alike."""

    def __init__(self, members: Sequence[Steps]) -> None:
        self.members = members

    def finished(self) -> Tensor:
        return self.members[0].finished()

    def log_probabilities(self) -> Tensor:
        return average([member.log_probabilities() for member in self.members])

    def take(self, actions: Tensor) -> None:
        for member in self.members:
            member.take(actions)

    def keep(self, rows: Tensor) -> None:
        for member in self.members:
            member.keep(rows)
