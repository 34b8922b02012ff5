"""Extra columns and comments, kept for slices."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from regress.tasks.data import Metadata

MUST_PASS = "must-pass"
_MUST_PASS_NAMES = ("must_pass", "mustpass")
_TAG_FIELDS = ("tag", "tags", *_MUST_PASS_NAMES)
_NO = ("false", "no", "n", "0", "0.0", "-", "nan", "na", "none")
_MUST_PASS = re.compile(r"(?<![\w-])must[-_ ]?pass(?![\w-])", re.IGNORECASE)
_TAG_COMMENT = re.compile(r"#\s*(tags?(?=:)|must[-_ ]?pass)\s*(?::\s*(.*))?$", re.IGNORECASE)  # a mark must not be lost


class Number(float):
    """A JSON number that remembers how it was written: as a reference, 2.50 is not 2.5."""

    def __init__(self, written: str) -> None:
        self.written = written


@lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """One spelling for `Predicted Label`, ` predicted-label` and `predicted_label`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("\ufeff").lower())


def as_text(value: object) -> str:
    """A cell or JSON value as a label: 1, 1.0 and "1" are the same one, and null is none."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def as_written(value: object) -> str:
    return value.written if isinstance(value, Number) else as_text(value)


def as_words(value: object) -> tuple[str, ...]:
    """A list of tokens, or a text to split at its spaces."""
    return tuple(map(as_written, value) if isinstance(value, list) else as_written(value).split())


def values_of(meta: Metadata, field: str) -> tuple[str, ...]:
    value = meta.get(field, ())
    return (value,) if isinstance(value, str) else value


def add_field(meta: Metadata, name: str, value: object) -> None:
    name = field_name(name)
    if isinstance(value, str) and name not in meta and name not in _TAG_FIELDS:  # nearly always, so it must be quick
        if text := value.strip():
            meta[name] = text
        return
    if isinstance(value, dict):  # such as `metadata`, whose own keys are the fields
        for key, inner in value.items():
            add_field(meta, key, inner)
        return
    values = [text for text in map(as_text, value if isinstance(value, list) else [value]) if text]
    if not values:
        return
    if name in _MUST_PASS_NAMES:
        if values[0].lower() in _NO:
            return
        name, values = "tag", [MUST_PASS]
    if name in _TAG_FIELDS:
        texts = [_MUST_PASS.sub(f",{MUST_PASS},", text) for text in values]
        tags = filter(None, (tag.strip(" []'\"") for text in texts for tag in re.split("[,;|]", text)))
        meta["tag"] = tuple(dict.fromkeys([*values_of(meta, "tag"), *tags]))
    else:
        values = list(dict.fromkeys([*values_of(meta, name), *values]))
        meta[name] = values[0] if len(values) == 1 else tuple(values)


class Comments:
    """Reads the `# key = value` lines above each sentence of one file."""

    def __init__(self) -> None:
        self._document = ""

    def read(self, lines: Sequence[str]) -> tuple[str, Metadata]:
        """The sentence's id, or an empty one, and its metadata."""
        sentence_id = ""
        meta: Metadata = {}
        for line in lines:
            key, equals, value = line.partition("=")
            if not equals and (mark := _TAG_COMMENT.match(line)):
                key, value = mark[1], mark[2] or "true"
            key = field_name(key.lstrip("\ufeff#"))
            if key in ("sent_id", "id"):
                sentence_id = value.strip()
            elif key == "newdoc_id":
                self._document = value.strip()
            elif key and value:
                add_field(meta, key, value)
        if self._document:
            meta.setdefault("document", self._document)
        return sentence_id, meta
