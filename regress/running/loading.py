"""From a located source to a model that runs. Each loader is imported only when it is needed."""

import gc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

import msgspec

from regress.errors import InputError, RegressError, suggest
from regress.models import int8
from regress.models.candidates import Candidate, Method, Proposal
from regress.models.factory import UsersModel, from_factory
from regress.models.offers import propose_all, score_all
from regress.models.protocols import GPU_BATCH_TOKENS, Answer, BatchModel, Profile, StagedModel
from regress.running.devices import choose_device, describe
from regress.running.gector_files import is_official
from regress.running.options import ModelOptions
from regress.running.runner import answer_all
from regress.running.sources import Location, is_patch, locate
from regress.tasks import TASKS
from regress.tasks.data import Sentence
from regress.tasks.options import TaskName


def load(path: str | PathLike[str], *, task: TaskName | None = None, **options: Any) -> "Model":
    """Load a checkpoint, a Hugging Face folder or hub name, or any other model. `options` are `ModelOptions`.

    `task` is needed for a state dict whose base model has no head. It also has a factory's outputs checked.
    """
    for name in options.keys() - set(ModelOptions.__struct_fields__):
        raise RegressError(f"`load` has no option `{name}`.\n{suggest(name, ModelOptions.__struct_fields__)}")
    plain = {name: str(value) if isinstance(value, PathLike) else value for name, value in options.items()}
    try:
        checked = msgspec.convert(plain, ModelOptions)
    except msgspec.ValidationError as error:
        raise RegressError(f"`load` was given a wrong option: {error}.") from None
    if checked.ray is not None:
        raise RegressError("`load` runs a model in this process.\nFor a cluster, use `regress predict --ray`.")
    return Model(open_model(locate(path, checked), checked, task), checked)


class Model:
    """What `regress.load` gives. It predicts exactly as the gate does, without the cache."""

    def __init__(self, model: StagedModel, options: ModelOptions) -> None:
        self._model = model
        self._options = options

    def predict(self, inputs: Sequence[Any]) -> list[Any]:
        """One output for each input. An input is a text, a pair of texts, a list of words or a `Sentence`."""
        items = self._as_inputs(inputs, "predict")
        answers = answer_all(self._model, items, self._options.batch_tokens)
        if truncated := sum(answer.truncated for answer in answers):
            warnings.warn(f"{truncated} of {len(items)} inputs or outputs were cut to fit the model.", stacklevel=2)
        outputs = [answer.output for answer in answers]
        if self._options.label_map and self._model.profile.tasks:
            task = TASKS[self._model.profile.tasks[0]]
            return [task.rename_labels(output, self._options.label_map) for output in outputs]
        return outputs

    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]:
        """The log-probability of each of each input's outputs; minus infinity for one that the model cannot give."""
        return score_all(self._model, self._options, self._as_inputs(inputs, "score"), outputs)

    def propose(self, inputs: Sequence[Any], method: Method, **settings: Any) -> list[list[Candidate]]:
        """Distinct candidates for each input, the best first. `settings` are those of a `Proposal`."""
        return propose_all(self._model, self._options, self._as_inputs(inputs, "propose"), Proposal(method, **settings))

    def _as_inputs(self, inputs: Sequence[Any], verb: str) -> list[Any]:
        if isinstance(inputs, str | Sentence):
            raise RegressError(f"`{verb}` takes a list of inputs.\nFor a single one, write `{verb}([input])[0]`.")
        return [self._as_input(item) for item in inputs]

    def _as_input(self, item: Any) -> Any:
        tasks = self._model.profile.tasks
        if tasks in (("dependency",), ("tagging",), ("semantic",), ("gec",)):
            words = tuple(item.split() if isinstance(item, str) else getattr(item, "words", item))
            return words if tasks != ("dependency",) else item if isinstance(item, Sentence) else Sentence(words)
        return tuple(item) if isinstance(item, list) else item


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
