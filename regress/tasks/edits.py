"""Gold edits, the error sites they form, and which of them an output makes."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import groupby, islice, product
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from regress.tasks.data import Words

UNCORRECTED = "UNK"  # an error that the annotator saw but did not correct
_MAX_WAYS = 256  # of combining the alternative corrections at one site


class Edit(Struct, frozen=True, gc=False):
    start: int
    end: int
    corrections: tuple[Words, ...]  # any one is right; an empty one deletes
    kind: str


Annotations = tuple[tuple[Edit, ...], ...]  # each annotator's edits, in the order of the source


class Change(NamedTuple):
    """`source[start:end]` becomes `words`."""

    start: int
    end: int
    words: Words


class Site(NamedTuple):
    """A group of overlapping gold edits, over all annotators."""

    start: int
    end: int
    kind: str
    fixes: dict[int, list[Words]]  # annotator -> what the site may read after all of their edits there


class Explanation(NamedTuple):
    fixed: list[bool]  # for each site
    extras: list[Change]  # changes that gold does not have


def edits_between(source: Words, target: Words) -> tuple[Edit, ...]:
    """The runs of changed words, typed as missing, unnecessary or replaced."""
    edits = []
    for changed, run in groupby(Levenshtein.opcodes(source, target), lambda step: step.tag != "equal"):
        steps = list(run)
        start, end, words = steps[0].src_start, steps[-1].src_end, target[steps[0].dest_start : steps[-1].dest_end]
        if changed:
            edits.append(Edit(start, end, (words,), "M" if start == end else "R" if words else "U"))
    return tuple(edits)


def apply_edits(source: Words, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> Iterator[Words]:
    """Each way that `source[start:end]` may read after the edits. Of two that overlap, the first is made."""
    choices: list[Sequence[Words]] = []
    for edit in edits:
        if edit.kind != UNCORRECTED and edit.start >= start:
            choices += [[source[start : edit.start]], edit.corrections]
            start = edit.end
    for pieces in islice(product(*choices, [source[start:end]]), _MAX_WAYS):
        yield tuple(word for piece in pieces for word in piece)


def find_sites(source: Words, annotations: Annotations) -> list[Site]:
    marked = [(edit, annotator) for annotator, edits in enumerate(annotations) for edit in edits]
    groups: list[tuple[int, int, list[tuple[Edit, int]]]] = []
    for edit, annotator in sorted(marked, key=lambda entry: (entry[0].start, entry[0].end)):
        if edit.kind == UNCORRECTED:
            continue
        # Sorted so, an insertion comes before a span that starts at its point, and joins only one that it is inside.
        if groups and (edit.start < groups[-1][1] or (edit.start, edit.end) == groups[-1][:2]):
            start, end, members = groups.pop()
            groups.append((start, max(end, edit.end), [*members, (edit, annotator)]))
        else:
            groups.append((edit.start, edit.end, [(edit, annotator)]))
    sites = []
    for start, end, members in groups:
        by_annotator: dict[int, list[Edit]] = {}
        for edit, annotator in members:
            by_annotator.setdefault(annotator, []).append(edit)
        fixes = {annotator: list(apply_edits(source, edits, start, end)) for annotator, edits in by_annotator.items()}
        sites.append(Site(start, end, by_annotator[min(by_annotator)][0].kind, fixes))
    return sites


def follows_annotator(source: Words, sites: Sequence[Site], annotator: int, output: Words) -> bool:
    """Whether the output is that annotator's corrected sentence."""
    reached, done = {0}, 0
    for site in sites:
        if annotator in site.fixes:
            pieces = [source[done : site.start] + fix for fix in site.fixes[annotator]]
            reached = {at + len(piece) for at in reached for piece in pieces if output[at : at + len(piece)] == piece}
            done = site.end
            if not reached:
                return False
    return any(output[at:] == source[done:] for at in reached)


class _Step(NamedTuple):
    """A gold change that a reading of the output may use."""

    end: int
    words: Words
    site: int | None  # the site that it fixes, unless it is only one of several edits there


_Node = tuple[int, int, bool]  # words of source and output consumed, and whether gold's insertion here is used
_UNEXPLAINED, _PART_OF_FIX, _FIX = 1 << 20, 2, 1


def explain(source: Words, annotations: Annotations, sites: Sequence[Site], output: Words) -> Explanation:
    """Read the output as gold's changes plus as few other changed words as possible.

    A fixed alignment would miss an edit that gold cut differently. Gold's changes cost a little, so a tie goes
    against the model: replacing a word that gold deletes is not that deletion plus an insertion.
    """
    gold_steps: dict[int, list[_Step]] = {}
    for number, site in enumerate(sites):
        fixes = {fix for ways in site.fixes.values() for fix in ways} - {source[site.start : site.end]}
        gold_steps.setdefault(site.start, []).extend(_Step(site.end, fix, number) for fix in sorted(fixes))
    for edit in (edit for edits in annotations for edit in edits if edit.kind != UNCORRECTED):
        gold_steps.setdefault(edit.start, []).extend(_Step(edit.end, words, None) for words in edit.corrections)

    fixed, extras = [False] * len(sites), []
    path = _cheapest_reading(source, output, gold_steps)
    for unexplained, run in groupby(path, lambda move: move[2] == _UNEXPLAINED):
        moves = list(run)
        if unexplained:
            (start, first, _), (end, last, _) = moves[0][0], moves[-1][1]
            extras.append(Change(start, end, output[first:last]))
        for _, _, _, site_number in moves:
            if site_number is not None:
                fixed[site_number] = True
    return Explanation(fixed, extras)


_Move = tuple[_Node, _Node, int, int | None]  # from, to, cost, the site fixed


def _cheapest_reading(source: Words, output: Words, gold_steps: dict[int, list[_Step]]) -> list[_Move]:
    """Dijkstra's search. It visits only the narrow band that a nearly right output can reach cheaply."""
    node: _Node = (0, 0, False)
    arrived_by: dict[_Node, _Move] = {}
    best, queue = {node: 0}, [(0, node)]
    while True:
        cost, node = heappop(queue)
        read, written, inserted = node
        more_source, more_output = read < len(source), written < len(output)
        if not more_source and not more_output:
            break
        if cost > best[node]:
            continue
        moves: list[_Move] = []
        if more_source and more_output:
            moves.append((node, (read + 1, written + 1, False), _UNEXPLAINED * (source[read] != output[written]), None))
        if more_source:
            moves.append((node, (read + 1, written, False), _UNEXPLAINED, None))
        if more_output:
            moves.append((node, (read, written + 1, inserted), _UNEXPLAINED, None))
        for end, words, site in gold_steps.get(read, ()):
            if output[written : written + len(words)] == words and not (inserted and end == read):
                price = _PART_OF_FIX if site is None else _FIX
                moves.append((node, (end, written + len(words), end == read), price, site))
        for move in moves:
            _, target, price, _ = move
            if target not in best or cost + price < best[target]:
                best[target], arrived_by[target] = cost + price, move
                heappush(queue, (cost + price, target))
    path = []
    while node in arrived_by:
        path.append(arrived_by[node])
        node = path[-1][0]
    return path[::-1]
