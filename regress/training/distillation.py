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


def distil(data: Suite, teacher: str, is_well_formed: Callable[[Any, Any], bool], device: str) -> Suite:
    """`teacher` is anything that `regress compare` takes as a side. Where its output is malformed, gold stays."""
    [(predictions, source)] = predict_all([(teacher, ModelOptions(device=device))], data, ReadOptions())
    is_valid = list(map(is_well_formed, data.inputs, predictions.outputs))
    if not any(is_valid):
        problem = f"every one of the teacher's outputs for {data.path} is empty or malformed."
        raise InputError(teacher, problem, "See what it writes with `regress predict`.")
    examples = [
        msgspec.structs.replace(example, gold=output) if valid else example
        for example, output, valid in zip(data.examples, predictions.outputs, is_valid, strict=True)
    ]
    for note in source.notes:
        print(f"{teacher}: {note}", file=sys.stderr)
    kept = f" The other {is_valid.count(False):,} are malformed, so gold stays there." if not all(is_valid) else ""
    print(f"Learning from {sum(is_valid):,} outputs of {teacher}.{kept}", file=sys.stderr)
    content = msgspec.json.encode([(example.input, example.gold) for example in examples])
    return replace(data.with_examples(examples), hash=hash_bytes(content))
