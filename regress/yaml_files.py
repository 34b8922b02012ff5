"""YAML that people write by hand, read into typed structs. Every fault is reported with its line."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from regress.errors import InputError, suggest
from regress.files import read_text

Loaded = TypeVar("Loaded")
_MAX_VALUES = 1_000_000  # a few nested aliases can stand for billions
_NULL = "tag:yaml.org,2002:null"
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


@dataclass
class YamlFile:
    path: Path
    lines: dict[str, int] = field(default_factory=dict)  # by place, such as `$.rules[0].max`

    def error(self, place: str, problem: str, remedy: str = "") -> InputError:
        while place not in self.lines and place != "$":
            place = re.sub(r"(\.[^.]*|\[[^\[]*\])$", "", place)
        return InputError(self.path, problem, remedy, self.lines.get(place))

    def load(self, kind: type[Loaded]) -> Loaded:
        text = read_text(self.path)
        try:
            root = yaml.compose(text, yaml.SafeLoader)
            values = {} if root is None else self._value(root, inspect.type_info(kind), "$")
            return msgspec.convert(values, kind, strict=False)  # a number may be in quotes
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = f"this is not valid YAML ({getattr(error, 'problem', None) or error})."
            remedy = next(remedy for sign, remedy in _SYNTAX_REMEDIES.items() if sign in text)
            raise InputError(self.path, problem, remedy, mark.line + 1 if mark else None) from None
        except RecursionError:
            raise InputError(self.path, "the YAML is nested too deeply.", "Check its brackets and aliases.") from None
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at ")
            for theirs, ours in _PLAINER_WORDS.items():
                problem = problem.replace(theirs, ours)
            raise self.error(place.strip("`") or "$", f"{problem}.") from None

    def _value(self, node: yaml.Node, kind: inspect.Type, place: str) -> Any:
        """Plain data for the node. Text stays as typed, so that the label `no` or `010` is not False or 8."""
        self.lines.setdefault(place, node.start_mark.line + 1)
        if len(self.lines) > _MAX_VALUES:
            raise InputError(self.path, f"there are more than {_MAX_VALUES:,} values.", "Check its aliases.")
        options = [_bare(option) for option in getattr(_bare(kind), "types", [kind])]
        shape = next((option for option in options if isinstance(option, _SHAPES.get(type(node), ()))), None)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, shape, place)
        if isinstance(node, yaml.SequenceNode):
            item_type = getattr(shape, "item_type", inspect.AnyType())
            return [self._value(item, item_type, f"{place}[{index}]") for index, item in enumerate(node.value)]
        if node.tag == _NULL and not node.value:
            raise self.error(place, f"`{place.rpartition('.')[2]}` has no value.", "Give it one, or remove it.")
        if node.tag == _NULL and any(isinstance(option, inspect.NoneType | inspect.AnyType) for option in options):
            return None
        for option in options:
            if isinstance(option, inspect.LiteralType) and node.value not in map(str, option.values):
                raise self.error(
                    place, f"`{node.value}` is not valid here.", suggest(node.value, map(str, option.values))
                )
        if any(isinstance(option, inspect.StrType | inspect.DateType) for option in options):
            return node.value
        try:
            return yaml.SafeLoader("").construct_object(node)
        except (ValueError, KeyError, AttributeError) as error:
            raise self.error(place, f"`{node.value}` is not valid here ({error}).") from None

    def _mapping(self, node: yaml.MappingNode, shape: inspect.Type | None, place: str) -> dict[str, Any]:
        fields = {one.encode_name: one.type for one in shape.fields} if isinstance(shape, inspect.StructType) else None
        values: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, line = str(key_node.value), key_node.start_mark.line + 1
            if key in values:
                problem = f"`{key}` is repeated (first on line {self.lines[f'{place}.{key}']})."
                raise InputError(self.path, problem, "Only one would count. Is a `-` missing before a new entry?", line)
            if fields is not None and key not in fields:
                raise InputError(self.path, f"unknown key `{key}`.", suggest(key, fields), line)
            self.lines[f"{place}.{key}"] = line
            kind = fields[key] if fields else getattr(shape, "value_type", inspect.AnyType())
            values[key] = self._value(value_node, kind, f"{place}.{key}")
        return values


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def to_yaml(value: object) -> str:
    return yaml.safe_dump(msgspec.to_builtins(value), sort_keys=False, allow_unicode=True, width=120)
