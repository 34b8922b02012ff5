"""Numbers for words, characters and tags."""

from collections import Counter
from collections.abc import Iterable, Sequence

PADDING, UNKNOWN, ROOT = range(3)
RESERVED = 3


def frequent(items: Iterable[str], min_count: int = 1) -> tuple[str, ...]:
    """The distinct items seen often enough, sorted."""
    return tuple(sorted(item for item, count in Counter(items).items() if count >= min_count))


class Vocabulary:
    """The reserved ids have no spelling, so no text can be mistaken for one of them."""

    def __init__(self, items: Sequence[str]) -> None:
        self._ids = {item: number for number, item in enumerate(items, start=RESERVED)}
        self.size = RESERVED + len(items)

    def ids(self, items: Iterable[str]) -> list[int]:
        return [self._ids.get(item, UNKNOWN) for item in items]
