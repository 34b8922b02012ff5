"""Ids and hashes. They come from what an example holds, so that how its file was saved does not matter."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from regress.errors import InputError, quote
from regress.tasks.data import Example, Examples, Sentence, Suite
from regress.tasks.packed import Columns, batched

canonical = msgspec.json.Encoder(order="deterministic").encode


def digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:length]


def _content_id(example: Example[Any, Any]) -> str:
    text = example.input.words if isinstance(example.input, Sentence) else example.input
    return "x" + hashlib.blake2s((text if isinstance(text, str) else "\t".join(text)).encode()).hexdigest()[:10]


def has_own_id(example: Example[Any, Any]) -> bool:
    return not example.id.startswith(_content_id(example))


def with_ids(path: Path, examples: Iterable[Example[Any, Any]]) -> Iterator[Example[Any, Any]]:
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
        yield example


def hashed_suite(
    task: str, example_type: Any, examples: Iterable[Example[Any, Any]], path: Path, left_out: Collection[str]
) -> Suite:
    kept: Examples = Columns(example_type)
    excluded: Examples = Columns(example_type)
    excluded_places: set[int] = set()
    state = hashlib.sha256(task.encode())
    for batch in batched(examples):
        if left_out:
            places = enumerate(batch, len(kept) + len(excluded))
            excluded_places.update(place for place, example in places if example.id in left_out)
            excluded.extend(example for example in batch if example.id in left_out)
            batch = [example for example in batch if example.id not in left_out]
        kept.extend(batch)
        state.update(b"".join([canonical((one.id, one.input, one.gold, one.meta)) for one in batch]))
    return Suite(task, kept, path, f"sha256:{state.hexdigest()}", excluded=excluded, excluded_places=excluded_places)
