"""Classifiers for the suite of `helpers.classification`, whose mistakes, speed and size are written in their file."""

import json
from pathlib import Path

from tests.helpers import classification, write

FACTORY = ("--factory", "tests.clocked:load")


class Clock:
    def __init__(self):
        self.now, self.calls = 0.0, []
        self.slowness = lambda now: 1  # of the whole machine

    def perf_counter(self):
        return self.now


CLOCK = Clock()


class Model:
    def __init__(self, name, seconds=0.001, wrong=0, held_mb=0):
        self.name, self.seconds, self.wrong = name, seconds, wrong
        self.held = b"x" * (held_mb * 1_000_000)

    def predict(self, texts):
        CLOCK.calls.append((self.name, len(texts)))
        CLOCK.now += self.seconds * len(texts) * CLOCK.slowness(CLOCK.now)
        numbers = [int(text.split()[1]) for text in texts]
        return ["yes" if number % 2 != (number < self.wrong) else "no" for number in numbers]


def load(path):
    return Model(path, **json.loads(Path(path).read_text()))


load.fingerprint = "1"


def save(name, size=1_000, **settings):
    """`seconds` are for each input, and it is `wrong` on so many examples, from the first."""
    return write(name, json.dumps(settings).ljust(size))


def three_candidates():
    """Gives the arguments of a comparison. The fastest is blocked."""
    classification(kept=100)
    save("old.model", seconds=0.004)
    save("half.model", size=500, seconds=0.002, wrong=1)
    save("tiny.model", size=100, seconds=0.0005, wrong=30)
    save("third.model", size=300, seconds=0.001, wrong=2)
    write("checks.yaml", "rules: [{metric: accuracy.nfr, max: 2%}]")
    models = ("old.model", "half.model", "tiny.model", "third.model")
    return "compare", *models, "--suite", "gold.jsonl", "--checks", "checks.yaml", "--cost-seconds", "0.1", *FACTORY
