from pathlib import Path

import numpy as np
import pytest

from regress.errors import RegressError
from regress.gate.flips import Flips
from regress.gate.judge import Gate
from regress.gate.rules import read_checks
from regress.patching.dev_set import usable_dev
from regress.patching.goals import Goal, checks_on_dev, clears_margin
from regress.patching.request import PatchOptions
from regress.patching.settings import Risk
from regress.patching.trials import Trial
from regress.patching.tuning import choose
from regress.tasks import TASKS
from regress.tasks.data import Example, Predictions
from regress.tasks.options import ReadOptions
from tests.helpers import write


def suite(numbers, meta=lambda number: {}):
    examples = [Example(f"e{number}", f"text {number}", "yes", meta(number)) for number in numbers]
    return TASKS["classification"].suite(examples, Path("gold"))


DEV = suite(range(2000))


def flips(broken, fixed):
    """The old model is right on the first half."""
    new = ["no"] * broken + ["yes"] * (1000 - broken + fixed) + ["no"] * (1000 - fixed)
    scorer = TASKS[DEV.task].scorer(DEV, ReadOptions())
    return Flips(DEV, scorer, Predictions(["yes"] * 1000 + ["no"] * 1000), Predictions(new))


UNTREATED = flips(100, 300)
FRONTIER = [(80, 290), (70, 250), (40, 220), (20, 181), (10, 100), (0, 20)]
TRIALS = [Trial(Risk(0.5, number), flips(*counts)) for number, counts in enumerate(FRONTIER)]


def chosen_by(**limits):
    trial, _ = choose(TRIALS, Goal("accuracy", UNTREATED, **limits))
    return trial and FRONTIER[TRIALS.index(trial)]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"keep_gain": 0.8}, (40, 220)),  # (20, 181) keeps 80.5%, which is within the noise
        ({"keep_gain": 0.4}, (10, 100)),
        ({"keep_gain": 1.2}, None),
        ({"min_accuracy": 0.575}, (40, 220)),
        ({"max_nfr": 0.021}, (20, 181)),
        ({"max_nfr": 0.0}, (0, 20)),
        ({"max_nfr": 0.01, "keep_gain": 0.8}, None),
        ({}, (0, 20)),
    ],
)
def test_each_goal_chooses_with_a_margin(limits, expected):
    assert chosen_by(**limits) == expected


def test_the_frontier_leaves_out_what_another_setting_beats():
    _, tried = choose(TRIALS, Goal("accuracy", UNTREATED))
    assert [point.on_frontier for point in tried] == [True, False, True, True, True, True]
    assert (tried[2].accuracy, tried[2].nfr, tried[2].nfi) == (0.59, 0.02, 40 / 820)


def test_an_update_with_no_gain_has_none_to_keep():
    assert choose(TRIALS, Goal("accuracy", flips(50, 50), keep_gain=0.8))[0] is None


def test_a_setting_on_the_limit_seldom_clears_the_margin():
    draws = np.random.default_rng(0).choice([-1.0, 0.0, 1.0], (2000, 500), p=[0.05, 0.9, 0.05])
    assert np.mean(list(map(clears_margin, draws))) == pytest.approx(0.16, abs=0.03)


def test_rules_move_to_dev_and_counts_scale_with_its_size():
    rules = """rules:
      - {metric: accuracy.negative_flips, max: 12}
      - {metric: accuracy.delta, min: 0%}
      - {metric: accuracy.nfr, max: 0, severity: warn}
      - {name: only in the suite, metric: accuracy.nfr, max: 0, slice: {topic: law}}
      - {metric: cost.speedup, min: 1}
    """
    judged_on = suite(range(5000, 6000), lambda number: {"topic": "law"})
    gate = Gate(judged_on, ReadOptions(), read_checks(str(write("checks.yaml", rules))), None)
    checks, left_out = checks_on_dev(gate.checks, 1000, UNTREATED)
    assert left_out == ["only in the suite", "cost.speedup"]
    assert chosen_by(checks=checks) == (20, 181)
    assert Goal("accuracy", UNTREATED, checks=checks).out_of_reach(TRIALS[:3]) == ["accuracy.negative_flips"]


def test_a_rule_that_allows_no_flips_can_be_met():
    rules = write("checks.yaml", "rules:\n  - {metric: accuracy.nfr, max: 0%}\n")
    checks, _ = checks_on_dev(Gate(DEV, ReadOptions(), read_checks(str(rules)), None).checks, 2000, UNTREATED)
    assert chosen_by(checks=checks) == (0, 20)


def test_dev_must_not_be_the_suite():
    kept, overlap, [notice] = usable_dev(DEV, suite(range(1990, 3000)))
    assert (kept.examples, overlap) == (DEV.examples[:1990], 10)
    assert "10 of the dev examples" in notice
    with pytest.raises(RegressError, match="2,000 of its 2,000 examples are in the suite"):
        usable_dev(DEV, suite(reversed(range(2000))))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"keep_gain": "0.8"}, "could mean 0.8% or 80%"),
        ({"max_nfr": "-1%"}, "not a rate"),
        ({"min_accuracy": "101%"}, "not a rate"),
        ({"method": "risk", "count": 3}, "is for BCR"),
        ({"method": "best"}, "no method"),
        ({"p": 1.5}, "cannot be 1.5"),
        ({"candidates": "beam", "k": 3}, "has no `k`"),
        ({"rerankers": ["old.pt=0"]}, "not positive"),
    ],
)
def test_wrong_options_are_refused(flags, message):
    with pytest.raises(RegressError, match=message):
        PatchOptions.parse(flags)


def test_a_reranker_may_have_a_weight():
    parsed = PatchOptions.parse({"rerankers": ["v1.pt=0.5", "lr=0.1.pt", "v3"]})
    assert parsed.rerankers == (("v1.pt", 0.5), ("lr=0.1.pt", 1.0), ("v3", 1.0))
