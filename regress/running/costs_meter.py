"""The costs of every side of a comparison. Nothing here comes from the cache."""

import gc
import math
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from regress.errors import InputError
from regress.gate.costs import FIELDS, Measurement, cost_of, timed_footprint
from regress.gate.result import Cost, Footprint
from regress.running.costs import DEFAULT_SECONDS, count_words, time_models
from regress.running.costs_memory import peak_memory
from regress.running.costs_size import count_parameters, size_mb, training_state_mb
from regress.running.options import ModelOptions
from regress.running.sides import is_predictions
from regress.running.sources import Location, locate
from regress.running.workers import Given, Held, cluster_options, workers_for
from regress.tasks.data import Suite
from regress.tasks.options import ReadOptions

MOST_INPUTS = 50_000
RANKING_SECONDS = 2.0  # for each model, where no verdict rests on the times


class CostMeter:
    """Made before any model runs, so that it can refuse early, and can tell if a model's files change.

    `rules` gives the field of `cost` that each rule limits, by its name. `everything` is the flag `--costs`.
    With neither, a file of predictions is no error, and then nothing is measured.
    """

    def __init__(
        self,
        sides: Sequence[tuple[object, ModelOptions]],
        suite: Suite,
        read_options: ReadOptions,
        rules: Mapping[str, str],
        everything: bool,
    ) -> None:
        self._suite = suite
        self._sides = [Given(locate(source, options), options) for source, options in sides]
        self._wanted: set[Measurement] = {
            FIELDS[field].measurement for field in (FIELDS if everything else rules.values())
        }
        askers = [*(f"the rule `{name}`" for name in rules), *(["`--costs`"] if everything else [])]
        self._has_models = True
        for location, options in self._sides:
            if is_predictions(location, options, suite, read_options):
                self._has_models = False
                for asker in askers:
                    problem = f"{asker} needs models, and this is a file of predictions, which has no speed or size."
                    raise InputError(location.name, problem, f"Name the model that wrote it, or do without {asker}.")
            for name, field in rules.items():
                _require_files(location, name, field)
        if self._has_models and cluster_options(self._sides):
            from regress.running.cluster.placement import refuse_unusable

            refuse_unusable(self._sides)

    def measure(self, seconds: float | None, with_speed: bool) -> list[Cost]:
        """The cost of each side after the first, against the first. Sizes take no time, so they always come too."""
        if not self._has_models:
            return [Cost() for _ in self._sides[1:]]
        inputs = _sample(self._suite)
        print(f"Measuring the costs of {len(self._sides)} models.", file=sys.stderr, flush=True)
        timed_for = None
        if "time" in self._wanted:
            timed_for = seconds or DEFAULT_SECONDS
        elif with_speed:
            timed_for = seconds or RANKING_SECONDS
        with workers_for(self._sides, self._suite.task) as workers:  # on a cluster, one worker measures them all
            footprints = workers.call(partial(_footprints, seconds=timed_for, memory="memory" in self._wanted), inputs)
        for location, _ in self._sides:
            location.require_unchanged()
        return [cost_of(footprints[0], footprint) for footprint in footprints[1:]]


def _sample(suite: Suite) -> list[Any]:
    """The distinct inputs. Of a large suite, some from all over it, and the longest, which takes the most memory."""
    inputs, _ = suite.examples.column("input").distinct()
    return list(dict.fromkeys([*inputs[:: math.ceil(len(inputs) / MOST_INPUTS)], max(inputs, key=count_words)]))


def _footprints(held: Held, inputs: Sequence[Any], seconds: float | None, memory: bool) -> list[Footprint]:
    gc.collect()  # the model that predicted last holds cycles, and with them its memory
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()  # or another process could not have that memory
    peaks = {
        place: peak_memory(given, held.task, inputs)
        for place, given in enumerate(held.given)
        if memory and given.location.kind != "object"
    }
    footprints = [Footprint() for _ in held.models]
    if seconds:
        budgets = [options.batch_tokens for _, options in held.given]
        footprints = list(map(timed_footprint, time_models(held.models, inputs, budgets, seconds)))
    for place, (location, _) in enumerate(held.given):
        footprint = footprints[place]
        if size := size_mb(location):
            footprint.size_mb = size - training_state_mb(location, held.models[place])
        footprint.parameters = count_parameters(location, held.models[place])
        if place in peaks:
            footprint.peak_memory_mb, footprint.peak_gpu_memory_mb = peaks[place].process_mb, peaks[place].gpu_mb
    return footprints


def _require_files(location: Location, rule: str, field: str) -> None:
    """A size is of files, and memory is of a new process, which has to load the model."""
    figure = FIELDS[field]
    needs_loading = figure.measurement == "memory" and location.kind == "object"
    if needs_loading or (figure.field == "size_mb" and not location.contents):
        problem = f"the rule `{rule}` has no data: this model was not loaded from a file."
        raise InputError(location.name, problem, "Save it and name its file, with `--factory` if need be.")
