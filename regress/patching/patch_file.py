"""`patched.pt`: the setting, and a copy of every file of every model that it runs, as tensors and plain data."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec import Struct, structs

from regress import __version__
from regress.errors import InputError, writing
from regress.files import hash_bytes, reading
from regress.models.checkpoint import FORMAT, FORMAT_KEY, read_weights
from regress.models.torch_files import write_torch_file
from regress.patching.members import Member, Members, Roster
from regress.patching.portable import pack, unpack
from regress.patching.served import PatchedModel
from regress.patching.settings import Setting
from regress.running.loading import open_model
from regress.running.options import CLUSTER_OPTIONS, ModelOptions
from regress.running.workers import Given
from regress.tasks.data import Suite
from regress.tasks.options import TaskName
from regress.tasks.overlap import input_digest

ARCH = "patched"
# The options that do not say how the patch's models decode. `open_model` checks the precision.
_FOR_THE_LOADER = {"device", "precision", "cache", "batch_tokens", "label_map", "allow_unwritable"}
_FOR_THE_LOADER |= {"base", "vocabulary", "factory", *CLUSTER_OPTIONS}
_COPY_AGAIN = "Copy it again, or build it again with `regress patch`."


class StoredModel(Struct, kw_only=True, forbid_unknown_fields=True):
    source: str  # a path among the files; for a factory that reads no file, the name that it is given
    options: ModelOptions  # `base` and `vocabulary` are paths among the files
    weight: float


class PatchConfig(Struct, kw_only=True, forbid_unknown_fields=True):
    task: TaskName
    setting: Setting
    models: list[StoredModel]  # the new one, then the earlier ones
    added_labels: list[str]
    tuned_on: tuple[str, ...]  # the digests of the dev inputs, so that no gate judges it on those
    hashes: dict[str, str]  # of each file


def write_patch(output: Path, models: Sequence[Given], roster: Roster, setting: Setting, dev: Suite, goal: str) -> None:
    """It holds no time and no path, so the same patch has the same bytes."""
    files: dict[str, np.ndarray] = {}
    stored = []
    for number, (location, given_options) in enumerate(models):
        source, options, paths = pack(location, given_options.without_cluster(), str(number))
        for name, path in paths.items():
            with reading(path):
                files[name] = np.fromfile(path, np.uint8)
        # How and where it runs is for whoever loads it to say.
        options = structs.replace(
            options, label_map=roster.label_maps[number], device="auto", cache=True, batch_tokens=None
        )
        stored.append(StoredModel(source=source, options=options, weight=roster.weights[number]))
    config = PatchConfig(
        task=dev.task,  # type: ignore[arg-type]
        setting=setting,
        models=stored,
        added_labels=sorted(roster.added_labels),
        tuned_on=tuple(sorted(set(map(input_digest, dev.inputs)))),
        hashes={name: hash_bytes(content.data) for name, content in files.items()},
    )
    training = {"regress": __version__, "dev": dev.hash, "goal": goal}
    payload = {FORMAT_KEY: FORMAT, "arch": ARCH, "config": msgspec.to_builtins(config), "training": training}
    write_torch_file(output, payload | {"files": {name: torch.from_numpy(content) for name, content in files.items()}})


def open_patch(path: Path, options: ModelOptions) -> PatchedModel:
    payload: Any = read_weights(path)
    try:
        config = msgspec.convert(payload["config"], PatchConfig)
        contents = {name: payload["files"][name].numpy().data for name in config.hashes}
    except (msgspec.ValidationError, LookupError, AttributeError, TypeError) as error:
        raise InputError(path, f"the patch is damaged: {error}.", _COPY_AGAIN) from None
    if len(config.models) < 2 or {name: hash_bytes(content) for name, content in contents.items()} != config.hashes:
        raise InputError(path, "the patch is damaged: its models are not the ones that it was built with.", _COPY_AGAIN)

    _refuse_other_options(path, options, config.models[0].options)
    folder = TemporaryDirectory(prefix="regress-patch-")

    def unpacked(name: str) -> Path:
        target = Path(folder.name, name)
        if not target.resolve().is_relative_to(Path(folder.name).resolve()):
            raise InputError(path, f"the patch is damaged: it names `{name}`, which is outside it.", _COPY_AGAIN)
        return target

    for name, content in contents.items():
        with writing(file := unpacked(name)):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)

    def open_member(stored: StoredModel) -> Member:
        if stored.options.factory and not options.factory:
            raise InputError(
                path,
                "its old model is run by your own code, and loading a file never runs code by itself.",
                f"If you trust that code, name it: `--factory {stored.options.factory}`.",
            )
        factory = stored.options.factory and options.factory
        own = structs.replace(stored.options, factory=factory, device=options.device, batch_tokens=options.batch_tokens)
        location, own = unpack(stored.source, own, contents, unpacked)
        return Member(open_model(location, own, config.task), own, config.task, stored.weight)

    new, *earlier = map(open_member, config.models)
    model = PatchedModel(Members(new, earlier, frozenset(config.added_labels)), config.setting, folder)
    model.profile.tuned_on = config.tuned_on
    return model


def _refuse_other_options(path: Path, given: ModelOptions, stored: ModelOptions) -> None:
    """To leave one out in silence would judge another model than the user meant to."""
    for name in set(ModelOptions.__struct_fields__) - _FOR_THE_LOADER:
        if getattr(given, name) not in (getattr(ModelOptions(), name), getattr(stored, name)):
            raise InputError(
                path,
                f"a patch keeps the options that it was tuned with, and its `{name}` is {getattr(stored, name)!r}.",
                "Build it again with that option, or set the option for the other side alone in regress.yaml.",
            )
