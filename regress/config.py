"""`regress.yaml` in the working folder, and the flags or arguments that beat it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import structs

from regress.errors import InputError, RegressError, suggest
from regress.files import read_text
from regress.running.options import ModelOptions
from regress.tasks.options import ReadOptions
from regress.yaml_files import YamlFile

CONFIG_FILE = Path("regress.yaml")
DEFAULT_OUT = "regress-report"
DEFAULT_WAIVERS = "waivers.yaml"
_SIDES = ("old", "new")
_FLAG_NAMES = {
    "references": "reference",
    "dev_references": "dev-reference",
    "columns": "column",
    "ray_files": "ray-file",
}

Options = TypeVar("Options", ModelOptions, ReadOptions)


def _all_optional(name: str, types: dict[str, Any]) -> Any:
    """A struct in which a key that is left out differs from any value, so that one layer can beat another."""
    fields = [(key, kind | msgspec.UnsetType, msgspec.UNSET) for key, kind in types.items()]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True)


def _types_in(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in structs.fields(kind)}


_PATCH_KEYS: dict[str, Any] = {
    **dict.fromkeys(["patch", "dev", "metric", "keep_gain", "min_accuracy", "max_nfr"], str),
    "dev_references": list[str],
    "method": Literal["auto", "bcr", "risk"],
    "analysis": bool,
}
_Side = _all_optional("Side", {"model": str, **_types_in(ModelOptions)})
Settings = _all_optional(
    "Config",
    {
        **dict.fromkeys(["suite", "checks", "waivers", "out"], str),
        **_types_in(ReadOptions),
        **_types_in(ModelOptions),
        "costs": bool,
        "cost_seconds": Annotated[float, msgspec.Meta(gt=0, le=3_600)],
        **_PATCH_KEYS,
        "old": str | _Side,
        "new": str | _Side | list[str | _Side],  # type: ignore[valid-type]
    },
)


class Config:
    """A flag beats a key under `old:` or `new:`, which beats a key at the top of the file."""

    def __init__(self, in_file: dict[str, Any], flags: dict[str, Any]) -> None:
        self._in_file, self._flags = in_file, flags
        values = in_file | flags
        self.suite: str | None = values.get("suite")
        self.checks: str | None = values.get("checks")
        self.out: str = values.get("out", DEFAULT_OUT)
        if not self.out.strip():
            raise RegressError("The name of the report folder is empty. Is a variable unset?")
        self.waivers: str | None = values.get("waivers", DEFAULT_WAIVERS if Path(DEFAULT_WAIVERS).exists() else None)
        self.costs: bool | None = values.get("costs")  # None: as the rules ask
        self.cost_seconds: float | None = values.get("cost_seconds")

    def required_suite(self) -> str:
        if self.suite is None:
            raise RegressError(f"No suite was given. Pass --suite, or set `suite:` in {CONFIG_FILE}.")
        return self.suite

    def patch_settings(self) -> dict[str, Any] | None:
        """The patch's keys that are set, if a patch is asked for."""
        settings = {key: value for key, value in (self._in_file | self._flags).items() if key in _PATCH_KEYS}
        if "patch" not in settings:
            for key in self._flags.keys() & settings:
                raise RegressError(f"`{_flag(key)}` is for building a patch.\nAdd `--patch FILE`, or leave it out.")
            return None
        if not settings["patch"].strip():
            raise RegressError("The name of the patch is empty. Is a variable unset?")
        if not settings.get("dev", "").strip():
            raise RegressError(
                "A patch is tuned on dev data, and none was given.\n"
                "Pass `--dev PATH`. To judge a patch that you already have, name it as NEW."
            )
        return settings

    def model(self, side: Literal["old", "new"]) -> object:
        """The one model of a side."""
        return self.single(side)[0]

    def single(self, side: Literal["old", "new"], given: object = None) -> tuple[object, ModelOptions]:
        models = self.models(side, [] if given is None else [given])
        if len(models) > 1:
            raise RegressError(
                f"{CONFIG_FILE} lists {len(models)} candidates, and this takes one.\n"
                "Name it, or rank them all with `regress compare`."
            )
        return models[0]

    def models(self, side: Literal["old", "new"], given: Sequence[object] = ()) -> list[tuple[object, ModelOptions]]:
        """Each model of a side with its options: those given, else those of the flags, else those of the file."""
        named = given or [entry["model"] for entry in _entries(self._flags, side) if "model" in entry]
        models = [(model, self.side(side, model)) for model in named] or [
            (entry.get("model"), self._options(side, entry)) for entry in _entries(self._in_file, side)
        ]
        if any(model is None for model, _ in models):
            raise RegressError(f"No {side} model was given. Name both models, or set `{side}:` in {CONFIG_FILE}.")
        if any(isinstance(model, str) and not model.strip() for model, _ in models):
            raise RegressError(f"The name of the {side} model is empty. Is a variable unset?")
        return models

    def read_options(self) -> ReadOptions:
        return _pick(ReadOptions, self._in_file | self._flags)

    def side(self, side: Literal["old", "new"] | None, model: object = None) -> ModelOptions:
        """Where the file lists several candidates, a model has the options of the entry that names it."""
        entries = _entries(self._in_file, side)
        if isinstance(self._in_file.get(side or ""), list) and (model is not None or len(entries) > 1):
            entries = [entry for entry in entries if Path(entry.get("model", "")) == Path(str(model))]
        return self._options(side, entries[0] if entries else {})

    def as_flags(self, with_patch: bool = False) -> list[str]:
        """The flags or arguments that were given, as they are typed. Those for one side alone have no flag."""
        words = []
        for name, value in self._flags.items():
            if name in _PATCH_KEYS and not with_patch:
                continue
            flag = _flag(name)
            if isinstance(value, bool):
                words.append(flag if value else f"--no-{flag[2:]}")
            elif name not in _SIDES:
                values = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
                for one in values if isinstance(values, list | tuple) else [values]:
                    words += [flag, str(one)]
        return words

    def _options(self, side: str | None, in_file: dict[str, Any]) -> ModelOptions:
        return _pick(ModelOptions, self._in_file | in_file | self._flags | _entries(self._flags, side)[0])


def _flag(key: str) -> str:
    return "--" + _FLAG_NAMES.get(key, key).replace("_", "-")


def _entries(layer: dict[str, Any], side: str | None) -> list[dict[str, Any]]:
    """What stands under `old:` or `new:`, as one entry or more."""
    own = layer.get(side or "", {})
    entries = (own or [{}]) if isinstance(own, list) else [own]
    return [{"model": entry} if isinstance(entry, str) else entry for entry in entries]


def load_config(**flags: Any) -> Config:
    """Flags that are None or empty were not given."""
    for name in flags.keys() - set(Settings.__struct_fields__):
        raise RegressError(f"Unknown option `{name}`. {suggest(name, Settings.__struct_fields__)}")
    given = {name: value for name, value in flags.items() if value not in (None, (), [], {})}
    try:
        checked = msgspec.convert(msgspec.to_builtins(given, enc_hook=os.fspath), Settings)
        msgspec.json.encode(checked)  # as the result will, which cannot hold a name that is not UTF-8
    except (msgspec.ValidationError, TypeError, UnicodeError) as error:
        raise RegressError(f"An option is not valid: {error}.") from None
    has_file = os.path.lexists(CONFIG_FILE)
    if not has_file and (misnamed := CONFIG_FILE.with_suffix(".yml")).exists():  # its rules would be passed over
        raise InputError(misnamed, "this file is not read.", f"Rename it to {CONFIG_FILE}.")
    in_file = YamlFile(CONFIG_FILE).load(Settings) if has_file else {}
    return Config(msgspec.to_builtins(in_file), msgspec.to_builtins(checked))


def configured_out() -> str:
    """The report folder, found even if the rest of the file cannot be loaded."""
    with suppress(RegressError):
        text = read_text(CONFIG_FILE)
        for part in (text, *re.findall(r"^out\s*:.*", text, re.MULTILINE)):
            if out := YamlFile(CONFIG_FILE).peek(part, "out"):
                return out
    return DEFAULT_OUT


def _pick(kind: type[Options], values: dict[str, Any]) -> Options:
    return msgspec.convert({name: values[name] for name in kind.__struct_fields__ if name in values}, kind)
