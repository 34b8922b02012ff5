"""What kind of thing each side is, and which bytes decide its predictions. Nothing here loads a model."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Any, Literal

from regress import files
from regress.errors import InputError, RegressError
from regress.models.protocols import Predictor
from regress.running.gector_files import encoder_in_name, is_package_config, vocabulary_files
from regress.running.hub import SETTINGS_SUFFIXES, download
from regress.running.options import ModelOptions

Kind = Literal["predictions", "weights", "huggingface", "adapter", "onnx", "gector", "factory", "object"]

WEIGHT_SUFFIXES = {".pt", ".pth", ".pt2", ".th", ".bin", ".ckpt", ".safetensors", ".pkl", ".pickle"}
PREDICTION_SUFFIXES = {".jsonl", ".conllu", ".conll", ".iob", ".iob2", ".bio", ".tsv", ".csv", ".m2"}
# What a Trainer or a model card leaves beside a model, and no loader reads.
_CLUTTER = re.compile(
    r"\..*|.*\.(md|png|jpg|h5|msgpack|ot)|events\.out\..*|rng_state.*|(optimizer|scheduler|scaler)\.(pt|bin)"
    r"|training_args\.bin|trainer_state\.json|\w+_results\.json"
)


@dataclass(frozen=True)
class Location:
    """A side, found on this machine."""

    name: str  # as the user gave it
    kind: Kind
    path: Path = Path()
    contents: tuple[Path, ...] = ()  # the files that decide its predictions, apart from its base's
    base: "Location | None" = None
    predictor: Predictor | None = None
    _found_as: list[tuple[int, int]] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_found_as", self._stamps())

    @cached_property
    def hash(self) -> str | None:
        if not self.contents:
            return None
        if self.contents == (self.path,) and not self.base:
            return files.hash_file(self.path)
        # A loader finds the files of a folder by their names, so the names count. A lone file's name does not.
        names = [Path(relpath(file, self.path)).as_posix() if self.path.is_dir() else "" for file in self.contents]
        listing = [list(zip(names, map(files.hash_file, self.contents), strict=True)), self.base and self.base.hash]
        return files.hash_bytes(json.dumps(listing).encode())

    def require_unchanged(self) -> None:
        """Or a hash, a size or a copy would be of other bytes than those that ran."""
        if self._stamps() != self._found_as:
            remedy = "Wait until it is saved, or copy it first."
            raise InputError(self.name, "this model was written to while it was in use.", remedy)

    def _stamps(self) -> list[tuple[int, int]]:
        """They change when a file is written to."""
        with files.reading(self.path):
            own = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self.contents)]
        return own + (self.base._stamps() if self.base else [])


def fingerprint(source: object, options: ModelOptions) -> str | None:
    """The hash of every byte that decides a side's predictions, a base model's included. None if it has no files."""
    return locate(source, options).hash


def locate(source: object, options: ModelOptions) -> Location:
    """Find a side, downloading it if it is the name of a model on the Hugging Face hub."""
    if not isinstance(source, str | PathLike):
        if not isinstance(source, Predictor):
            raise RegressError(
                f"A `{type(source).__name__}` is not a model: it has no `predict` method.\n"
                "Pass a path, a hub name, or an object whose `predict(inputs)` gives one output for each input."
            )
        return Location(type(source).__name__, "object", predictor=source)

    name, path = str(source), Path(source).expanduser()
    if is_patch(path):  # it holds its own copy of whatever the options name
        return Location(name, "weights", path, (path,))
    if options.factory and path.suffix.lower() not in PREDICTION_SUFFIXES:
        if path.exists() or _is_meant_as_path(name):
            return Location(name, "factory", path, _every_file(path))
        return Location(name, "factory", path)  # a name that only the factory understands, such as a spaCy pipeline's
    if path.is_dir():
        return _locate_folder(name, path, path.iterdir(), options)
    if not path.exists() and "/" in name and not _is_meant_as_path(name):
        return _locate_folder(name, *download(name, with_weights=True), options)
    return _locate_file(name, path, options)


def _is_meant_as_path(name: str) -> bool:
    """False for a name that could be a hub model's: `name` or `owner/name`, perhaps with `@revision`."""
    repository = name.partition("@")[0]
    return (
        not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", repository)
        or Path(repository).suffix.lower() in {*WEIGHT_SUFFIXES, *PREDICTION_SUFFIXES, ".onnx", ".json", ".txt"}
        or ("/" in repository and Path(repository).parent.is_dir())
    )


def _every_file(path: Path) -> tuple[Path, ...]:
    if not path.is_dir():
        with files.reading(path):
            path.stat()
        return (path,)
    return tuple(sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts))


def _locate_file(name: str, path: Path, options: ModelOptions) -> Location:
    if path.is_fifo():  # it can be read only once
        return Location(name, "predictions", path)
    with files.reading(path), path.open("rb") as file:
        is_torch_archive = file.read(4) == b"PK\x03\x04"
    if path.suffix.lower() == ".onnx":
        return _locate_onnx(name, path, options)
    if is_torch_archive or path.suffix.lower() in WEIGHT_SUFFIXES:
        base_name = options.base or encoder_in_name(path)
        base = _locate_base(base_name, with_weights=False) if base_name else None
        tags = vocabulary_files(path.parent, options.vocabulary) if options.vocabulary or path.suffix == ".th" else ()
        return Location(name, "weights", path, (path, *tags), base)
    return Location(name, "predictions", path, (path,))


def _locate_folder(name: str, folder: Path, listing: Iterable[Path], options: ModelOptions) -> Location:
    contents = _model_files(listing)
    if folder / "adapter_config.json" in contents:
        saved = read_json(folder / "adapter_config.json")
        base = options.base or saved.get("base_model_name_or_path")
        if base and not options.base and saved.get("revision") and not Path(base).is_dir():
            base += f"@{saved['revision']}"
        if not base:
            raise InputError(name, "this adapter does not say what it was trained on.", "Pass `--base NAME_OR_DIR`.")
        return Location(name, "adapter", folder, contents, _locate_base(base, with_weights=True))
    exports = [file for file in contents if file.suffix == ".onnx"]
    has_weights = any(file.suffix in (".safetensors", ".bin") for file in contents)
    if len(exports) == 1 and not has_weights:
        return _locate_onnx(name, exports[0], options)
    if folder / "config.json" not in contents or not has_weights:
        raise InputError(
            name,
            "this folder holds no Hugging Face model (a config.json with .safetensors or .bin weights).",
            "Name the folder that `save_pretrained` wrote or one model file, or load it with `--factory`.",
        )
    if is_package_config(saved := read_json(folder / "config.json")):
        encoder = _locate_base(options.base or str(saved["model_id"]), with_weights=False)
        # Those named by --vocabulary come first, and so are the ones that are read.
        return Location(name, "gector", folder, (*vocabulary_files(folder, options.vocabulary), *contents), encoder)
    # A Trainer often saves no tokenizer, which then comes from the base.
    borrows_tokenizer = options.base and not has_tokenizer(folder)
    borrowed = _locate_base(str(options.base), with_weights=False) if borrows_tokenizer else None
    return Location(name, "huggingface", folder, contents, borrowed)


def _locate_onnx(name: str, path: Path, options: ModelOptions) -> Location:
    from regress.models.labellers.onnx_graph import external_files

    if (path.parent / "config.json").exists() and has_tokenizer(path.parent):
        base = _locate_base(str(path.parent), with_weights=False)
    elif options.base:
        base = _locate_base(options.base, with_weights=False)
    else:
        raise InputError(
            name,
            "an ONNX file holds neither a tokenizer nor label names, and they are not beside it.",
            "Pass `--base NAME_OR_DIR`: the Hugging Face model that it was exported from.",
        )
    return Location(name, "onnx", path, (path, *external_files(path)), base)


def _locate_base(name: str, with_weights: bool) -> Location:
    """A base model. Without its weights it gives only the architecture, the labels and the tokenizer."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        listing = list(folder.iterdir())
    elif _is_meant_as_path(name):
        raise InputError(name, "there is no such folder for the base model.", "Pass `--base NAME_OR_DIR`.")
    else:
        folder, listing = download(name, with_weights)
    if folder / "config.json" not in listing:
        raise InputError(name, "this base model has no config.json.", "Name a folder that `save_pretrained` wrote.")
    if not with_weights:
        listing = [file for file in listing if file.suffix in SETTINGS_SUFFIXES]
    return Location(name, "huggingface", folder, _model_files(listing))


def _model_files(listing: Iterable[Path]) -> tuple[Path, ...]:
    found = {file for file in listing if file.is_file() and not _CLUTTER.fullmatch(file.name)}
    for index in [file for file in found if file.name.endswith(".index.json")]:  # its shards may lie in a subfolder
        shards = {index.parent / shard for shard in read_json(index).get("weight_map", {}).values()}
        found |= {shard for shard in shards if shard.parent != index.parent and shard.is_file()}
    return tuple(sorted(found))


def is_patch(path: Path) -> bool:
    """Whether `regress patch` wrote it. A file that is meant for a factory may hold anything, so it is not loaded."""
    if not path.is_file():
        return False
    with files.reading(path), path.open("rb") as file:  # torch stores its pickle first, and does not compress it
        return bool(re.match(rb"(?s)PK.{1,200}regress_format.{1,40}arch.{1,20}patched", file.read(512)))


def has_tokenizer(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in ("tokenizer*", "vocab.*", "*.model", "*.spm"))


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(files.read_text(path)))
    except (ValueError, TypeError) as error:
        raise InputError(path, f"this is not a JSON object ({error}).", "Save the model again.") from None
