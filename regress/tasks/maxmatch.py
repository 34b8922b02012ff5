"""MaxMatch (Dahlmeier and Ng 2012): credit an output with the reading of its edits that best matches gold.

The readings are the paths through the lattice of cheapest word alignments, where neighbouring changes may
merge into one edit across a few unchanged words. The paper adds an edge for every such merge, which is cubic in
the lattice. Here the open edit is part of the search state instead, which is linear.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein, Prefix

from regress.tasks.data import Words
from regress.tasks.edits import Annotations, Edit

MAX_UNCHANGED = 2  # words inside one edit
_BETA_SQUARED = 0.25

Node = tuple[int, int]  # words of source and output consumed
Lattice = dict[Node, dict[Node, bool]]  # node -> successor -> whether that step changes a word


class Counts(NamedTuple):
    correct: int
    proposed: int
    gold: int


def counts_by_annotator(source: Words, output: Words, annotations: Annotations) -> list[Counts]:
    if source == output:
        return [Counts(0, 0, len(edits)) for edits in annotations]
    lattice = _near_changes(_lattice(source, output))
    return [Counts(*_best_reading(lattice, output, edits), len(edits)) for edits in annotations]


def choose_annotators(sentences: Iterable[list[Counts]]) -> Iterator[Counts]:
    """For each sentence, the annotator who gives the best F0.5 on the corpus so far, as the shared task does."""

    correct = proposed = gold = 0

    def merit(counts: Counts) -> tuple[float, int, float]:
        hits, size = correct + counts.correct, _BETA_SQUARED * (gold + counts.gold) + proposed + counts.proposed
        return (1 + _BETA_SQUARED) * hits / size if size else 1.0, hits, -size

    for options in sentences:
        best = max(options, key=merit)
        correct, proposed, gold = correct + best.correct, proposed + best.proposed, gold + best.gold
        yield best


def _lattice(source: Words, output: Words) -> Lattice:
    """Every step on a cheapest alignment, with a substitution priced as one change and as two."""
    letters = {word: chr(number) for number, word in enumerate({*source, *output})}
    left, right = ("".join(letters[word] for word in words) for words in (source, output))
    lattice: Lattice = {}
    for distance, substitution in ((Levenshtein.distance, 1), (Indel.distance, 2)):
        for node, target, price in _cheapest_steps(left, right, distance, substitution):
            lattice.setdefault(node, {})[target] = price > 0
    lattice[len(left), len(right)] = {}
    return dict(sorted(lattice.items()))


def _cheapest_steps(
    left: str, right: str, distance: Callable[[str, str], int], substitution: int
) -> Iterator[tuple[Node, Node, int]]:
    """From, to and price. Some come twice."""

    def is_cheapest(target: Node, cost_left: int) -> bool:
        if cost_left < 0 or target[0] > len(left) or target[1] > len(right):
            return False
        if target not in remaining:
            remaining[target] = distance(left[target[0] :], right[target[1] :])
        return remaining[target] == cost_left

    remaining, seen, unvisited = {(0, 0): distance(left, right)}, set(), [(0, 0)]
    while unvisited:
        if (start := unvisited.pop()) in seen:
            continue
        (read, written), cost = start, remaining[start]
        run = [(read + step, written + step) for step in range(Prefix.similarity(left[read:], right[written:]) + 1)]
        seen.update(run)
        yield from zip(run, run[1:], repeat(0))
        end = run.pop()
        for down, across, price in ((1, 0, 1), (0, 1, 1), (1, 1, substitution)):
            # Along equal words, a step aside that is not cheapest at one word is not at an earlier one either.
            for node in [end] if down and across else chain([end], reversed(run)):
                target = node[0] + down, node[1] + across
                if is_cheapest(target, cost - price):
                    yield node, target, price
                    unvisited.append(target)
                elif node != end:
                    break


def _near_changes(lattice: Lattice) -> Lattice:
    """Without the unchanged words at both ends that no edit can reach."""
    nodes = list(lattice)
    first = next(place for place, steps in enumerate(lattice.values()) if any(steps.values()))
    last = max(target for steps in lattice.values() for target, changes in steps.items() if changes)
    kept = nodes[max(first - MAX_UNCHANGED, 0) : nodes.index(last) + MAX_UNCHANGED + 1]
    return {node: lattice[node] for node in kept} | {kept[-1]: {}}


def _is_edit(lattice: Lattice, start: Node, end: Node) -> bool:
    """Whether a path between the nodes changes something, and leaves few enough words unchanged to be one edit."""
    seen, unvisited = set(), [(start, 0, False)]
    while unvisited:
        node, unchanged, changed = unvisited.pop()
        if node == end and changed:
            return True
        for target, changes in lattice[node].items():
            state = (target, unchanged + (not changes), changed or changes)
            if target[0] <= end[0] and target[1] <= end[1] and state[1] <= MAX_UNCHANGED and state not in seen:
                seen.add(state)
                unvisited.append(state)
    return False


# An open edit is given as the number of unchanged words in it.
_CLOSED = -1
_Cost = tuple[int, int, int]  # minus the gold edits matched, the steps outside them, the other edits


def _matches(lattice: Lattice, node: Node, output: Words, edits: Sequence[Edit]) -> list[tuple[int, Node]]:
    """Those of gold's edits that the output makes from this node, each by its number, with the node it leads to."""
    written = node[1]
    return [
        (number, (edit.end, written + len(words)))
        for number, edit in enumerate(edits, 1)
        for words in edit.corrections
        if output[written : written + len(words)] == words and _is_edit(lattice, node, (edit.end, written + len(words)))
    ]


def _best_reading(lattice: Lattice, output: Words, gold: Sequence[Edit]) -> tuple[int, int]:
    """The edits matched and proposed on the path with the most matches, then the fewest steps, then edits."""
    starting_at: dict[int, list[Edit]] = {}
    for edit in gold:
        starting_at.setdefault(edit.start, []).append(edit)
    # node -> (open edit, gold insertions already used at this point) -> cost
    costs: dict[Node, dict[tuple[int, int], _Cost]] = {node: {} for node in lattice}
    costs[min(lattice)][_CLOSED, 0] = (0, 0, 0)

    def offer(node: Node, state: tuple[int, int], cost: _Cost) -> None:
        if state not in costs[node] or cost < costs[node][state]:
            costs[node][state] = cost

    for node, successors in lattice.items():
        read = node[0]
        matches = _matches(lattice, node, output, starting_at[read]) if read in starting_at else ()
        for (unchanged, used), (matched, steps, others) in costs[node].items():
            for number, target in matches:
                if number > used:
                    offer(target, (_CLOSED, number if target[0] == read else 0), (matched - 1, steps, others))
            for target, changes in successors.items():
                still_used = used if target[0] == read else 0
                if changes and unchanged != _CLOSED:
                    offer(target, (unchanged, still_used), (matched, steps + 1, others))
                if changes:
                    offer(target, (0, still_used), (matched, steps + 1, others + 1))
                else:
                    stays_open = _CLOSED < unchanged < MAX_UNCHANGED
                    offer(target, (unchanged + 1 if stays_open else _CLOSED, 0), (matched, steps + 1, others))
    matched, _, others = min(costs[max(lattice)].values())
    return -matched, others - matched
