"""Backward-congruent re-ranking (Cai et al., 2022): the new model proposes, and the old one chooses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from regress.models.candidates import Proposal
from regress.patching.members import Members


def decode(members: Members, inputs: Sequence[Any], proposal: Proposal) -> list[Any]:
    return rerank(members, inputs, find_pools(members, inputs, proposal))


def find_pools(members: Members, inputs: Sequence[Any], proposal: Proposal) -> list[list[Any]]:
    """Each input's distinct candidates, the new model's best first."""
    return [[output for output, _ in own] for own in members.new.propose(inputs, proposal)]


def rerank(members: Members, inputs: Sequence[Any], pools: Sequence[Sequence[Any]]) -> list[Any]:
    contested = [pool if len(pool) > 1 else [] for pool in pools]
    scores = _weighted_scores(members, inputs, contested)
    chosen = [pool[int(np.argmax(own)) if own else 0] for pool, own in zip(pools, scores, strict=True)]

    # Samples need not hold the new model's own output, so it is decoded where the old one may be unable to give it.
    doubtful = [index for index, own in enumerate(scores) if members.added_labels or -math.inf in own]
    doubtful_inputs = [inputs[index] for index in doubtful]
    own_best = [answer.output for answer in members.new.predict(doubtful_inputs)]
    disputed = [[best] if best != chosen[index] else [] for index, best in zip(doubtful, own_best, strict=True)]
    for index, best, own in zip(doubtful, own_best, _weighted_scores(members, doubtful_inputs, disputed), strict=True):
        if own == [-math.inf] or members.has_added_label(best):
            chosen[index] = best
    return chosen


def _weighted_scores(members: Members, inputs: Sequence[Any], pools: Sequence[Sequence[Any]]) -> list[list[float]]:
    weights = [member.weight for member in members.earlier]
    by_member = [member.score(inputs, pools) for member in members.earlier]
    return [
        [
            sum(weight * score for weight, score in zip(weights, scores, strict=True))
            for scores in zip(*own, strict=True)
        ]
        for own in zip(*by_member, strict=True)
    ]
