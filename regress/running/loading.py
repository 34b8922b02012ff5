"""From a located source to a model that runs. Each loader is imported only when it is needed."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from regress.errors import InputError
from regress.models import int8
from regress.models.factory import UsersModel, from_factory
from regress.models.protocols import GPU_BATCH_TOKENS, Answer, BatchModel, Profile, StagedModel
from regress.running.devices import choose_device, describe
from regress.running.gector_files import is_official
from regress.running.options import ModelOptions
from regress.running.sources import Location, is_patch


def open_model(location: Location, options: ModelOptions, task: str | None) -> StagedModel:
    with _collector_paused():
        model = _open(location, options, task)
    if task and model.profile.tasks and task not in model.profile.tasks:
        raise InputError(
            location.name,
            f"this model does {' or '.join(model.profile.tasks)}, and the task is {task}.",
            "Check the model and the suite. If the task was guessed wrongly, name it with `--task`.",
        )
    if model.profile.precision == int8.PRECISION:
        model.one_at_a_time = True
        model.profile.notes.append(int8.NOTE)
    if options.precision not in ("auto", model.profile.precision):
        raise InputError(
            location.name,
            f"`--precision {options.precision}` cannot change how this kind of model ({model.profile.kind}) runs.",
            "Leave the flag out, or set `precision` for the other side alone, under `old:` or `new:` in regress.yaml.",
        )
    return model


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing torch and transformers makes little garbage, and looking for it takes a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _open(location: Location, options: ModelOptions, task: str | None) -> StagedModel:
    if location.predictor is not None:
        return UsersModel(location.predictor.predict, Profile(kind="object", tasks=(task,) if task else ()))
    if location.kind == "weights" and is_patch(location.path):
        from regress.patching.patch_file import open_patch

        return open_patch(location.path, options)
    if location.kind == "factory":
        return from_factory(str(options.factory), location.name, options.device, task)
    if location.kind == "predictions":
        raise InputError(location.name, "this is not a model file.", "Name a checkpoint, a folder or a hub model.")
    if location.kind == "onnx" and location.base:
        from regress.models.labellers.onnx_export import open_onnx

        return open_onnx(location, location.base, options)
    if location.kind == "weights":
        return _open_weights(location, options, task)
    if location.kind == "gector":
        from regress.models.gector.published import load_package

        return _staged(load_package(location), "gector", "fp32", options)
    from regress.models.huggingface.opening import open_pretrained

    return open_pretrained(location, options, task)


def _open_weights(location: Location, options: ModelOptions, task: str | None) -> StagedModel:
    """A checkpoint that `regress train` wrote, an official GECToR checkpoint, or a bare state dict."""
    from regress.models.checkpoint import from_checkpoint, is_checkpoint
    from regress.models.int8_weights import is_int8
    from regress.models.weight_files import find_state, read_payload

    payload = read_payload(location.path)
    if is_checkpoint(payload):
        model = from_checkpoint(payload, location.path, choose_device(options.device))
        return _staged(model, "checkpoint", "int8" if is_int8(payload) else "fp32", options)

    state = find_state(payload, location.name)
    if is_official(state):
        from regress.models.gector.published import load_official

        return _staged(load_official(location, state), "gector", "fp32", options)
    if location.base is None:
        raise InputError(
            location.name,
            "this file holds weights alone, with no architecture or tokenizer.",
            "Pass `--base NAME_OR_DIR`, the Hugging Face model that they belong to, "
            "or `--factory module:callable` for a network of your own.",
        )
    from regress.models.huggingface.opening import open_pretrained

    return open_pretrained(location, options, task, state)


def _staged(model: Any, kind: str, precision: str, options: ModelOptions) -> StagedModel:
    device = choose_device(options.device)
    profile = Profile(kind=kind, tasks=(model.task,), device=describe(device), precision=precision)
    if model.arch == "gector":
        profile.notes += model.configure(options, is_tuned=kind == "checkpoint")
    return _OwnModel(model.to(device), profile)


class _OwnModel(StagedModel):
    def __init__(self, model: BatchModel, profile: Profile) -> None:
        self.model = model
        self.profile = profile
        if profile.device != "cpu":
            self.batch_tokens = GPU_BATCH_TOKENS

    def length(self, item: Any) -> int:
        return self.model.length(item)

    def run(self, prepared: Sequence[Any]) -> list[Answer[Any]]:
        return list(map(Answer, *self.model.predict_batch(prepared)))
