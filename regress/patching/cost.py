"""What a patch costs, beside the new model alone."""

from collections.abc import Sequence
from typing import Any

from regress.gate.patch_record import PatchCost
from regress.gate.result import Timing
from regress.running.costs import time_models
from regress.running.costs_size import MEGABYTE, size_mb
from regress.running.workers import Given, Held, workers_for
from regress.tasks.data import Suite

TIMING_SECONDS, TIMING_TURNS, TIMED_INPUTS = 0.5, 3, 200  # a rough figure, on which no verdict rests


def measure_cost(new: Given, patch: Given, dev: Suite) -> PatchCost:
    """The patch runs from its file, which also shows that the file works."""
    inputs = dev.inputs[:: -(-len(dev.examples) // TIMED_INPUTS)]
    with workers_for([new, patch], dev.task) as workers:
        alone, patched = workers.call(_time, inputs)
    return PatchCost(
        latency=patched.latency_ms(50) / 1000,
        new_latency=alone.latency_ms(50) / 1000,
        slowdown=alone.words_per_second / patched.words_per_second,
        size=patch.location.path.stat().st_size,
        new_size=round((size_mb(new.location) or 0) * MEGABYTE),
    )


def _time(held: Held, inputs: Sequence[Any]) -> list[Timing]:
    budgets = [options.batch_tokens for _, options in held.given]
    return time_models(held.models, inputs, budgets, TIMING_SECONDS, TIMING_TURNS)
