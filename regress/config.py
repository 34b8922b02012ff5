"""`regress.yaml` in the working folder, and the flags or arguments that beat it."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import yaml
from msgspec import structs

from regress.errors import RegressError, suggest
from regress.files import read_text
from regress.running.options import ModelOptions
from regress.tasks.options import ReadOptions
from regress.yaml_files import YamlFile

CONFIG_FILE = Path("regress.yaml")
DEFAULT_OUT = "regress-report"
DEFAULT_WAIVERS = "waivers.yaml"
SIDES = ("old", "new")

Options = TypeVar("Options", ModelOptions, ReadOptions)


def _fields(kind: type[msgspec.Struct]) -> list[tuple[str, Any, Any]]:
    """The struct's fields, each of which may be left out."""
    return [(field.name, field.type | msgspec.UnsetType, msgspec.UNSET) for field in structs.fields(kind)]


def _paths(*names: str) -> list[tuple[str, Any, Any]]:
    return [(name, str | msgspec.UnsetType, msgspec.UNSET) for name in names]


SideSettings: Any = msgspec.defstruct("Side", [*_paths("model"), *_fields(ModelOptions)], forbid_unknown_fields=True)
Settings: Any = msgspec.defstruct(
    "Config",
    [
        *_paths("suite", "checks", "waivers", "out"),
        *_fields(ReadOptions),
        *_fields(ModelOptions),
        *[(side, str | SideSettings | msgspec.UnsetType, msgspec.UNSET) for side in SIDES],
    ],
    forbid_unknown_fields=True,
)


class Config:
    """A flag beats a key under `old:` or `new:`, which beats a key at the top of the file."""

    def __init__(self, in_file: dict[str, Any], flags: dict[str, Any]) -> None:
        self._in_file, self._flags = in_file, flags
        values = in_file | flags
        self.suite: str | None = values.get("suite")
        self.checks: str | None = values.get("checks")
        self.out: str = values.get("out", DEFAULT_OUT)
        self.waivers: str | None = values.get("waivers", DEFAULT_WAIVERS if Path(DEFAULT_WAIVERS).exists() else None)

    def required_suite(self) -> str:
        if self.suite is None:
            raise RegressError(f"No suite was given. Pass --suite, or set `suite:` in {CONFIG_FILE}.")
        return self.suite

    def model(self, side: Literal["old", "new"]) -> str:
        name: str | None = self._side_values(side).get("model")
        if name is None:
            raise RegressError(f"No {side} model was given. Name both models, or set `{side}:` in {CONFIG_FILE}.")
        if not name.strip():
            raise RegressError(f"The name of the {side} model is empty. Is a variable unset?")
        return name

    def read_options(self) -> ReadOptions:
        return _pick(ReadOptions, self._in_file | self._flags)

    def side(self, side: Literal["old", "new"] | None) -> ModelOptions:
        return _pick(ModelOptions, self._side_values(side))

    def as_flags(self) -> list[str]:
        """The flags or arguments that were given, as they are typed. Those for one side alone have no flag."""
        words = []
        for name, value in self._flags.items():
            flag = "--" + {"references": "reference", "columns": "column"}.get(name, name).replace("_", "-")
            if isinstance(value, bool):
                words.append(flag if value else f"--no-{flag[2:]}")
            elif name not in SIDES:
                values = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
                for one in values if isinstance(values, list | tuple) else [values]:
                    words += [flag, str(one)]
        return words

    def _side_values(self, side: str | None) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for layer in (self._in_file, self._flags):
            own = layer.get(side or "", {})
            values |= layer | ({"model": own} if isinstance(own, str) else own)
        return values


def load_config(**flags: Any) -> Config:
    """Flags that are None or empty were not given."""
    for name in flags.keys() - set(Settings.__struct_fields__):
        raise RegressError(f"Unknown option `{name}`. {suggest(name, Settings.__struct_fields__)}")
    given = {name: value for name, value in flags.items() if value not in (None, (), [], {})}
    try:
        checked = msgspec.convert(msgspec.to_builtins(given, enc_hook=os.fspath), Settings)
    except (msgspec.ValidationError, TypeError) as error:
        raise RegressError(f"An option is not valid: {error}.") from None
    in_file = YamlFile(CONFIG_FILE).load(Settings) if CONFIG_FILE.exists() else {}
    return Config(msgspec.to_builtins(in_file), msgspec.to_builtins(checked))


def configured_out() -> str:
    """The report folder, found even if the rest of the file cannot be loaded."""
    with suppress(RegressError):
        text = read_text(CONFIG_FILE)
        for part in (text, *re.findall(r"^out\s*:.*", text, re.MULTILINE)):
            with suppress(yaml.YAMLError, RecursionError, TypeError, KeyError):
                return os.fspath(yaml.load(part, yaml.BaseLoader)["out"])
    return DEFAULT_OUT


def _pick(kind: type[Options], values: dict[str, Any]) -> Options:
    return msgspec.convert({name: values[name] for name in kind.__struct_fields__ if name in values}, kind)
