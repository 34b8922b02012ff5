"""From counts to the figures of a metric or a score, with their intervals."""

import numpy as np

from regress.gate.flips import Counts
from regress.gate.result import Interval, Metric, Score
from regress.gate.statistics import Resampler, exact_paired_test
from regress.tasks.scoring import Floats, Formula, Ints, Tally, Units

MAX_RESAMPLED_CLASSES = 2_000


def rates(counts: Counts) -> dict[str, tuple[Ints, Ints]]:
    """Each rate of a metric, as its numerator and denominator in each example."""
    net = counts.positive - counts.negative
    ratios = {
        "old": (counts.old_correct, counts.total),
        "new": (counts.old_correct + net, counts.total),
        "delta": (net, counts.total),
        "nfr": (counts.negative, counts.total),
        "pfr": (counts.positive, counts.total),
        "nfi": (counts.negative, counts.total - counts.old_correct - net),
    }
    if counts.spurious is not None:
        ratios["spurious_rate"] = (counts.spurious, counts.total)
    if counts.old_invalid is not None and counts.new_invalid is not None:
        ratios["invalid_rate"] = (counts.new_invalid * (1 - counts.old_invalid), counts.total)
    return ratios


def measure_metric(units: Units, counts: Counts, resampler: Resampler) -> Metric:
    ratios = rates(counts)
    summed = {name: (int(above.sum()), int(below.sum())) for name, (above, below) in ratios.items()}
    values = {name: above / below if below else None for name, (above, below) in summed.items()}
    (old_correct, total), new_correct = summed["old"], summed["new"][0]
    values["retention"] = new_correct / old_correct if old_correct else None
    metric = Metric(
        level=units.level,
        noun=units.noun,
        total=total,
        old_correct=old_correct,
        new_correct=new_correct,
        old_wrong=total - old_correct,
        new_wrong=total - new_correct,
        negative_flips=summed["nfr"][0],
        positive_flips=summed["pfr"][0],
        intervals=_intervals(ratios, values, resampler) if total else {},
        **values,  # type: ignore[arg-type]
    )
    if counts.spurious is not None:
        metric.spurious = summed["spurious_rate"][0]
    if counts.old_invalid is not None and counts.new_invalid is not None:
        metric.old_invalid, metric.new_invalid = int(counts.old_invalid.sum()), int(counts.new_invalid.sum())
        metric.newly_invalid = summed["invalid_rate"][0]
        metric.p_value = exact_paired_test(metric.negative_flips, metric.positive_flips)
    return metric


def _intervals(
    ratios: dict[str, tuple[Ints, Ints]], values: dict[str, float | None], resampler: Resampler
) -> dict[str, Interval]:
    sizes, errors = ratios["nfr"][1], ratios["nfi"][1]
    size_draws, error_draws, *above_draws = resampler.sums([sizes, errors, *(above for above, _ in ratios.values())])
    drawn = {}
    for (name, (above, below)), draws in zip(ratios.items(), above_draws, strict=True):
        if (value := values[name]) is not None:
            rarer = below - above if value > 0.5 and name in ("old", "new", "nfi") else above
            up, down = (resampler.imagined_change if name == "delta" else resampler.imagined)(rarer, sizes)
            numerator = draws + (up - down if name == "delta" else up)
            denominator = (error_draws if name == "nfi" else size_draws) + up + down
            drawn[name] = numerator / denominator
    return _with_retention(drawn, values, resampler)


def _with_retention(
    drawn: dict[str, Floats], values: dict[str, float | None], resampler: Resampler
) -> dict[str, Interval]:
    """Each figure's interval. Retention is drawn from the change, so that the two always agree on a loss."""
    if values["retention"] is not None:
        # On a few examples a draw can leave the old model nothing, and an infinite bound is not JSON.
        drawn = drawn | {"retention": 1 + drawn["delta"] / np.maximum(drawn["old"], 1e-9)}
    intervals = {name: resampler.interval(drawn[name], value) for name in drawn if (value := values[name]) is not None}
    if "retention" in intervals:
        intervals["retention"] = max(intervals["retention"][0], 0.0), intervals["retention"][1]
    return intervals


def score_value(formula: Formula, tally: Tally) -> float:
    width = _classes(tally)
    return float(formula(*(np.bincount(classes, values, width) * 1.0 for values, classes in _columns(tally))))


def measure_score(formula: Formula, old: Tally, new: Tally, resampler: Resampler) -> Score:
    if not (new.gold.any() or old.predicted.any() or new.predicted.any()):
        return Score(old=None, new=None, delta=None, retention=None)
    old, new = _with_classes_in_use(old), _with_classes_in_use(new)
    before, after = score_value(formula, old), score_value(formula, new)
    values = {"old": before, "new": after, "delta": after - before, "retention": after / before if before else None}
    score = Score(**values)  # type: ignore[arg-type]
    if max(_classes(old), _classes(new)) > MAX_RESAMPLED_CLASSES:
        return score

    def draws(sums: list[Floats], right: Floats, wrong: Floats) -> Floats:
        """The score with an imagined example, whose parts are spread over the classes as gold's are."""
        hits, predicted, gold = sums
        share = gold.sum(0) / gold.sum() if gold.any() else np.ones(1)
        added = np.outer(right + wrong, share)
        return formula(hits + np.outer(right, share), predicted + added, gold + added)

    old_sums, new_sums = (_resampled(tally, resampler) for tally in (old, new))
    drawn = {
        name: draws(sums, *resampler.imagined(tally.gold - tally.hits, tally.gold))
        for name, tally, sums in (("old", old, old_sums), ("new", new, new_sums))
    }
    up, down = resampler.imagined_change(new.hits - old.hits, new.gold)
    drawn["delta"] = draws(new_sums, up, down) - draws(old_sums, down, up)
    score.intervals = _with_retention(drawn, values, resampler)
    return score


def _with_classes_in_use(tally: Tally) -> Tally:
    """The work grows with the classes, and a small slice has few of them."""
    if tally.gold_class is None or tally.predicted_class is None:
        return tally
    in_use = np.bincount(np.concatenate([tally.gold_class, tally.predicted_class])) > 0
    numbers = np.cumsum(in_use) - 1
    return tally._replace(gold_class=numbers[tally.gold_class], predicted_class=numbers[tally.predicted_class])


def _columns(tally: Tally) -> list[tuple[Ints, Ints]]:
    """Hits, predicted and gold, each with the class that it counts for."""
    gold_class = np.zeros_like(tally.gold) if tally.gold_class is None else tally.gold_class
    predicted_class = gold_class if tally.predicted_class is None else tally.predicted_class
    return [(tally.hits, gold_class), (tally.predicted, predicted_class), (tally.gold, gold_class)]


def _classes(tally: Tally) -> int:
    return 1 + max(int(classes.max()) for _, classes in _columns(tally))


def _resampled(tally: Tally, resampler: Resampler) -> list[Floats]:
    width = _classes(tally)
    return [resampler.class_sums(values, classes, width) for values, classes in _columns(tally)]
