"""Load the models of a patch, and find out on dev data how their labels correspond."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from regress.errors import InputError
from regress.gate.evidence import check_baseline
from regress.models.protocols import Profile
from regress.patching.crew import Crew
from regress.patching.members import BATCHES_AT_ONCE, Members, Roster, output_with, rename_label
from regress.patching.trials import Bench
from regress.running.identity import identity_of
from regress.running.labels import Side, reconcile
from regress.running.sides import predict_all
from regress.running.sources import Location
from regress.running.workers import Given, Held, workers_for
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.options import ReadOptions


class _Known(NamedTuple):
    """What is known of a member here, where it may not be loaded."""

    name: str  # as the user gave it
    profile: Profile
    labels: tuple[str, ...]  # of its output layer
    can_score: bool


@contextmanager
def open_bench(
    new: Given, old: Given, rerankers: Sequence[tuple[Given, float]], dev: Suite, read_options: ReadOptions
) -> Iterator[Bench]:
    """`rerankers` come with their weights. With them, the old model is only what flips are counted against."""
    everyone, weights = map(list, zip((new, 1.0), *(rerankers or [(old, 1.0)]), strict=True))
    for given in everyone:
        _require_model(given.location)
    # Before the workers are taken, since it needs some too.
    baseline = predict_all([(old.location.name, old.options)], dev, read_options) if rerankers else []
    with workers_for(everyone, dev.task) as workers:
        identities = [identity_of(given, workers, place) for place, given in enumerate(everyone)]
        workers.spread()
        roster = Roster([{} for _ in everyone], weights)
        described = workers.call(_describe, roster)
        known = [_Known(given.location.name, *own) for given, own in zip(everyone, described, strict=True)]
        if not known[0].can_score:
            problem = "this model can only predict, and a patch needs the new model's scores."
            raise InputError(new.location.name, problem, "Use its checkpoint, Hugging Face folder or ONNX export.")
        devices = [own.profile.device for own in known]
        identity = [dev.task, identities, devices, workers.environment()] if all(identities) else None
        plan = workers.plan(dev.examples.column("input"), BATCHES_AT_ONCE)
        crew = Crew(workers, [given.location for given in everyone], identity, roster, dev.inputs, plan)
        steps = [partial(_predict, place=place) for place in range(len(everyone))]
        written = crew.run("Predicting dev", steps, TASKS[dev.task].output_type)

        sides = [
            Side(Predictions(outputs), Source(own.name, own.profile.kind, None), own.profile.labels, options.label_map)
            for (_, options), own, outputs in zip(everyone, known, written, strict=True)
        ]
        reconcile([*sides[1:], sides[0]], dev)
        to_gold = list(map(_to_gold, known, sides))
        maps = [{}, *map(partial(_as_new_labels, dev.task, known[0], to_gold[0]), known[1:], to_gold[1:], written[1:])]
        crew = replace(crew, roster=Roster(maps, weights, _added_labels(dev.task, known, maps, written)))

        [(old_predictions, old_source)] = baseline or [(sides[1].predictions, sides[1].source)]
        can_score = all(own.can_score for own in known)
        bench = Bench(dev, read_options, crew, can_score, to_gold[0], old_predictions, sides[0].predictions)
        check_baseline(bench.untreated, old_source, old.options.label_map.values())
        yield bench


def _require_model(location: Location) -> None:
    if location.kind == "predictions":
        problem = "this is a file of predictions, and a patch has to run both models on inputs that it has not seen."
        raise InputError(location.name, problem, "Name the model that wrote it.")
    if location.kind == "object":
        problem = "a Python object cannot be stored in a patch."
        raise InputError(location.name, problem, "Load it with a factory: `factory='module:callable'`.")


def _describe(held: Held, roster: Roster) -> list[tuple[Profile, tuple[str, ...], bool]]:
    return [(member.model.profile, member.own_labels, bool(member.offers)) for member in roster.members(held).everyone]


def _predict(members: Members, inputs: list[Any], place: int) -> list[Any]:
    return [answer.output for answer in members.everyone[place].predict(inputs)]


def _to_gold(member: _Known, side: Side) -> dict[str, str]:
    renamed = dict(zip(member.profile.labels, side.labels, strict=True))
    return {own: gold for own, gold in (renamed or side.label_map).items() if own != gold}


def _as_new_labels(
    task: str,
    new: _Known,
    new_to_gold: Mapping[str, str],
    member: _Known,
    to_gold: Mapping[str, str],
    written: Sequence[Any],
) -> dict[str, str]:
    """From the member's labels to those that mean the same in the new model."""
    from_gold = {gold: own for own, gold in new_to_gold.items()}
    seen = chain.from_iterable(written) if task == "tagging" else ()
    names = {}
    for label in member.labels or sorted({*seen, *to_gold, *from_gold}):
        gold = rename_label(task, label, to_gold)
        is_shared = rename_label(task, label, new_to_gold) == gold and (label in new.labels or not new.labels)
        name = label if is_shared else rename_label(task, gold, from_gold)
        # Case is matched through gold, which may lack a label.
        alike = [own for own in new.labels if own.lower() == name.lower() and own not in member.labels]
        if (name := alike[0] if len(alike) == 1 and name not in new.labels else name) != label:
            names[label] = name
    if member.can_score and len({rename_label(task, label, names) for label in member.labels}) < len(member.labels):
        problem = "several of its labels are mapped to one of the new model's, so it has no one score for that label."
        raise InputError(member.name, problem, "Give each label a name of its own in the label map.")
    return names


def _added_labels(
    task_name: str, members: Sequence[_Known], maps: Sequence[Mapping[str, str]], written: Sequence[Sequence[Any]]
) -> frozenset[str]:
    """A model with no list of labels is taken to have those that it wrote on dev."""
    task = TASKS[task_name]

    def labels(member: _Known, names: Mapping[str, str], outputs: Iterable[Any]) -> set[str]:
        if member.labels:
            outputs = [output_with(task_name, rename_label(task_name, label, names)) for label in member.labels]
        else:
            outputs = (task.rename_labels(output, names) for output in outputs)
        return {label for output in outputs for label in task.labels_of(output)}

    new, *earlier = map(labels, members, maps, written)
    return frozenset(new - set.intersection(*earlier))
