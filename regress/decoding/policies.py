"""Beam search, top-k and top-p sampling, and forced scoring, as policies of the one loop."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from regress.decoding.loop import Choice, Path, Policy, Rows, Steps, decode
from regress.models.candidates import Proposal
from regress.models.padding import pad

END = -1  # of a forced path


def search(steps: Steps, proposal: Proposal | None, beam: int = 1) -> list[list[Path]]:
    """The paths that `proposal` asks for. With none, each input's best path that a beam of that width finds."""
    if proposal is None:
        return [paths[:1] for paths in decode(steps, Beam(beam, wanted=1) if beam > 1 else Policy())]
    policy = Beam(proposal.count, proposal.count) if proposal.method == "beam" else Sampling(proposal)
    return [paths[: proposal.count] for paths in decode(steps, policy)]


def score_paths(steps: Steps, paths: Sequence[Sequence[Sequence[int] | None]]) -> list[list[float]]:
    """The score of each of each input's lists of actions. None stands for an output that no actions give."""
    scores = [[-math.inf] * len(own) for own in paths]
    for own, given, found in zip(scores, paths, decode(steps, Forced(paths)), strict=True):
        for path in found:
            if path.actions == given[path.slot]:
                own[path.slot] = path.score
    return scores


class Beam(Policy):
    """Each step keeps the `width` best continuations of an input's rows. Scores are not normalised by length."""

    def __init__(self, width: int, wanted: int) -> None:
        self.width = width
        self.wanted = wanted

    def starts(self, inputs: int, device: torch.device) -> tuple[Tensor, Tensor]:
        self.best_finished = torch.full((inputs, self.wanted), -torch.inf, device=device)
        return super().starts(inputs, device)

    def note_finished(self, rows: Rows) -> None:
        scores = self.best_finished.new_full((len(self.best_finished), self.width), -torch.inf)
        scores[rows.owners, rows.slots] = rows.scores
        self.best_finished = torch.cat([self.best_finished, scores], dim=1).topk(self.wanted).values

    def choose(self, rows: Rows, log_probabilities: Tensor) -> Choice:
        gains, actions = log_probabilities.topk(min(self.width, log_probabilities.shape[1]))
        # An input's rows lie together, so this numbers the inputs that are left.
        owners, groups = rows.owners.unique_consecutive(return_inverse=True)
        scores = gains.new_full((len(owners), self.width, gains.shape[1]), -torch.inf)
        scores[groups, rows.slots] = rows.scores[:, None] + gains
        row_at = groups.new_zeros(len(owners), self.width)
        row_at[groups, rows.slots] = torch.arange(len(groups), device=groups.device)

        best, places = scores.flatten(1).topk(self.width)
        # A score can only fall, so a row that is already behind enough finished ones has lost.
        group, slots = (best > self.best_finished[owners, -1:]).nonzero(as_tuple=True)
        chosen = places[group, slots]
        parents = row_at[group, chosen // gains.shape[1]]
        return Choice(actions[parents, chosen % gains.shape[1]], parents, slots)


class Sampling(Policy):
    """Top-k or top-p. Every input uses the same random numbers, so its samples do not depend on the batch."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        self.chance = np.random.default_rng(proposal.seed)

    def starts(self, inputs: int, device: torch.device) -> tuple[Tensor, Tensor]:
        rows = torch.arange(inputs * self.proposal.count, device=device)
        return rows // self.proposal.count, rows % self.proposal.count

    def choose(self, rows: Rows, log_probabilities: Tensor) -> Choice:
        best, actions = self._likeliest(log_probabilities)
        probabilities = best.exp()
        if self.proposal.p is not None:
            probabilities *= probabilities.cumsum(dim=1) - probabilities < self.proposal.p
        running = probabilities.cumsum(dim=1)
        draws = torch.from_numpy(self.chance.random(self.proposal.count, np.float32)).to(running.device)
        ranks = (running < draws[rows.slots, None] * running[:, -1:]).sum(dim=1, keepdim=True)
        return Choice(actions.gather(1, ranks)[:, 0])

    def _likeliest(self, log_probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Enough of each row's best actions, in order. A few nearly always hold `p`, and sorting all is slow."""
        actions, count = log_probabilities.shape[1], self.proposal.k or 4
        while True:
            best, chosen = log_probabilities.topk(min(count, actions))
            if self.proposal.p is None or count >= actions or best.exp().sum(dim=1).min() >= self.proposal.p:
                return best, chosen
            count *= 8


class Forced(Policy):
    """Takes given actions. A row's slot is its place among its input's paths."""

    def __init__(self, paths: Sequence[Sequence[Sequence[int] | None]]) -> None:
        self.paths = paths

    def starts(self, inputs: int, device: torch.device) -> tuple[Tensor, Tensor]:
        self.width = max(1, *map(len, self.paths))
        grid = [path for own in self.paths for path in (*own, *[None] * (self.width - len(own)))]
        self.actions = pad([[*(path or ()), END] for path in grid], END, device)
        rows = torch.tensor([row for row, path in enumerate(grid) if path is not None], dtype=torch.long, device=device)
        return rows // self.width, rows % self.width

    def choose(self, rows: Rows, log_probabilities: Tensor) -> Choice:
        return Choice(self._next(rows))

    def stops(self, rows: Rows) -> Tensor:
        return (self._next(rows) == END) | rows.scores.isneginf()

    def _next(self, rows: Rows) -> Tensor:
        return self.actions[rows.owners * self.width + rows.slots, rows.actions.shape[1]]
