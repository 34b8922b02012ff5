"""Load the models of a patch, and find out on dev data how their labels correspond."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from msgspec import structs

from regress.errors import InputError
from regress.gate.evidence import check_baseline
from regress.patching.members import Member, Members, output_with, rename_label
from regress.patching.trials import Bench
from regress.running.labels import Side, reconcile
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sides import predict_all
from regress.running.sources import Location
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.options import ReadOptions


class Given(NamedTuple):
    location: Location
    options: ModelOptions
    weight: float = 1.0


def open_bench(new: Given, old: Given, rerankers: Sequence[Given], dev: Suite, read_options: ReadOptions) -> Bench:
    """With `rerankers`, the old model is only what flips are counted against."""
    everyone = [*(rerankers or [old]), new]
    for given in everyone:
        _require_model(given.location)
    members = [_open(given, dev.task) for given in everyone]
    if not members[-1].offers:
        problem = "this model can only predict, and a patch needs the new model's scores."
        raise InputError(new.location.name, problem, "Use its checkpoint, Hugging Face folder or ONNX export.")

    written = [[answer.output for answer in member.predict(dev.inputs)] for member in members]
    sides = [
        Side(Predictions(outputs), _source(given, member), member.model.profile.labels, given.options.label_map)
        for given, member, outputs in zip(everyone, members, written, strict=True)
    ]
    reconcile(sides, dev)
    to_gold = [_to_gold(member, side) for member, side in zip(members, sides, strict=True)]
    earlier = [
        _speaking_as(members[-1], to_gold[-1], *each)
        for each in zip(members[:-1], to_gold, written, everyone, strict=False)
    ]
    added = _added_labels(members[-1], earlier, written)

    old_predictions, old_source = sides[0].predictions, sides[0].source
    if rerankers:
        [(old_predictions, old_source)] = predict_all([(old.location.name, old.options)], dev, read_options)
    bench = Bench(
        dev, read_options, Members(members[-1], earlier, added), to_gold[-1], old_predictions, sides[-1].predictions
    )
    check_baseline(bench.untreated, old_source, old.options.label_map.values())
    return bench


def _require_model(location: Location) -> None:
    if location.kind == "predictions":
        problem = "this is a file of predictions, and a patch has to run both models on inputs that it has not seen."
        raise InputError(location.name, problem, "Name the model that wrote it.")
    if location.kind == "object":
        problem = "a Python object cannot be stored in a patch."
        raise InputError(location.name, problem, "Load it with a factory: `factory='module:callable'`.")


def _open(given: Given, task: str) -> Member:
    model = open_model(given.location, given.options, task)
    return Member(model, structs.replace(given.options, label_map={}), task, given.weight)


def _source(given: Given, member: Member) -> Source:
    return Source(given.location.name, member.model.profile.kind, None)


def _to_gold(member: Member, side: Side) -> dict[str, str]:
    renamed = dict(zip(member.model.profile.labels, side.labels, strict=True))
    return {own: gold for own, gold in (renamed or side.label_map).items() if own != gold}


def _speaking_as(
    new: Member,
    new_to_gold: Mapping[str, str],
    member: Member,
    to_gold: Mapping[str, str],
    written: Sequence[Any],
    given: Given,
) -> Member:
    """The member, with a map from its labels to those that mean the same in the new model."""
    task, from_gold = member.task, {gold: own for own, gold in new_to_gold.items()}
    seen = chain.from_iterable(written) if task == "tagging" else ()
    names = {}
    for label in member.own_labels or sorted({*seen, *to_gold, *from_gold}):
        gold = rename_label(task, label, to_gold)
        is_shared = rename_label(task, label, new_to_gold) == gold and (label in new.own_labels or not new.own_labels)
        name = label if is_shared else rename_label(task, gold, from_gold)
        # Case is matched through gold, which may lack a label.
        alike = [own for own in new.own_labels if own.lower() == name.lower() and own not in member.own_labels]
        if (name := alike[0] if len(alike) == 1 and name not in new.own_labels else name) != label:
            names[label] = name
    mapped = Member(member.model, structs.replace(member.options, label_map=names), task, member.weight)
    if mapped.offers and len(set(mapped.labels)) < len(mapped.labels):
        problem = "several of its labels are mapped to one of the new model's, so it has no one score for that label."
        raise InputError(given.location.name, problem, "Give each label a name of its own in the label map.")
    return mapped


def _added_labels(new: Member, earlier: Sequence[Member], written: Sequence[Sequence[Any]]) -> frozenset[str]:
    """A model with no list of labels is taken to have those that it wrote on dev."""
    task = TASKS[new.task]

    def labels(member: Member, outputs: Iterable[Any]) -> set[str]:
        if member.labels:
            outputs = [output_with(new.task, label) for label in member.labels]
        else:
            outputs = (task.rename_labels(output, member.options.label_map) for output in outputs)
        return {label for output in outputs for label in task.labels_of(output)}

    return frozenset(labels(new, written[-1]) - set.intersection(*map(labels, earlier, written)))
