"""Iterative correction, given some way to read sentences."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from regress.models.gector.alignment import Round
from regress.models.gector.config import Conventions, Thresholds
from regress.models.gector.tags import KEEP, TagSet
from regress.tasks.data import Words


class Option(NamedTuple):
    """The likeliest edit at one position."""

    position: int
    tag: str
    probability: float
    keep_probability: float


class Reading(NamedTuple):
    """What a network makes of a sentence: enough to choose its tags under any thresholds."""

    options: list[Option]
    error_probability: float  # of the word that is likeliest to be wrong


class Correction(NamedTuple):
    words: Words
    rounds: list[Round]  # those that changed it
    log_probability: float  # of the first round's tags and the later rounds' edits


Read = Callable[[list[Words], list[int]], list[Reading]]  # sentences, and which of the inputs each came from


def correct(
    read: Read, inputs: Sequence[Words], tag_set: TagSet, thresholds: Thresholds, conventions: Conventions
) -> list[Correction]:
    """Only the sentences that a round changed are read again."""
    corrections = [Correction(words, [], 0.0) for words in inputs]
    unfinished = [number for number, words in enumerate(inputs) if len(words) >= conventions.least_words]
    for _ in range(conventions.rounds):
        if not unfinished:
            break
        numbers, unfinished = unfinished, []
        readings = read([corrections[number].words for number in numbers], numbers)
        for number, reading in zip(numbers, readings, strict=True):
            words, rounds, log_probability = corrections[number]
            tags = choose_tags(reading, len(words), thresholds)
            log_probability += _log_probability(reading, tags, with_keeps=not rounds)
            edited = tag_set.apply(words, tags)
            if edited != words:
                rounds.append(Round(words, tags))
                if not (conventions.stops_at_repeat and any(edited == earlier.words for earlier in rounds)):
                    unfinished.append(number)
            corrections[number] = Correction(edited, rounds, log_probability)
    return corrections


def choose_tags(reading: Reading, length: int, thresholds: Thresholds) -> list[str]:
    tags, least = [KEEP] * (length + 1), thresholds.min_error_probability
    if reading.error_probability >= least:
        for position, tag, probability, keep_probability in reading.options:
            if probability > keep_probability + thresholds.keep_confidence and probability >= least:
                tags[position] = tag
    return tags


def _log_probability(reading: Reading, tags: list[str], with_keeps: bool) -> float:
    chances = [
        option.keep_probability if tags[option.position] == KEEP else option.probability
        for option in reading.options
        if with_keeps or tags[option.position] != KEEP
    ]
    return sum(math.log(chance) if chance else -math.inf for chance in chances)
