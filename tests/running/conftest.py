import pytest

from regress.running.options import ModelOptions
from regress.running.sides import predict_all
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from tests.helpers import json_lines, write

COLUMNS = {"classification": ("text", "label"), "tagging": ("tokens", "tags"), "text": ("input", "reference")}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    """It is on the import path, and holds the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def make_suite():
    def make(task, inputs, golds):
        rows = (dict(zip(COLUMNS[task], pair, strict=True)) for pair in zip(inputs, golds, strict=True))
        return load_suite(write("gold.jsonl", json_lines(rows)), ReadOptions(task=task))

    return make


@pytest.fixture
def run():
    """Gives the outputs and the source of each side. A side may be a pair of a source and options of its own."""

    def run_sides(suite, *sides, **options):
        pairs = [side if isinstance(side, tuple) else (side, {}) for side in sides]
        results = predict_all(
            [(source, ModelOptions(**(options | own))) for source, own in pairs], suite, ReadOptions()
        )
        return [(predictions.outputs, source) for predictions, source in results]

    return run_sides
