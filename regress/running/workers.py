"""Where models run: in this process, or on a cluster. Work is written once, as a function of `Held` and an item."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from regress.models.protocols import StagedModel
from regress.running.environment import Environment, environment_here
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.plan import Result, plan_batches
from regress.running.runner import prepared_ahead
from regress.running.sources import Location
from regress.tasks.packed import Packed, batched

_MEASURED_AT_ONCE = 5_000  # inputs


class Given(NamedTuple):
    location: Location
    options: ModelOptions


@dataclass
class Held:
    """The models of a job, as one worker has them."""

    given: Sequence[Given]
    task: str

    @cached_property
    def models(self) -> list[StagedModel]:
        gc.collect()  # so that an earlier job's models, which hold cycles, are gone before these load
        return [open_model(location, options, self.task) for location, options in self.given]


Work = Callable[[Held, Any], Result]


class Workers(ABC):
    """Work may go to another machine: it has to be a function that pickle finds by name, and safe to run twice."""

    is_local = True

    @abstractmethod
    def environment(self) -> Environment: ...

    @abstractmethod
    def spread(self) -> None:
        """Start to load the models wherever there is room. Until then there is one worker."""

    @abstractmethod
    def map(
        self, work: Work[Result], items: Sequence[Any], prepare: Work[Any] | None = None
    ) -> Iterator[tuple[int, Result]]:
        """Each item's place and result, once, as it finishes. `prepare` turns an item into what `work` takes, while
        `work` is busy with the one before."""

    def call(self, work: Work[Result], item: Any = None) -> Result:
        [(_, result)] = self.map(work, [item])
        return result

    def plan(self, inputs: Packed[Any], batches_at_once: int = 1) -> list[list[int]]:
        """The first model's batch plan, which is the same for any number of workers."""
        chunks = list(map(inputs.take, batched(range(len(inputs)), _MEASURED_AT_ONCE)))
        measured = dict(self.map(_lengths, chunks))
        lengths = [length for number in range(len(chunks)) for length in measured[number]]
        return plan_batches(lengths, batches_at_once * self.call(_batch_tokens))


class ThisProcess(Workers):
    def __init__(self, held: Held) -> None:
        self.held = held

    def environment(self) -> Environment:
        return environment_here(self.held.given[0].options.device)

    def spread(self) -> None:
        self.held.models  # noqa: B018

    def map(
        self, work: Work[Result], items: Sequence[Any], prepare: Work[Any] | None = None
    ) -> Iterator[tuple[int, Result]]:
        for number, item in enumerate(prepared_ahead(partial(prepare, self.held), items) if prepare else items):
            yield number, work(self.held, item)


def cluster_options(given: Sequence[Given]) -> ModelOptions | None:
    """Models that run together go to the cluster of the first that names one."""
    return next((options for _, options in given if options.ray is not None), None)


@contextmanager
def workers_for(given: Sequence[Given], task: str) -> Iterator[Workers]:
    if options := cluster_options(given):
        from regress.running.cluster import connect

        with connect(options, given, task) as cluster:
            yield cluster
        return
    held = Held(given, task)
    try:
        yield ThisProcess(held)
    finally:
        vars(held).pop("models", None)  # as on a cluster, they go with the job, whoever still holds the workers


def _lengths(held: Held, inputs: Sequence[Any]) -> list[int]:
    return list(map(held.models[0].length, inputs))


def _batch_tokens(held: Held, _: None) -> int:
    return held.given[0].options.batch_tokens or held.models[0].batch_tokens
