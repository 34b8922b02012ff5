import json
from pathlib import Path

import pytest

from regress.running.options import ModelOptions
from regress.running.sides import predict_all
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    """Each test has a working folder, a cache and an import path of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def make_suite():
    def make(task, inputs, golds):
        keys = {"classification": ("text", "label"), "tagging": ("tokens", "tags"), "text": ("input", "reference")}[
            task
        ]
        rows = (json.dumps(dict(zip(keys, pair, strict=True))) for pair in zip(inputs, golds, strict=True))
        Path("gold.jsonl").write_text("\n".join(rows) + "\n")
        return load_suite("gold.jsonl", ReadOptions(task=task))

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
