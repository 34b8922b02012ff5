"""Ids and hashes. They come from what an example holds, so that how its file was saved does not matter."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from regress.errors import InputError, quote
from regress.tasks.data import Example, Sentence

canonical = msgspec.json.Encoder(order="deterministic").encode


def digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:length]


def _content_id(example: Example[Any, Any]) -> str:
    text = example.input.words if isinstance(example.input, Sentence) else example.input
    return "x" + hashlib.blake2s((text if isinstance(text, str) else "\t".join(text)).encode()).hexdigest()[:10]


def has_own_id(example: Example[Any, Any]) -> bool:
    return not example.id.startswith(_content_id(example))


def assign_ids(path: Path, examples: Sequence[Example[Any, Any]]) -> None:
    """Name each example that has no id after its input, so that adding or moving others does not rename it."""
    first_line: dict[str, int] = {}
    copies: dict[str, int] = {}
    for example in examples:
        if not example.id:
            name = _content_id(example)
            copies[name] = copy = copies.get(name, 0) + 1
            example.id = name if copy == 1 else f"{name}-{copy}"
        if example.id in first_line:
            problem = f"the id {quote(example.id)} is repeated (first on line {first_line[example.id]})."
            raise InputError(path, problem, "Give each example its own id, or remove the ids.", example.line)
        first_line[example.id] = example.line


def suite_hash(task: str, examples: Iterable[Example[Any, Any]]) -> str:
    state = hashlib.sha256(task.encode())
    for example in examples:
        state.update(canonical((example.id, example.input, example.gold, example.meta)))
    return f"sha256:{state.hexdigest()}"
