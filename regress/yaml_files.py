"""YAML that people write by hand, read into typed structs. Every fault is reported with its line."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from regress.errors import InputError, quote, suggest
from regress.files import check_format, read_text

Loaded = TypeVar("Loaded")
_MAX_GROWTH = 100  # through aliases: a few nested ones can stand for billions of values
_NULLS = ("~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"[-+]?([0-9](_?[0-9]){0,17}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")  # only an escape can write these
_PLAIN_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")]
_SHAPES: dict[type, tuple[type, ...]] = {
    yaml.MappingNode: (inspect.StructType, inspect.DictType),
    yaml.SequenceNode: (inspect.ListType, inspect.VarTupleType),
}

_SYNTAX_REMEDIES = {
    "```": "Remove the ``` lines that came with the pasted text.",
    "\N{NO-BREAK SPACE}": "It holds no-break spaces, as text from a web page does. Type plain ones in their place.",
    "": "Indent with spaces, and put values that hold `:`, `#` or `*` in quotes.",
}
_PLAINER_WORDS = {
    "Object missing required field": "this entry needs",
    "Expected": "expected",
    "Invalid RFC3339 encoded date": "write this date as YYYY-MM-DD",
}


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[str, int] = {}  # by place, such as `$.rules[0].max`
        self._room = 0  # for how many more characters

    def error(self, place: str, problem: str, remedy: str = "") -> InputError:
        nearest = max(filter(place.startswith, self._lines), key=len, default="")
        return InputError(self.path, problem, remedy, self._lines.get(nearest))

    def load(self, kind: type[Loaded], known_format: int | None = None) -> Loaded:
        return self.parse(read_text(self.path), kind, known_format)

    def parse(self, text: str, kind: type[Loaded], known_format: int | None = None) -> Loaded:
        self._room = _MAX_GROWTH * len(text)
        try:
            root = self._compose(text)
            if known_format and re.fullmatch("[0-9]{1,9}", found := _top_value(root, "format") or ""):
                check_format(self.path, int(found), known_format)  # first, as a later format has other keys
            values = {} if root is None else self._value(root, inspect.type_info(kind), "$")
            return msgspec.convert(values, kind, strict=False)  # a number may be in quotes
        except RecursionError:
            raise InputError(self.path, "the YAML is nested too deeply.", "Check its brackets and aliases.") from None
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at ")
            for theirs, ours in _PLAINER_WORDS.items():
                problem = problem.replace(theirs, ours)
            raise self.error(place.strip("`") or "$", f"{problem}.") from None

    def peek(self, text: str, key: str) -> str | None:
        """The text under one key at the top, whatever the other keys hold."""
        try:
            return _top_value(self._compose(text), key)
        except (InputError, RecursionError):
            return None

    def _compose(self, text: str) -> yaml.Node | None:
        try:
            root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
        except (
            yaml.YAMLError,
            ValueError,
            OverflowError,
        ) as error:  # the last two from an escape out of range
            mark = getattr(error, "problem_mark", None)
            problem = f"this is not valid YAML ({getattr(error, 'problem', None) or error})."
            remedy = next(remedy for sign, remedy in _SYNTAX_REMEDIES.items() if sign in text)
            raise InputError(self.path, problem, remedy, mark.line + 1 if mark else None) from None
        return root

    def _value(self, node: yaml.Node, kind: inspect.Type, place: str) -> Any:
        """Plain data for the node, as `kind` expects it."""
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._check(node)
        options = [_bare(option) for option in getattr(_bare(kind), "types", [kind])]
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, options, place)
        shape = next((option for option in options if isinstance(option, _SHAPES[type(node)])), None)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, shape, place)
        item_type = getattr(shape, "item_type", inspect.AnyType())
        return [self._value(item, item_type, f"{place}[{index}]") for index, item in enumerate(node.value)]

    def _check(self, node: yaml.Node) -> None:
        line = node.start_mark.line + 1
        self._room -= 1 + len(node.value)
        if self._room < 0:
            raise InputError(self.path, f"its aliases make it over {_MAX_GROWTH} times as long.", "Use fewer.")
        if node.tag not in _PLAIN_TAGS:
            problem = f"the tag {quote(node.tag)} has no meaning here."
            raise InputError(self.path, problem, "Remove it, or put a value that starts with `!` in quotes.", line)
        if isinstance(node.value, str) and _NOT_TEXT.search(node.value):
            raise InputError(self.path, "an escape here stands for no character.", "Use single quotes.", line)

    def _scalar(self, node: yaml.ScalarNode, options: list[inspect.Type], place: str) -> object:
        """Where text is expected it stays as typed, so that the label `no` or `010` is not False or 8."""
        text, is_bare = node.value, node.style is None
        if is_bare and not text:
            raise self.error(place, f"`{place.rpartition('.')[2]}` has no value.", "Give it one, or remove it.")
        if is_bare and text in _NULLS and any(isinstance(one, inspect.NoneType | inspect.AnyType) for one in options):
            return None
        for option in options:
            if isinstance(option, inspect.LiteralType) and text not in map(str, option.values):
                raise self.error(place, f"`{text}` is not valid here.", suggest(text, map(str, option.values)))
        expects_text = any(isinstance(option, inspect.StrType | inspect.DateType) for option in options)
        return _typed(text) if is_bare and not expects_text else text

    def _mapping(self, node: yaml.MappingNode, shape: inspect.Type | None, place: str) -> dict[str, Any]:
        fields = {one.encode_name: one.type for one in shape.fields} if isinstance(shape, inspect.StructType) else None
        values: dict[str, Any] = {}
        for key_node, value_node in node.value:
            self._check(key_node)
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise InputError(self.path, "this key is not a name.", "Put a key that holds brackets in quotes.", line)
            if key == "<<" and key_node.style is None:
                raise InputError(self.path, "`<<` does not merge keys here.", "Write them out.", line)
            if key in values:
                problem = f"`{key}` is repeated (first on line {self._lines[f'{place}.{key}']})."
                raise InputError(self.path, problem, "Only one would count. Is a `-` missing before a new entry?", line)
            if fields is not None and key not in fields:
                raise InputError(self.path, f"unknown key `{key}`.", suggest(key, fields), line)
            self._lines[f"{place}.{key}"] = line
            kind = fields[key] if fields else getattr(shape, "value_type", inspect.AnyType())
            values[key] = self._value(value_node, kind, f"{place}.{key}")
        return values


def _top_value(root: yaml.Node | None, key: str) -> str | None:
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    found = next((value.value for name, value in pairs if name.value == key), None)
    return found if isinstance(found, str) and not _NOT_TEXT.search(found) else None


def _typed(text: str) -> object:
    """Numbers are decimal. YAML 1.1 would read `010` as 8, `1:30` as 90 and `1e-3` as text."""
    if _DECIMAL.fullmatch(text):
        return float(text) if re.search("[.eE]", text) else int(text)
    return _BOOLEANS.get(text.lower(), text)


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def to_yaml(value: object) -> str:
    return yaml.safe_dump(msgspec.to_builtins(value), sort_keys=False, allow_unicode=True, width=120)
