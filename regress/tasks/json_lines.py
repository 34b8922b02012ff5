"""JSON Lines, as rows of named values."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from regress.errors import InputError
from regress.tasks.limits import MAX_NESTING
from regress.tasks.lines import first_lines, read_lines
from regress.tasks.metadata import Number, field_name

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

Row = dict[str, Any]

_decode_strictly = msgspec.json.Decoder(float_hook=Number).decode


def is_json_lines(path: Path) -> bool:
    return path.suffix.lower() in JSON_SUFFIXES or any(re.match(r'\s*\{\s*"', line) for line in first_lines(path, 1))


def json_names(path: Path) -> list[str]:
    """Of all the rows, which need not have the same ones."""
    keys = dict.fromkeys(key for _, record in _json_objects(path) for key in record)
    return list(dict.fromkeys(map(field_name, keys)))


def json_rows(path: Path) -> Iterator[tuple[int, Row]]:
    for number, record in _json_objects(path):
        row = dict(zip(map(field_name, record), record.values(), strict=True))
        if len(row) < len(record):
            raise InputError(path, "two keys differ only in case or spacing.", "Rename one of them.", number)
        yield number, row


def _json_objects(path: Path) -> Iterator[tuple[int, Row]]:
    remedy = "JSON Lines has one complete object on each line."
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = _decode(line)
            if line.count("[") + line.count("{") > MAX_NESTING:
                _check_nesting(record)
        except RecursionError:
            raise InputError(path, f"nested deeper than the limit of {MAX_NESTING}.", remedy, number) from None
        except ValueError as error:
            problem = f"this is not valid JSON ({getattr(error, 'msg', error)})."
            raise InputError(path, problem, remedy, number) from None
        if not isinstance(record, dict):
            raise InputError(path, "this is not a JSON object.", remedy, number)
        yield number, record


def _decode(line: str) -> object:
    try:
        return _decode_strictly(line)
    except msgspec.DecodeError:  # Python writes NaN into JSON, and here it means that there is no value
        record = json.loads(line, parse_float=Number, parse_constant=lambda _: None)
        json.dumps(record, ensure_ascii=False).encode()  # half a surrogate pair is not text
        return record


def _check_nesting(value: object, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _check_nesting(child, depth + 1)
