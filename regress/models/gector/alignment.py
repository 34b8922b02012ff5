"""From a sentence and its correction to the tags that lead from one to the other."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from regress.models.gector.tags import APPEND, DELETE, KEEP, MERGES, REPLACE, TagSet
from regress.tasks.data import Words

ANCHOR = 3  # so many unchanged words in a row are taken to be aligned, which keeps the search small
# A transformation holds for any word, so it is the easiest edit to learn. A replacement costs less than a deletion
# and an insertion together, and the less the more alike the two words are.
_TRANSFORM, _EDIT, _UNLIKE, _LATER = 0.6, 1.0, 0.5, 0.2


class _Place(NamedTuple):
    read: int
    written: int
    can_append: bool  # the word before has no edit yet


class Round(NamedTuple):
    words: Words
    tags: list[str]


def derive_tags(source: Words, target: Words, tag_set: TagSet) -> list[str] | None:
    """The first round's tags, or None if these tags cannot write the target. A word's second edit has to wait."""
    tags = [KEEP] * (len(source) + 1)
    blocks = Levenshtein.opcodes(source, target).as_matching_blocks()
    read = written = 0
    anchors = [(block.a, block.b, block.size) for block in blocks if block.size >= ANCHOR]
    for start, first, size in [*anchors, (len(source), len(target), 0)]:
        edits = _cheapest_edits(source[read:start], target[written:first], tag_set)
        if edits is None:
            return None
        for position, tag in edits:
            tags[read + position] = tag
        read, written = start + size, first + size
    return tags


def derive_rounds(source: Words, target: Words, tag_set: TagSet) -> list[Round] | None:
    """Every round up to the target: none if it is the source, and None if these tags cannot write it."""
    rounds: list[Round] = []
    most = len(source) + len(target)
    while source != target:
        tags = derive_tags(source, target, tag_set)
        if tags is None or len(rounds) > most:
            return None
        rounds.append(Round(source, tags))
        source = tag_set.apply(source, tags)
    return rounds


def _cheapest_edits(source: Words, target: Words, tag_set: TagSet) -> list[tuple[int, str]] | None:
    """Each edit's position (a word's is from 1) and tag, by Dijkstra's search."""
    if source == target:
        return []
    transformations = [tag_set.transformations(word) for word in source]
    queue: list[tuple[float, _Place, list[tuple[int, str]]]] = [(0.0, _Place(0, 0, True), [])]
    done = set()
    while queue:
        cost, place, edits = heappop(queue)
        if place[:2] == (len(source), len(target)):
            return edits
        if place in done:
            continue
        done.add(place)
        for price, reads, writes, tag in _moves(source, target, place, transformations):
            if tag in tag_set:
                waits = not reads and not place.can_append
                edit = [] if tag == KEEP or waits else [(place.read + min(reads, 1), tag)]
                after = _Place(place.read + reads, place.written + writes, tag == KEEP)
                heappush(queue, (cost + price + _LATER * waits, after, edits + edit))
    return None


def _moves(
    source: Words, target: Words, place: _Place, transformations: list[dict[Words, str]]
) -> Iterator[tuple[float, int, int, str]]:
    """What can be done next: its price, how many words it reads and writes, and its tag."""
    words, wanted = source[place.read : place.read + 2], target[place.written :]
    if words:
        yield _EDIT, 1, 0, DELETE
    if wanted:
        yield _EDIT, 0, 1, APPEND + wanted[0]
    if not words or not wanted:
        return
    if words[0] == wanted[0]:
        yield 0.0, 1, 1, KEEP
        return
    yield _EDIT + _UNLIKE * Indel.normalized_distance(words[0], wanted[0]), 1, 1, REPLACE + wanted[0]
    for result, tag in transformations[place.read].items():
        if result and result == wanted[: len(result)]:
            yield _TRANSFORM, 1, len(result), tag
    for tag, joint in MERGES.items():
        if len(words) == 2 and joint.join(words) == wanted[0]:
            yield _TRANSFORM, 2, 1, tag
