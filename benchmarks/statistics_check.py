"""Check the gate's statistics by simulation, where the truth is known.

    python benchmarks/statistics_check.py [--runs 2000]

Sentences have 1 to 60 tokens. Errors cluster: each sentence has its own difficulty, and its own chance that the
two models part ways, in one direction for most of the sentence.
"""

from collections import Counter
from itertools import permutations
from pathlib import Path
from statistics import fmean

import click
import numpy as np

from regress.gate.calibration import figures_of, limits
from regress.gate.flips import Counts, Flips
from regress.gate.measures import measure_metric, measure_score, rates, score_value
from regress.gate.search import find_slices
from regress.gate.slices import Slicer
from regress.gate.statistics import Resampler
from regress.tasks import TASKS
from regress.tasks.data import Example, Predictions
from regress.tasks.options import ReadOptions
from regress.tasks.scoring import Judgement, Tally, Units, f_score

SIZES = (100, 1_000, 10_000)
RESAMPLER = Resampler()


def lengths(random, examples):
    return np.clip(random.lognormal(2.3, 0.7, examples), 1, 60).astype(np.int64)


def clustered_counts(random, examples, flip_rate):
    """Counts at part and at whole level."""
    total = lengths(random, examples)
    flipped = random.binomial(total, random.beta(0.4, 0.4 / flip_rate - 0.4, examples))
    negative = random.binomial(flipped, random.beta(0.45, 0.55, examples))
    both_wrong = random.binomial(total - flipped, random.beta(0.7, 7, examples))
    part = Counts(total, total - both_wrong - flipped + negative, negative, flipped - negative)
    old, new = part.old_correct == total, part.old_correct - negative + part.positive == total
    return {"part": part, "whole": Counts(np.ones_like(total), old * 1, (old & ~new) * 1, (new & ~old) * 1)}


def tallies(counts):
    """As for entities: about half of a model's misses are also wrong predictions."""
    hits = (counts.old_correct, counts.old_correct - counts.negative + counts.positive)
    return [Tally(right, right + (counts.total - right) // 2, counts.total) for right in hits]


def intervals_of(counts):
    found = {}
    for level, columns in counts.items():
        metric = measure_metric(Units(level, "", columns.total), columns, RESAMPLER)
        found |= {f"{level}.{name}": metric.intervals.get(name, (0, 1)) for name in ("nfr", "delta", "nfi", "new")}
    return found | {"f1.delta": measure_score(f_score(), *tallies(counts["part"]), RESAMPLER).intervals["delta"]}


def coverage(random, runs):
    print("Coverage of 95% intervals, and (in brackets) how often a model exactly on a limit passes a 95% rule")
    for flip_rate in (0.05, 0.004):
        population = clustered_counts(random, 5_000_000, flip_rate)
        truth = {
            f"{level}.{name}": above.sum() / below.sum()
            for level, counts in population.items()
            for name, (above, below) in rates(counts).items()
        }
        old, new = (score_value(f_score(), tally) for tally in tallies(population["part"]))
        truth["f1.delta"] = new - old
        print(f"  true NFR {truth['part.nfr']:.2%} on parts and {truth['whole.nfr']:.2%} on sentences")
        for examples in SIZES:
            below, above = Counter(), Counter()
            for _ in range(runs):
                found = intervals_of(clustered_counts(random, examples, flip_rate))
                below.update(name for name, (_, high) in found.items() if high < truth[name])
                above.update(name for name, (low, _) in found.items() if low > truth[name])
            cells = [
                f"{name} {1 - (below[name] + above[name]) / runs:.1%} ({max(below[name], above[name]) / runs:.1%})"
                for name in found
            ]
            print(f"  {examples:>6,}: {'  '.join(cells)}")


class TaggingSuite:
    """A suite with 20 labels, the length buckets and three fields of metadata: about 100 tests for the search."""

    def __init__(self, random, examples):
        self.sizes = lengths(random, examples)
        rows = []
        for index, size in enumerate(self.sizes):
            meta = {name: str(random.integers(values)) for name, values in (("domain", 10), ("user", 25), ("year", 3))}
            tags = tuple(f"T{min(label, 20)}" for label in random.geometric(0.15, size))
            rows.append(Example(str(index), ("word",) * size, tags, meta))
        self.suite = TASKS["tagging"].suite(rows, Path())
        self.scorer = TASKS["tagging"].scorer(self.suite, ReadOptions())
        self.slicer = Slicer(self.suite, self.scorer)
        self.planted = np.array([row.meta["domain"] == "0" for row in rows])
        self.difficulty = np.repeat(random.normal(-3, 1, examples), self.sizes) + random.normal(0, 2, self.sizes.sum())

    def model(self, random, handicap=0.0):
        """One retrain. `handicap` is added to the log odds of an error, for all examples or for each."""
        luck = np.repeat(random.normal(0, 0.7, len(self.sizes)) + handicap, self.sizes)
        right = self.difficulty + luck + random.logistic(0, 0.4, len(luck)) < 0
        hits = self.scorer.units["token"].per_example(right)
        tally = Tally(hits, self.sizes, self.sizes)
        correct = {"token": right, "sentence": hits == self.sizes}
        return Judgement(correct, np.zeros(len(hits), np.bool_), {"f1": tally}, [()] * len(hits))

    def flips(self, old, new):
        return Flips(self.suite, self.scorer, Predictions([]), Predictions([]), (old, new))


def search(random, runs):
    print("Slice search: any alarm between equal models; finding one domain in ten whose errors double")
    for examples in SIZES:
        world, alarms, found = TaggingSuite(random, examples), [], []
        for _ in range(runs):
            old = world.model(random)
            slices = find_slices(world.flips(old, world.model(random)), world.slicer, RESAMPLER)
            alarms.append(any(one.regressed for one in slices))
        for _ in range(runs // 5):
            slices = find_slices(world.flips(old, world.model(random, world.planted)), world.slicer, RESAMPLER)
            found.append(any(one.regressed and (one.field, one.value) == ("domain", "0") for one in slices))
            old = world.model(random)
        print(f"  {examples:>6,}: false alarms {fmean(alarms):.1%}, found {fmean(found):.1%}")


def calibration(random, runs):
    print("Calibration for 5% false blocks on 2,000 examples: how often a further retrain is blocked")
    world = TaggingSuite(random, 2_000)
    for seed_luck in (0.0, 0.03):
        for count in (2, 3, 5):
            blocked = []
            for _ in range(runs):
                models = [world.model(random, random.normal(0, seed_luck)) for _ in range(count + 1)]
                pairs = [*permutations(range(count), 2), (0, count)]
                comparisons = {pair: world.flips(models[pair[0]], models[pair[1]]) for pair in pairs}
                figures = figures_of(world.scorer, comparisons, RESAMPLER)
                allowed = limits(figures, range(count), 0.05)
                blocked.append(any(figure.harm[0, count] > allowed[figure.name] for figure in figures))
            print(f"  {count} retrains, seeds differing by {seed_luck} in log odds: {fmean(blocked):.1%}")


@click.command(help=__doc__)
@click.option("--runs", default=2_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(runs, seed):
    random = np.random.default_rng(seed)
    coverage(random, runs)
    search(random, runs // 8)
    calibration(random, runs // 10)


if __name__ == "__main__":
    main()
