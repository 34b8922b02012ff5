"""A network that writes tokens, as the `Steps` of the one decoding loop."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from regress.decoding.rows import RowState


class Writer(Protocol):
    """A network partway through writing a batch."""

    given: Sequence[Sequence[int]]  # what each row's output continues: its prompt, or the decoder's start token
    idle_share: float  # of the batch, that may be finished before dropping those rows is worth its cost

    def first(self) -> Tensor:
        """The logits (rows, vocabulary) of the first token."""

    def next(self, tokens: Tensor) -> Tensor:
        """The logits of the token after `tokens` (rows,)."""

    def keep(self, rows: np.ndarray) -> None:
        """Go on with only these rows, in this order."""


class _Progress(RowState):
    def __init__(self, limits: Tensor) -> None:
        self.tokens_left = limits
        self.last_token = torch.full_like(limits, -1)
        self.cached_row = torch.arange(len(limits), device=limits.device)


class TokenSteps:
    """The writer's cache is large, so it follows the rows once a step, however often they change."""

    def __init__(
        self, writer: Writer, limits: Sequence[int], ends: Collection[int], forced_first: int | None = None
    ) -> None:
        self.writer = writer
        logits = writer.first().float()  # once for each input, not for each row
        if forced_first is not None:  # such as a translator's target language
            logits = logits.masked_fill(torch.arange(logits.shape[1], device=logits.device) != forced_first, -torch.inf)
        self.first_logits: Tensor | None = logits
        self.ends = torch.tensor(sorted(ends), dtype=torch.long, device=logits.device)
        self.progress = _Progress(torch.tensor(limits, device=logits.device))
        self.cached_rows = len(limits)

    def finished(self) -> Tensor:
        return torch.isin(self.progress.last_token, self.ends) | (self.progress.tokens_left == 0)

    def log_probabilities(self) -> Tensor:
        return self._logits().log_softmax(dim=1)

    def take(self, actions: Tensor) -> None:
        self.progress.last_token = actions
        self.progress.tokens_left = self.progress.tokens_left - 1

    def keep(self, rows: Tensor) -> None:
        self.progress.keep(rows)

    def _logits(self) -> Tensor:
        if self.first_logits is None:
            return self._next_logits()
        logits, self.first_logits = self.first_logits[self.progress.cached_row], None
        return logits

    def _next_logits(self) -> Tensor:
        rows = self.progress.cached_row
        if not np.array_equal(wanted := rows.cpu().numpy(), np.arange(self.cached_rows)):
            self.writer.keep(wanted)
            self.cached_rows, self.progress.cached_row = len(rows), torch.arange(len(rows), device=rows.device)
        return self.writer.next(self.progress.last_token).float()


class GreedySteps(TokenSteps):
    """Rows only leave, so the cache need not be in their order. Few move in it, and none towards its end."""

    def __init__(self, writer: Writer, limits: Sequence[int], ends: Collection[int], repetition_penalty: float) -> None:
        super().__init__(writer, limits, ends)
        self.room = np.array(limits)  # by place in the cache
        self.penalty = repetition_penalty
        self.seen: Tensor | None = None  # (rows, vocabulary)
        if repetition_penalty != 1 and self.first_logits is not None:
            self.seen = torch.zeros_like(self.first_logits, dtype=torch.bool)
            rows = np.repeat(np.arange(len(limits)), list(map(len, writer.given)))
            self.seen[rows, np.concatenate(writer.given)] = True

    def take(self, actions: Tensor) -> None:
        super().take(actions)
        self.room = self.room - 1
        if self.seen is not None:
            self.seen.scatter_(1, actions[:, None], True)

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self.seen = None if self.seen is None else self.seen[rows]

    def _logits(self) -> Tensor:
        logits = super()._logits()
        if self.seen is None:
            return logits
        return torch.where(self.seen, torch.where(logits < 0, logits * self.penalty, logits / self.penalty), logits)

    def _next_logits(self) -> Tensor:
        progress, places = self.progress, self.progress.cached_row.cpu().numpy()
        # A row at its limit must go at once: one more step could take it past the network's last position.
        if 1 - len(places) / len(self.room) > self.writer.idle_share or not self.room.all():
            kept = _fill_gaps(np.isin(np.arange(len(self.room)), places))
            self.writer.keep(kept)
            new_places = np.zeros(len(self.room), np.int64)
            new_places[kept] = np.arange(len(kept))
            self.room, progress.cached_row = self.room[kept], torch.from_numpy(new_places[places]).to(self.ends.device)
        tokens = progress.last_token.new_zeros(len(self.room)).index_copy(0, progress.cached_row, progress.last_token)
        return self.writer.next(tokens).index_select(0, progress.cached_row).float()


def _fill_gaps(is_live: np.ndarray) -> np.ndarray:
    """The live rows, with the last ones moved into the gaps, so that most stay where they are."""
    count = int(is_live.sum())
    kept = np.arange(count)
    kept[~is_live[:count]] = count + np.flatnonzero(is_live[count:])
    return kept
