"""Sequence-level distillation (Kim and Rush, 2016): the teacher's outputs take the place of gold."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from regress.errors import InputError
from regress.files import hash_bytes
from regress.running.options import ModelOptions
from regress.running.sides import predict_all
from regress.tasks.data import Suite
from regress.tasks.options import ReadOptions


def distil(data: Suite, teacher: str, as_gold: Callable[[Any, Any], Any], device: str) -> Suite:
    """`teacher` is anything that `regress compare` takes as a side.

    `as_gold` takes an input and the teacher's output. It gives None if that is malformed, and then gold stays.
    """
    [(predictions, source)] = predict_all([(teacher, ModelOptions(device=device))], data, ReadOptions())
    taught = list(map(as_gold, data.inputs, predictions.outputs))
    if (malformed := taught.count(None)) == len(taught):
        problem = f"every one of the teacher's outputs for {data.path} is empty or malformed."
        raise InputError(teacher, problem, "See what it writes with `regress predict`.")
    examples = [
        example if gold is None else msgspec.structs.replace(example, gold=gold)
        for example, gold in zip(data.examples, taught, strict=True)
    ]
    for note in source.notes:
        print(f"{teacher}: {note}", file=sys.stderr)
    kept = f" The other {malformed:,} are malformed, so gold stays there." if malformed else ""
    print(f"Learning from {len(taught) - malformed:,} outputs of {teacher}.{kept}", file=sys.stderr)
    content = msgspec.json.encode([(example.input, example.gold) for example in examples])
    return replace(data.with_examples(examples), hash=hash_bytes(content))
