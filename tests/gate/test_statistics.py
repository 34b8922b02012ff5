from math import comb

import numpy as np
import pytest
from scipy import optimize, stats

from regress import RegressError
from regress.gate.flips import Counts
from regress.gate.measures import measure_metric
from regress.gate.statistics import Resampler, exact_paired_test
from regress.tasks.scoring import Units
from tests.helpers import classification, judged

RESAMPLER = Resampler()


def measured(total, negative, positive=None):
    positive = np.zeros_like(total) if positive is None else positive
    return measure_metric(Units("part", "", total), Counts(total, total - positive, negative, positive), RESAMPLER)


@pytest.mark.parametrize(("negative", "positive"), [(0, 0), (1, 0), (3, 9), (20, 20), (40, 71), (5_000, 5_300)])
def test_the_exact_test_is_the_binomial_one(negative, positive):
    flips = negative + positive
    expected = stats.binomtest(negative, flips).pvalue if flips else 1
    assert exact_paired_test(negative, positive) == pytest.approx(expected)
    assert exact_paired_test(0, 5) == pytest.approx(2 * comb(5, 0) / 2**5)


@pytest.mark.parametrize(("flips", "examples"), [(0, 100), (1, 100), (5, 200), (60, 900), (0, 20_000), (400, 20_000)])
def test_with_one_unit_an_example_the_upper_end_is_the_mid_p_one(flips, examples):
    def mid_p(rate):
        return stats.binom.cdf(flips, examples, rate) - stats.binom.pmf(flips, examples, rate) / 2 - 0.025

    metric = measured(np.ones(examples, np.int64), (np.arange(examples) < flips) * 1)
    assert metric.intervals["nfr"][1] == pytest.approx(optimize.brentq(mid_p, 0, 1), rel=0.1)


def test_no_flips_do_not_prove_that_there_are_none():
    metric = measured(np.full(100, 20), np.zeros(100, np.int64))
    assert metric.intervals["nfr"] == (0, pytest.approx(0.03, rel=0.1))
    assert metric.intervals["delta"] == (pytest.approx(-0.03, rel=0.1), pytest.approx(0.03, rel=0.1))


def test_flips_that_share_sentences_give_a_wider_interval():
    total, places = np.full(1_000, 20), np.arange(1_000)
    spread, clustered = (measured(total, flips).intervals["nfr"] for flips in ((places < 400) * 1, (places < 20) * 20))
    assert clustered[1] - clustered[0] > 4 * (spread[1] - spread[0])


def test_intervals_cover_the_truth_with_clustered_flips():
    random, total, covered = np.random.default_rng(0), np.full(300, 12), []
    for _ in range(400):
        negative = random.binomial(total, random.beta(0.2, 9.8, len(total)))
        positive = random.binomial(total - negative, random.beta(0.3, 9.7, len(total)))
        intervals = measured(total, negative, positive).intervals
        covered.append(
            [low <= truth <= high for (low, high), truth in ((intervals["nfr"], 0.02), (intervals["delta"], 0.0094))]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.03)


def test_every_figure_has_a_seeded_interval_around_it():
    classification(kept=1_500, broken=40, fixed=60, wrong=100)
    result = judged()
    assert result.metrics == judged().metrics
    for figures in (result.metrics["accuracy"], result.scores["macro_f1"]):
        assert {"old", "new", "delta", "retention"} <= figures.intervals.keys()
        assert all(
            low <= getattr(figures, name) <= high and low < high for name, (low, high) in figures.intervals.items()
        )
    assert result.scores["macro_f1"].intervals["delta"] == pytest.approx(
        result.metrics["accuracy"].intervals["delta"], abs=0.002
    )


def test_the_interval_of_retention_covers_the_truth():
    random, total, covered = np.random.default_rng(0), np.full(300, 4), []
    for _ in range(400):
        old = random.binomial(total, 0.4)
        counts = Counts(total, old, random.binomial(old, 0.2), random.binomial(total - old, 0.05))
        low, high = measure_metric(Units("part", "", total), counts, RESAMPLER).intervals["retention"]
        covered.append(low <= (0.4 * 0.8 + 0.6 * 0.05) / 0.4 <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_retention_is_new_over_old_and_can_block():
    classification(kept=70, broken=10, fixed=2, wrong=18, meta=lambda index: {"domain": "hard" if index > 79 else "x"})
    result = judged("rules: [{metric: accuracy.retention, min: 90%}, {metric: macro_f1.retention, min: 91%}]")
    assert [(rule.status, rule.value) for rule in result.rules] == [("pass", 0.9), ("fail", pytest.approx(0.9))]
    with pytest.raises(RegressError, match="scores nothing there"):
        judged("rules: [{metric: accuracy.retention, min: 90%, slice: {domain: hard}}]")
