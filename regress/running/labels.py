"""Match each model's labels with gold's by name, never by their place in the output layer unless that is safe."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regress.errors import InputError, first_few
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.packed import Packed


@dataclass
class Side:
    predictions: Predictions
    source: Source
    labels: tuple[str, ...]  # of the model's output layer, in order; empty if it has none
    label_map: Mapping[str, str]


def reconcile(sides: Sequence[Side], suite: Suite) -> None:
    """Rename the labels of every side to gold's."""
    for side in sides:
        if side.label_map:
            _rename(side, side.label_map, suite)
    models = [side for side in sides if side.labels]
    if not models:
        return
    gold = TASKS[suite.task].labels_in(suite.examples.column("gold"))
    orders = {side.labels for side in models}
    for side in models:
        own_labels = side.labels
        # Names taken from a base model may not be those it was tuned with, and numbers may count from 1.
        is_doubtful = side.source.kind in ("state dict", "adapter") or all(map(str.isdecimal, side.labels))
        order_is_assumed = is_doubtful and not side.label_map
        _match_case(side, gold, suite)
        if _own_names(side, suite) & gold - {"O"} or gold <= {"O"}:
            _note_missing(side, gold, suite)
        elif len(orders) == 1 and gold <= set(map(str, range(len(side.labels)))):
            _read_as_indexes(side, suite)
            order_is_assumed = True
        else:
            raise _ask_for_map(side.source.name, "none of its labels is one of gold's.", own_labels, gold)
        if order_is_assumed and side is sides[0]:
            _refuse_if_permuted(side, gold, own_labels, suite)


def _as_output(label: str, suite: Suite) -> object:
    return (label,) if suite.task == "tagging" else label


def _own_names(side: Side, suite: Suite) -> set[str]:
    return TASKS[suite.task].labels_in(_as_output(label, suite) for label in side.labels)


def _rename(side: Side, mapping: Mapping[str, str], suite: Suite) -> None:
    task = TASKS[suite.task]
    rename = task.rename_labels
    outputs = Packed(task.output_type, (rename(output, mapping) for output in side.predictions.outputs))
    side.predictions = Predictions(outputs, side.predictions.confidences)
    side.labels = tuple("".join(rename(_as_output(label, suite), mapping)) for label in side.labels)


def _match_case(side: Side, gold: set[str], suite: Suite) -> None:
    """`ENTAILMENT` is `entailment`, unless case tells two labels apart."""
    own = _own_names(side, suite)
    by_lower_case = {label.lower(): label for label in gold}
    if len(by_lower_case) < len(gold) or len({label.lower() for label in own}) < len(own):
        return
    if mapping := {label: by_lower_case[label.lower()] for label in own - gold if label.lower() in by_lower_case}:
        _rename(side, mapping, suite)


def _note_missing(side: Side, gold: set[str], suite: Suite) -> None:
    if missing := gold - _own_names(side, suite):
        side.source.notes.append(f"It has no label for gold's {first_few(sorted(missing))}.")


def _read_as_indexes(side: Side, suite: Suite) -> None:
    """Gold's 0 is the first label of `id2label`, as in SST-2."""
    mapping = {label: str(index) for index, label in enumerate(side.labels)}
    _rename(side, mapping, suite)
    pairs = [f"{index} is {label}" for label, index in mapping.items()]
    side.source.notes.append(f"Gold's numbers were read as indexes into its `id2label`: {first_few(pairs)}.")


def _refuse_if_permuted(side: Side, gold: set[str], own_labels: Sequence[str], suite: Suite) -> None:
    """Refuse a model two of whose labels each clearly stand for another of gold's, and not for the same one.

    A baseline with its labels mixed up is wrong nearly everywhere, so any new model would pass against it.
    """
    pairs: Iterable[tuple[Any, Any]] = zip(side.predictions.outputs, suite.examples.column("gold"), strict=True)
    if suite.task == "tagging":
        pairs = (pair for tags, gold_tags in pairs for pair in zip(tags, gold_tags, strict=True))
    counts = Counter(pairs)
    commonest_gold = {label: gold_label for (label, gold_label), _ in reversed(counts.most_common())}
    meanings = set()
    for label, gold_label in commonest_gold.items():
        wrong, right = counts[label, gold_label], counts[label, label]
        if wrong > 2 * right and wrong - right > 3 * math.sqrt(wrong + right):  # three standard errors
            meanings.add(gold_label)
    if len(meanings) > 1:
        problem = "its labels seem to be in another order than was assumed: reordered, it would be far more accurate."
        raise _ask_for_map(side.source.name, problem, own_labels, gold)


def _ask_for_map(name: str, problem: str, own_labels: Sequence[str], gold: set[str]) -> InputError:
    return InputError(
        name,
        f"{problem} It has {first_few(own_labels)}; gold has {first_few(sorted(gold))}.",
        f"Say which is which with `--label-map {own_labels[-1]}=GOLD_LABEL`, once for each label, "
        "or with `label_map` under `old:` and `new:` in regress.yaml.",
    )
