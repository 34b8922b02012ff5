"""A user's own model: an object with `predict`, given from Python or made by `--factory module:callable`."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from regress import files
from regress.errors import RegressError
from regress.models import int8
from regress.models.protocols import Answer, Profile, StagedModel
from regress.models.users_outputs import checked_output
from regress.running.devices import choose_device, describe


def import_factory(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.partition(":")
    if not (attribute.isidentifier() and all(map(str.isidentifier, module_name.split(".")))):
        raise RegressError(f"`{name}` does not name a factory.\nWrite `module:callable`, such as `my_model:load`.")
    if str(Path.cwd()) not in sys.path:  # a console script, unlike `python`, does not look in the working folder
        sys.path.insert(0, str(Path.cwd()))
    with _users_code(f"Importing the factory `{name}`"):
        factory: Callable[..., Any] = getattr(import_module(module_name), attribute)
    return factory


def declared_fingerprint(name: str, source: str) -> list[str] | None:
    """The factory's `fingerprint` (a text, or a function of the source that gives one) and the hash of its module."""
    declared = getattr(import_factory(name), "fingerprint", None)
    if callable(declared):
        with _users_code(f"The fingerprint of `{name}`"):
            declared = declared(source)
    if declared is None:
        return None
    module_file = getattr(sys.modules[name.partition(":")[0]], "__file__", None)
    return [name, str(declared), files.hash_file(Path(module_file)) if module_file else ""]


def from_factory(name: str, source: str, device_name: str, task: str | None) -> "UsersModel":
    factory = import_factory(name)
    device = choose_device(device_name) if "device" in inspect.signature(factory).parameters else None
    with _users_code(f"The factory `{name}`, given {source},"):
        made = factory(source, device=str(device)) if device else factory(source)
    if not hasattr(made, "predict") and not callable(made):
        raise RegressError(
            f"The factory `{name}` returned a `{type(made).__name__}`, which has no `predict` method.\n"
            "Return an object with `predict(inputs)`, or that function itself."
        )
    profile = Profile(kind="factory", tasks=(task,) if task else (), device=describe(device) if device else None)
    return UsersModel(getattr(made, "predict", made), profile)


class UsersModel(StagedModel):
    def __init__(self, predict: Callable[[list[Any]], Any], profile: Profile) -> None:
        self.predict = predict
        self.profile = profile
        self.inspected = False

    def run(self, prepared: Sequence[Any]) -> list[Answer[Any]]:
        if self.one_at_a_time and len(prepared) > 1:
            return [answer for item in prepared for answer in self.run([item])]
        if not self.inspected and "torch" in sys.modules:
            return self._run_and_inspect(prepared)
        with _users_code("The model's `predict`"):
            outputs = list(self.predict(list(prepared)))
        if len(outputs) != len(prepared):
            raise RegressError(
                f"The model's `predict` gave {len(outputs)} outputs for {len(prepared)} inputs.\n"
                "It must give one output for each input, in order."
            )
        for task in self.profile.tasks:  # `regress.load` may not know it
            outputs = [checked_output(task, *pair) for pair in zip(prepared, outputs, strict=True)]
        return [Answer(output) for output in outputs]

    def _run_and_inspect(self, inputs: Sequence[Any]) -> list[Answer[Any]]:
        """Watch which torch modules the first batch goes through, wherever the user's code keeps them."""
        from torch import nn

        seen: set[nn.Module] = set()
        self.inspected = True
        with nn.modules.module.register_module_forward_pre_hook(lambda module, _: seen.add(module)):
            answers = self.run(inputs)
        if any(isinstance(module, nn.Dropout) and module.training and module.p > 0 for module in seen):
            raise RegressError(
                "The model is in training mode, so dropout makes its predictions random.\nCall `.eval()` on it."
            )
        if not any(map(int8.is_dynamic_int8, seen)):
            return answers
        self.one_at_a_time = True
        self.profile.notes.append(int8.NOTE)
        return self.run(inputs)


@contextmanager
def _users_code(what: str) -> Iterator[None]:
    """One message in place of a traceback, with the place where the user's code failed."""
    try:
        yield
    except (RegressError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_file()]
        own = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
        place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise RegressError(
            f"{what} failed{place}: {type(error).__name__}: {error}\n"
            "Fix that code. A factory's module must be installed or in the working folder."
        ) from error
