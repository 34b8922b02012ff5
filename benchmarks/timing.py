"""The stopwatch that the benchmarks share."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[float, Any]:
    """The seconds that the call took, and its result."""
    started = time.perf_counter()
    result = work(*arguments, **keywords)
    return time.perf_counter() - started, result


def in_turns(
    tools: Mapping[str, Callable[[Any], Any]], parts: Sequence[Any]
) -> tuple[dict[str, list[float]], dict[str, list[Any]]]:
    """Each tool's seconds and result on each part.

    The tools take turns, also at going first, so that a slow spell of the machine falls on all of them.
    """
    seconds: dict[str, list[float]] = {name: [] for name in tools}
    results: dict[str, list[Any]] = {name: [] for name in tools}
    for turn, part in enumerate(parts):
        for name in reversed(tools) if turn % 2 else tools:
            taken, result = timed(tools[name], part)
            seconds[name].append(taken)
            results[name].append(result)
    return seconds, results
