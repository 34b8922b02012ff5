"""The paper's analysis of BCR: what a perfect re-ranker would make of its candidates, and what more of them give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regress.gate.patch_record import Analysis
from regress.models.candidates import Proposal
from regress.patching.settings import Bcr
from regress.patching.trials import Bench, point_of, right_in_each

COUNTS = (1, 2, 5, 10, 20)


def analyse(bench: Bench, proposal: Proposal, metric: str) -> Analysis:
    pools = {count: bench.pools(replace(proposal, count=count)) for count in sorted({*COUNTS, proposal.count})}
    judged = {count: bench.judge(bench.rerank(own)) for count, own in pools.items()}
    rerankers = {"the old model": judged[proposal.count]}
    rerankers |= {name: bench.judge(chosen) for name, chosen in oracles(bench, pools[proposal.count], metric).items()}
    return Analysis(
        candidates=Bcr(proposal).name,
        rerankers=[point_of(name, flips, metric) for name, flips in rerankers.items()],
        by_count={count: point_of(f"{count} candidates", flips, metric) for count, flips in judged.items()},
    )


def oracles(bench: Bench, pools: Sequence[Sequence[Any]], metric: str) -> dict[str, list[Any]]:
    """Each input's best candidate, known from gold. Of equals, the one that the new model prefers."""
    ranks = range(max(map(len, pools)))
    counts = [bench.judge([pool[min(rank, len(pool) - 1)] for pool in pools]).counts(metric) for rank in ranks]
    best = {
        "an oracle for the fewest flips": np.argmin([each.negative for each in counts], axis=0),
        "an oracle for accuracy": np.argmax([right_in_each(each) for each in counts], axis=0),
    }
    return {name: [pool[rank] for pool, rank in zip(pools, chosen, strict=True)] for name, chosen in best.items()}
