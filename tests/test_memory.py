"""A million examples must compare in 2 GB."""

import gc
import tracemalloc
from pathlib import Path
from random import Random

import pytest

import regress
from regress.tasks import TASKS
from regress.tasks.data import Predictions
from regress.tasks.predictions import write_predictions
from regress.tasks.suite import load_suite
from tests.generated import gold_file, outputs
from tests.helpers import LENIENT, write

MAX_BYTES_AN_EXAMPLE = 1_000  # half the target, as these sentences are half as long as real ones


def peak_of(task, size):
    random = Random(0)
    suite = load_suite(write(*gold_file(task, random, size)))
    for name in ("old.txt", "new.jsonl"):
        write_predictions(Path(name), suite, Predictions(outputs(suite, random)))
    gc.collect()  # it also empties Python's free lists, whose filling would depend on the tests before
    tracemalloc.start()
    try:
        regress.compare("old.txt", "new.jsonl", suite=suite.path, checks=write("checks.yaml", LENIENT), out="out")
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("task", ["dependency", *(pytest.param(task, marks=pytest.mark.slow) for task in [*TASKS][1:])])
def test_the_peak_grows_by_few_bytes_an_example(task, monkeypatch):
    # What is bounded anyway is made small, so that a few examples show the growth.
    monkeypatch.setattr("regress.tasks.lines._CHUNK", 2_000)
    monkeypatch.setattr("regress.reports.html.examples.MAX_EXAMPLES", 10)
    monkeypatch.setattr("regress.gate.statistics.MAX_GROUPS", 10)
    peak_of(task, 50)  # imports and templates
    assert (peak_of(task, 1_600) - peak_of(task, 600)) / 1_000 < MAX_BYTES_AN_EXAMPLE
