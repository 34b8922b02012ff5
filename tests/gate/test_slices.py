from collections import Counter
from pathlib import Path
from random import Random

import pytest

import regress
from regress.errors import RegressError
from regress.tasks.arcs import relation
from regress.tasks.data import Predictions
from regress.tasks.predictions import write_predictions
from regress.tasks.suite import load_suite
from tests.generated import gold_file, outputs
from tests.helpers import classification, counts, judged, write


def test_label_slices_and_patterns_equal_a_plain_count():
    random = Random(0)
    suite = load_suite(write(*gold_file("dependency", random, 200)))
    old, new = outputs(suite, random), outputs(suite, random)
    for name, values in (("old.conllu", old), ("new.conllu", new)):
        write_predictions(Path(name), suite, Predictions(values))
    result = regress.compare("old.conllu", "new.conllu", suite=suite.path)

    totals, flips, patterns = Counter(), Counter(), Counter()
    for example, *trees in zip(suite.examples, old, new, strict=True):
        for gold, before, after in zip(
            *(zip(one.heads, map(relation, one.labels), strict=True) for one in (example.gold, *trees)), strict=True
        ):
            if gold[1] != "punct":
                totals[gold[1]] += 1
                if before == gold != after:
                    flips[gold[1]] += 1
                    patterns[gold[1], "(another head)" if after[1] == gold[1] else after[1]] += 1
    by_label = {one.value: one.metrics["las"] for one in result.slices if one.field == "label"}
    assert {label: (one.total, one.negative_flips) for label, one in by_label.items()} == {
        label: (totals[label], flips[label]) for label in totals
    }
    assert {(one.gold, one.new): one.flips for one in result.patterns} == patterns
    by_length = [counts(one.metrics["uas"]) for one in result.slices if one.field == "length"]
    assert tuple(map(sum, zip(*by_length, strict=True))) == counts(result.metrics["uas"])


def test_a_regression_hidden_by_the_average_is_found():
    def meta(index):
        return {"user": "planted" if 3_000 <= index < 3_020 else f"u{index % 150}"}

    classification(kept=3_000, broken=120, fixed=200, meta=meta)
    result = judged()
    assert result.metrics["accuracy"].delta > 0
    assert [(one.field, one.value) for one in result.slices if one.regressed or one.field == "user"] == [
        ("user", "planted")
    ]


def test_trying_many_slices_raises_few_false_alarms():
    random, alarms = Random(0), 0
    for _ in range(20):
        classification(broken=150, fixed=150, meta=lambda index: {f"field{n}": random.randrange(4) for n in range(10)})
        alarms += any(one.regressed for one in judged().slices)
    assert alarms <= 2


def test_a_range_of_lengths_that_runs_backwards_is_refused():
    classification(kept=4)
    with pytest.raises(RegressError, match='"20-10" is not a length'):
        judged("rules:\n  - {metric: accuracy.nfr, max: 0, slice: {length: [1-5, 20-10]}}\n")
