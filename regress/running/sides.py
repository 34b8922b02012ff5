"""The predictions of every side of a comparison, whatever each side is."""

from collections.abc import Sequence

from regress.errors import InputError
from regress.running.devices import expected_device
from regress.running.labels import Side, reconcile
from regress.running.options import ModelOptions
from regress.running.sources import Location, locate
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.options import ReadOptions


def predict_all(
    sides: Sequence[tuple[object, ModelOptions]], suite: Suite, read_options: ReadOptions
) -> list[tuple[Predictions, Source]]:
    """Each side is a path, a hub name or an object with `predict`. The predictions carry gold's label names."""
    # Whatever can fail quickly does so before the first model runs.
    for _, options in sides:
        if options.device != "auto" and options.ray is None:
            expected_device(options.device)
    located = [(locate(source, options), options) for source, options in sides]
    read = [_read_if_predictions(location, options, suite, read_options) for location, options in located]

    finished = [side or _run(location, options, suite) for side, (location, options) in zip(read, located, strict=True)]
    reconcile(finished, suite)
    return [(side.predictions, side.source) for side in finished]


def is_predictions(location: Location, options: ModelOptions, suite: Suite, read_options: ReadOptions) -> bool:
    return location.kind == "predictions" or _read_if_predictions(location, options, suite, read_options) is not None


def _read_if_predictions(
    location: Location, options: ModelOptions, suite: Suite, read_options: ReadOptions
) -> Side | None:
    may_be_a_model = location.kind == "factory" and location.path.suffix == ".txt"  # such as a word list
    if location.kind != "predictions" and not may_be_a_model:
        return None
    try:
        predictions = TASKS[suite.task].read_predictions(location.path, suite, read_options)
    except InputError:
        if may_be_a_model:
            return None
        raise
    source = Source(location.name, "predictions", location.hash)
    location.require_unchanged()
    return Side(predictions, source, (), options.label_map)


def _run(location: Location, options: ModelOptions, suite: Suite) -> Side:
    from regress.running.predicting import predict

    predictions, source, profile = predict(location, options, suite)
    return Side(predictions, source, profile.labels, options.label_map)
