"""Which inputs run together."""

from collections.abc import Sequence


def plan_batches(lengths: Sequence[int], token_budget: int) -> list[list[int]]:
    """Indexes of inputs in batches of similar length, each within the budget once padded to its longest.

    The longest come first, so a model that does not fit in memory fails at once. An input over the budget runs alone.
    """
    longest_first = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    batches = []
    start = 0
    while start < len(longest_first):
        rows = max(1, token_budget // max(1, lengths[longest_first[start]]))
        batches.append(longest_first[start : start + rows])
        start += rows
    return batches
