"""Two users' models. `old` is always right; `new` is wrong on one text, and halfway it runs the code in $FAULT."""

import ctypes  # noqa: F401  # for $FAULT, as are the others
import os
import signal  # noqa: F401
import sys  # noqa: F401
from pathlib import Path

from tests.faults.process import pause_now, stop_now  # noqa: F401
from tests.helpers import json_lines, write

TEXTS = [f"text {number}" for number in range(8)]
FACTORY = ("--factory", "tests.faults.models:load", "--suite", "gold.jsonl", "--batch-tokens", "1")


def write_models():
    write("gold.jsonl", json_lines({"text": text, "label": _label(text)} for text in TEXTS))


def _label(text):
    return "ab"[int(text[-1]) % 2]


def load(name):
    def predict(texts):
        outputs = ["b" if (name, text) == ("new", TEXTS[0]) else _label(text) for text in texts]
        if name == "new" and TEXTS[4] in texts:
            exec(os.environ.get("FAULT", ""))
        with Path("calls").open("a") as file:
            file.writelines(f"{name},{text}\n" for text in texts)
        return outputs

    return predict


load.fingerprint = "1"


def calls():
    """Each model and text that was answered."""
    return [tuple(line.split(",")) for line in Path("calls").read_text().splitlines()] if Path("calls").exists() else []
