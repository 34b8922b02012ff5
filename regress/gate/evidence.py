"""An old model that is wrong for a trivial reason has nothing to flip, so any new model would pass."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np

from regress.errors import RegressError, quote
from regress.gate.flips import Flips
from regress.gate.result import Cost
from regress.tasks import TASKS
from regress.tasks.data import Source
from regress.tasks.scoring import NOTES, Judgement

_MANY, _LARGE_SHARE = 3, 0.2  # of a label's units
_MOST_TUNED_ON = 0.1  # of a suite; short inputs recur in any two samples of real text
_MAX_SUSPECTS = 100
_MANY_OUTPUTS, _MANY_UNITS, _NEARLY_ALL = 3, 30, 0.8


def check_baseline(flips: Flips, old: Source, mapped: Collection[str]) -> None:
    """Refuse to judge against an old model whose outputs do not mean what gold does."""
    if renamed := _renamed_label(flips, flips.old, flips.old_predictions.outputs, mapped):
        gold, written = renamed
        raise RegressError(
            f"{old.name} never writes gold's label {quote(gold)}, and writes {quote(written)} in its place.\n"
            f"If that is its name for it, pass --label-map '{written}={gold}'. If gold is misspelt, correct it. "
            f"If they really differ, map {quote(written)} to itself."
        )
    problem = flips.scorer.unfit_baseline(flips.old_predictions.outputs) or _mostly_invalid(flips)
    if problem := problem or _mixed_up_labels(flips, mapped):
        raise RegressError(f"{old.name} cannot be the baseline: {problem}")
    if not _right_on_something(flips):
        raise RegressError(
            f"{old.name} is right on nothing in the suite, so no flip could be seen.\n"
            "Check that it is the right model, and that its outputs have gold's labels and the task's format."
        )


def check_not_tuned_on(flips: Flips, new: Source) -> None:
    if new.tuned_on > _MOST_TUNED_ON * len(flips.suite.examples):
        raise RegressError(
            f"{new.name} was tuned on {new.tuned_on:,} of the suite's {len(flips.suite.examples):,} examples, "
            "so a pass would mean nothing.\nBuild the patch again with --suite, and with other data as --dev."
        )


def notices(flips: Flips, old: Source, new: Source, cost: Cost) -> list[str]:
    """What a reader should know before trusting the verdict."""
    found = []
    if old.hash is not None and old.hash == new.hash:
        found.append("Old and new have identical bytes. That is usually a mistake in the pipeline.")
    elif flips.old_predictions.outputs == flips.new_predictions.outputs:
        found.append("Old and new give the same output on every example.")
    if renamed := _renamed_label(flips, flips.new, flips.new_predictions.outputs, ()):
        gold, written = map(quote, renamed)
        found.append(
            f"The new model never writes {gold}, and writes {written} there. If that is a new name, use --label-map."
        )
    for name, units in flips.scorer.units.items():  # such as a corrector that was set up wrongly, and edits nothing
        if units.level == "part" and units.sizes.any() and not flips.old.correct[name].any():
            found.append(f"Old is right on none of the {units.noun}, so `{name}` cannot show a flip.")
    if cost.speedup and old.device and new.device and old.device != new.device:
        found.append(f"Old was timed on {old.device} and new on {new.device}, so their speeds compare the devices too.")
    for side, source, judgement in (("Old", old, flips.old), ("New", new, flips.new)):
        found += [f"{side}: {note}" for note in source.notes]
        if invalid := int(judgement.invalid.sum()):
            found.append(f"{side}: {invalid:,} of {len(judgement.invalid):,} outputs are invalid.")
    return found


def _mostly_invalid(flips: Flips) -> str | None:
    """Outputs in another notation, such as heads counted from 0, leave a few units right by luck."""
    name, units = next(iter(flips.scorer.units.items()))
    invalid, total = flips.old.invalid, units.sizes.sum()
    if invalid.sum() < _MANY_OUTPUTS or 2 * units.sizes[invalid].sum() <= total:
        return None
    if flips.old.correct[name].sum() >= _LARGE_SHARE * total:
        return None
    example = flips.suite.examples[int(invalid.argmax())]
    return (
        f"{invalid.sum():,} of its {len(invalid):,} outputs are invalid (the first is for {example.id}), so few flips "
        "could be seen.\nThey are probably in another notation than gold's. --label-map renames labels and tags."
    )


def _mixed_up_labels(flips: Flips, mapped: Collection[str]) -> str | None:
    """Labels that count from 0 where gold's count from 1, or are in another order."""
    metric = flips.scorer.labelled_metric
    units, correct = flips.scorer.units[metric], flips.old.correct[metric]
    if not units.labels or mapped or len(correct) < _MANY_UNITS or correct.mean() >= _LARGE_SHARE:
        return None
    answers = flips.answers_at(~correct, flips.old_predictions.outputs)
    swaps = Counter((label, answer) for _, label, answer in answers if answer not in NOTES)
    meaning = {answer: (label, count) for (label, answer), count in reversed(swaps.most_common())}
    explained = sum(count for _, count in meaning.values())
    if len({label for label, _ in meaning.values()}) < 2 or explained < _NEARLY_ALL * len(correct):
        return None
    (label, answer), _ = swaps.most_common(1)[0]
    return (
        f"it is right on {correct.mean():.0%} of the {units.noun}, but would be on nearly all with its labels renamed: "
        f"it writes {quote(answer)} for {quote(label)}.\nSay which is which with --label-map, or map a label to itself."
    )


def _right_on_something(flips: Flips) -> bool:
    """A sentence with no part to score, such as punctuation alone, can be right even when the output is invalid."""
    units = flips.scorer.units
    return any(
        (correct if units[name].level == "part" else correct & ~flips.old.invalid).any()
        for name, correct in flips.old.correct.items()
    )


def _renamed_label(
    flips: Flips, judgement: Judgement, outputs: Sequence[Any], mapped: Collection[str]
) -> tuple[str, str] | None:
    """A label of gold's that the model never writes, and one that gold lacks, which it often writes there."""
    scorer, task = flips.scorer, TASKS[flips.suite.task]
    units = scorer.units[scorer.labelled_metric]
    if not units.labels:
        return None
    labels, coded = units.labels
    never_right = np.ones(len(labels), np.bool_)
    never_right[coded[judgement.correct[scorer.labelled_metric]]] = False
    in_gold = {part for label in labels for part in scorer.label_parts(label)} | {*scorer.unscored_labels}
    sizes: Counter[str] = Counter()
    swaps: Counter[tuple[str, str]] = Counter()
    answers = Counter((label, answer) for _, label, answer in flips.answers_at(never_right[coded], outputs))
    for (label, answer), count in answers.items():
        sizes.update(dict.fromkeys(scorer.label_parts(label), count))
        for gold, other in zip(scorer.label_parts(label), scorer.label_parts(answer), strict=False):
            if other not in NOTES and other not in mapped and (other not in in_gold or _are_twins(gold, other)):
                swaps[gold, other] += count
    written = cache(lambda: task.labels_in(outputs))
    for (gold, other), count in swaps.most_common(_MAX_SUSPECTS):
        is_often = count >= max(_MANY, _LARGE_SHARE * sizes[gold]) or _are_twins(gold, other)
        if is_often and other and other in written() and gold not in written():
            return gold, other
    return None


def _are_twins(first: str, second: str) -> bool:
    """Whether two labels differ only as `Pos`, `pos.` and `pos` do, or `1.0` and `1`."""
    first_form, second_form = (re.sub(r"\.0*$", "", normalize("NFKC", label).casefold()) for label in (first, second))
    return first != second and first_form == second_form
