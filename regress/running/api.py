"""`regress.load`."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any

import msgspec

from regress.errors import RegressError, suggest
from regress.models.candidates import Candidate, Method, Proposal
from regress.models.offers import propose_all, score_all
from regress.models.protocols import StagedModel
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.runner import answer_all
from regress.running.sources import locate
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
