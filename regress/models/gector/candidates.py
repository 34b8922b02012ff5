"""Score corrections, and list the likeliest ones."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from regress.models.gector.alignment import Round, derive_rounds
from regress.models.gector.config import Thresholds
from regress.models.gector.correcting import Reading
from regress.models.gector.tags import KEEP, REPLACE, UNKNOWN, TagSet
from regress.tasks.data import Words

if TYPE_CHECKING:
    from regress.models.gector.model import Gector

Table = dict[int, NDArray[np.float32]]  # for each position that the network sees, the probability of each tag
TAGS_TRIED = 4  # at each position


def score_corrections(model: "Gector", inputs: Sequence[Words], outputs: Sequence[Sequence[str]]) -> list[list[float]]:
    """Each output's log-probability: that of its first round's tags, plus that of each edit in a later round."""
    targets = [[tuple(output.split()) for output in own] for own in outputs]
    scores = [[0.0] * len(own) for own in targets]
    # For each sentence that some round reads: which input and output that is for, its tags, and if it is the first.
    wanted: dict[Words, list[tuple[int, int, list[str], bool]]] = defaultdict(list)
    for number, paths in enumerate(_paths(model, inputs, targets)):
        for place, rounds in enumerate(paths):
            if rounds is None:
                scores[number][place] = -math.inf
            for index, (words, tags) in enumerate(rounds or ()):
                wanted[words].append((number, place, tags, index == 0))
    for words, table in _tables(model, list(wanted)):
        for number, place, tags, with_keeps in wanted[words]:
            counted = (
                position for position, tag in enumerate(tags) if tag != KEEP or (with_keeps and position in table)
            )
            scores[number][place] += sum(
                _log_chance(model.tag_set, table, words, position, tags[position]) for position in counted
            )
    return scores


def likeliest_corrections(model: "Gector", inputs: Sequence[Words], count: int) -> list[list[str]]:
    """For each input, the prediction, and then what the likeliest tag sequences make of it in one round."""
    found = {words: [one.words] for words, one in zip(inputs, model.corrections(inputs), strict=True)}
    editable = [words for words in found if len(words) >= model.config.conventions.least_words]
    for words, table in _tables(model, editable):
        beam: list[tuple[float, dict[int, str]]] = [(0.0, {})]
        for position, chances in table.items():
            tried = [tag for tag in np.argsort(-chances, kind="stable")[:TAGS_TRIED] if chances[tag] > 0]
            longer = (
                (score + math.log(chances[tag]), tags | {position: model.config.tags[tag]})
                for score, tags in beam
                for tag in tried
            )
            beam = nlargest(3 * count, longer, key=lambda path: path[0])  # several may write the same words
        for _, tags in beam:
            found[words].append(model.tag_set.apply(words, [tags.get(at, KEEP) for at in range(len(words) + 1)]))
    return [[" ".join(one) for one in dict.fromkeys(found[words])][:count] for words in inputs]


def _paths(model: "Gector", inputs: Sequence[Words], targets: list[list[Words]]) -> list[list[list[Round] | None]]:
    """For each target, the rounds that lead to it, or None."""

    def path(source: Words, target: Words) -> list[Round] | None:
        if len(source) < model.config.conventions.least_words:
            return [] if source == target else None
        if source == target:
            return [Round(source, [KEEP] * (len(source) + 1))]
        return derive_rounds(source, target, model.tag_set)

    paths = [[path(source, target) for target in own] for source, own in zip(inputs, targets, strict=True)]
    # The model may edit one word twice, which no derivation tries. Its own prediction is never impossible.
    unsure = [number for number, own in enumerate(paths) if None in own]
    for number, own in zip(unsure, model.corrections([inputs[number] for number in unsure]), strict=True):
        for place, target in enumerate(targets[number]):
            if paths[number][place] is None and target == own.words:
                paths[number][place] = own.rounds
    return paths


def _tables(model: "Gector", sentences: Sequence[Words]) -> Iterator[tuple[Words, Table]]:
    unknown_ids = [number for number, tag in enumerate(model.config.tags) if tag == UNKNOWN]
    for batch in model.batches(sentences):
        logits = model(batch)
        ends = np.cumsum(list(map(len, logits.positions)))[:-1]
        by_sentence = np.split(logits.tags.softmax(dim=-1).cpu().numpy(), ends)
        parts = zip(batch, logits.positions, by_sentence, model.readings(logits), strict=True)
        for words, positions, chances, reading in parts:
            keep = _keep_chances(chances[:, model.keep_id], reading, model.config.thresholds)
            # An unknown edit is not made, so where it is the likeliest tag, the word is kept.
            chances[:, model.keep_id] = np.maximum(keep, chances[:, unknown_ids].max(axis=1, initial=0))
            chances[:, unknown_ids] = 0
            yield words, dict(zip(positions, chances / chances.sum(axis=1, keepdims=True), strict=True))


def _keep_chances(own: NDArray[np.float32], reading: Reading, thresholds: Thresholds) -> NDArray[np.float32]:
    """What an edit has to beat under the thresholds, so that the likeliest tags are those that the model chooses."""
    least = thresholds.min_error_probability
    # The hundredth keeps a negative `keep_confidence` from making it impossible to keep a word.
    floor = 1.0 if reading.error_probability < least else np.maximum(least, own / 100)
    chances: NDArray[np.float32] = np.maximum(own + thresholds.keep_confidence, floor)
    return chances


def _log_chance(tag_set: TagSet, table: Table, words: Words, position: int, tag: str) -> float:
    """Of all the tags that do to the word what this one does, as `$INFLECT_VBZ` and `$REPLACE_is` may."""
    if position not in table:
        return -math.inf
    alike = {tag}
    if position and (result := tag_set.rewrite(words[position - 1], tag)) not in ((), (words[position - 1],)):
        alike |= {REPLACE + " ".join(result)}
        alike |= {other for other in tag_set.transforms if tag_set.rewrite(words[position - 1], other) == result}
    ids = tag_set.ids or {}
    chance = sum(float(table[position][ids[name]]) for name in sorted(alike) if name in ids)
    return math.log(max(chance, np.finfo(np.float32).tiny))
