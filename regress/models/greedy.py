"""Greedy decoding in which finished rows leave the batch."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from regress.models.numerics import require_finite


class Steps(Protocol):
    """A network partway through writing a batch."""

    given: Sequence[Sequence[int]]  # what each row's output continues: its prompt, or the decoder's start token
    idle_share: float  # of the batch, that may be finished before dropping those rows is worth its cost

    def first(self) -> Tensor:
        """The logits (rows, vocabulary) of the first token."""

    def next(self, tokens: Tensor) -> Tensor:
        """The logits of the token after `tokens` (rows,)."""

    def keep(self, rows: np.ndarray) -> None:
        """Go on with only these rows, in this order. None of them moves towards the end."""


class Written(NamedTuple):
    tokens: list[int]  # with the token that ended them, if one did
    confidence: float | None


def greedy(steps: Steps, limits: Sequence[int], ends: Collection[int], repetition_penalty: float) -> list[Written]:
    """Each row runs to an end token or to its own limit. There is one transfer a step, however many rows there are."""
    most_tokens, end_tokens = np.array(limits), np.array(list(ends))
    tokens = np.zeros((len(limits), max(limits)), np.int64)
    counts, log_probabilities = np.zeros(len(limits), np.int64), np.zeros(len(limits))
    rows, is_live = np.arange(len(limits)), np.ones(len(limits), bool)  # both by place in the shrinking batch

    logits = steps.first().float()
    seen = _seen(steps.given, logits) if repetition_penalty != 1 else None
    for position in range(max(limits)):
        if seen is not None:
            penalised = torch.where(logits < 0, logits * repetition_penalty, logits / repetition_penalty)
            logits = torch.where(seen, penalised, logits)
        best, chosen = logits.max(dim=-1)
        surprise = logits.sub_(best[:, None]).exp_().sum(dim=-1).log()
        chosen_here, surprise_here = torch.stack([chosen.float(), surprise]).cpu()[:, torch.from_numpy(is_live)]
        require_finite(surprise_here)

        live = rows[is_live]
        tokens[live, position] = chosen_here.numpy()
        log_probabilities[live] -= surprise_here.numpy()
        counts[live] += 1
        is_live[is_live] = ~np.isin(tokens[live, position], end_tokens) & (counts[live] < most_tokens[live])
        if not is_live.any():
            break
        if seen is not None:
            seen.scatter_(1, chosen[:, None], True)
        # A row at its limit must go at once: one more step could take it past the network's last position.
        if (~is_live).mean() > steps.idle_share or (most_tokens[rows] <= position + 1).any():
            kept = _fill_gaps(is_live)
            steps.keep(kept)
            kept_there = torch.from_numpy(kept).to(chosen.device)
            rows, is_live, chosen = rows[kept], is_live[kept], chosen[kept_there]
            seen = None if seen is None else seen[kept_there]
        logits = steps.next(chosen).float()

    confidences = np.exp(log_probabilities).tolist()
    return [
        Written(row[:count].tolist(), chance) for row, count, chance in zip(tokens, counts, confidences, strict=True)
    ]


def _fill_gaps(is_live: np.ndarray) -> np.ndarray:
    """The live rows, with the last ones moved into the gaps, so that most stay where they are."""
    count = int(is_live.sum())
    kept = np.arange(count)
    kept[~is_live[:count]] = count + np.flatnonzero(is_live[count:])
    return kept


def _seen(given: Sequence[Sequence[int]], logits: Tensor) -> Tensor:
    seen = np.zeros(logits.shape, bool)
    for row, tokens in zip(seen, given, strict=True):
        row[list(tokens)] = True
    return torch.from_numpy(seen).to(logits.device)
