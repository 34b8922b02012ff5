import pytest

import regress
from regress.errors import RegressError
from regress.gate.wording import percent
from tests.helpers import case_files, classification, json_lines, judged, write


def rule(**keys):
    return "rules:\n  - " + "\n    ".join(f"{key}: {value}" for key, value in keys.items()) + "\n"


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"metric": "accuracy.nfr", "max": "7%"}, "pass"),
        ({"metric": "accuracy.nfr", "max": "6.9999%"}, "fail"),
        ({"metric": "accuracy.nfr", "max": "7 %"}, "pass"),
        ({"metric": "accuracy.nfr", "max": 0}, "fail"),
        ({"metric": "accuracy.delta", "min": "-3%"}, "pass"),
        ({"metric": "accuracy.delta", "min": "-2.99%"}, "fail"),
        ({"metric": "accuracy.new", "min": "80%", "max": "84%"}, "pass"),
        ({"metric": "accuracy.negative_flips", "max": 6}, "fail"),
        ({"metric": "accuracy.new_wrong", "max": 16}, "pass"),
        ({"metric": "part.nfi", "max": "43%"}, "fail"),
        ({"metric": "macro_f1.delta", "min": 0}, "fail"),
        ({"metric": "accuracy.nfr", "max": "20%", "confidence": "95%"}, "pass"),
        ({"metric": "accuracy.nfr", "max": "9%", "confidence": "95%"}, "inconclusive"),
        ({"metric": "accuracy.nfr", "max": "5%", "confidence": "95%"}, "inconclusive"),
        ({"metric": "accuracy.nfr", "max": "2%", "confidence": "95%"}, "fail"),
        ({"metric": "accuracy.nfr", "max": "12%", "confidence": "80%"}, "pass"),
        ({"metric": "accuracy.nfr", "max": "15%", "confidence": "99.9%"}, "inconclusive"),
    ],
)
def test_limits(keys, verdict):
    classification(kept=80, broken=7, fixed=4, wrong=9)
    assert judged(rule(**keys)).verdict == verdict


def test_a_warning_does_not_block():
    classification(kept=9, broken=1)
    result = judged(rule(metric="accuracy.nfr", max=0, severity="warn") + "  - {metric: accuracy.nfr, max: 50%}\n")
    assert (result.verdict, [one.status for one in result.rules]) == ("pass", ["fail", "pass"])
    assert [one.name for one in result.rules] == ["accuracy.nfr", "accuracy.nfr (2)"]


def test_a_model_with_no_errors_passes_a_rule_on_nfi():
    classification(kept=5, fixed=1)
    result = judged(rule(metric="accuracy.nfi", max="10%"))
    assert (result.verdict, result.metrics["accuracy"].nfi) == ("pass", None)


@pytest.mark.parametrize("broken", [0, 4])
def test_the_examples_asked_for_settle_an_inconclusive_rule(broken):
    rules = rule(metric="accuracy.nfr", max="4%" if broken else "0.5%", confidence="95%")
    classification(kept=200 - broken, broken=broken)
    [outcome] = judged(rules).rules
    assert outcome.status == "inconclusive"
    times = (200 + outcome.more_examples) / 200
    assert 1.2 < times < 4
    times = int(times) + 1
    classification(kept=(200 - broken) * times, broken=broken * times)
    assert judged(rules).verdict == "pass"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (rule(metric="accuracy.nfr", max=0.5), "line 3: `0.5` could mean 0.5% or 50%"),
        (rule(metric="accuracy.nfr", max="1,5%"), "line 3: `1,5%` is not a number"),
        (rule(metric="accuracy.nfr", max=".nan"), "line 3: `.nan` is not a number"),
        (rule(metric="accuracy.nfr", max=""), "line 3: `max` has no value"),
        (rule(metric="accuracy.nfr", mxa="1%"), "line 3: unknown key `mxa`.\nDid you mean `max`"),
        (rule(metric="acuracy.nfr", max="1%"), "line 2: unknown metric .*\nDid you mean `accuracy.nfr`"),
        (rule(metric="accuracy.NFR", max="1%"), "Did you mean `accuracy.nfr`"),
        (rule(metric="accuracy", max="1%"), "Did you mean `accuracy.nfr`"),
        (rule(metric="accuracy.spurious", max=0), "unknown metric"),
        (rule(metric="accuracy.nfr", max="1%") + "    max: 9%\n", "line 4: `max` is repeated"),
        (rule(metric="accuracy.nfr", max="1%", severity="warning"), "line 4: .*\nDid you mean `warn`"),
        (rule(metric="accuracy.nfr", max="1%", severity="warn"), "no rule can block"),
        (rule(metric="accuracy.nfr"), "line 2: this rule has no limit"),
        (rule(max="1%"), "line 2: this entry needs `metric`"),
        (rule(metric="accuracy.nfr", min="2%", max="1%"), "`min` is above `max`"),
        (rule(metric="accuracy.new", min="-1%"), "never negative"),
        (rule(metric="accuracy.new_wrong", max="1%"), "is a count"),
        (rule(metric="accuracy.new_wrong", max=1, confidence="95%"), "has no interval"),
        (rule(metric="accuracy.nfr", max="1%", confidence=0.95), "could mean"),
        (rule(metric="accuracy.nfr", max="1%", confidence="5%"), "out of range"),
        (rule(metric="cost.speed_up", min=1.5), "Did you mean `cost.speedup`"),
        (rule(metric="cost.speedup", min="50%"), "could mean 0.5 or 1.5 times as fast"),
        (rule(metric="cost.speedup", min=1.5, each="domain"), "on the whole suite"),
        (rule(metric="cost.size_ratio", max=1, confidence="95%"), "has no interval"),
        (rule(metric="accuracy.retention", min=0.98), "could mean"),
        (rule(metric="accuracy.nfr", max="1%", tasks="[gec]"), "no rule can block"),
        (rule(metric="accuracy.nfr", max="1%", tasks="[clasification]"), "Did you mean `classification`"),
        (rule(metric="accuracy.nfr", max="1%", slice="{domian: a}"), "line 4: .*\nDid you mean `domain`"),
        (rule(metric="accuracy.nfr", max="1%", slice="{domain: [a, c]}"), 'no example has the domain "c"'),
        (rule(metric="accuracy.nfr", max="1%", slice="{length: 90+}"), "has no data"),
        (rule(metric="accuracy.nfr", max="1%", each="domain", min_examples=99), "has no data"),
        ("suite: sha256:00000000\n" + rule(metric="accuracy.nfr", max="1%"), "line 1: these rules hold for the suite"),
        ("suite: sha256:f05a\n" + rule(metric="accuracy.nfr", max="1%"), "too short"),
        (rule(metric="accuracy.nfr", max="1%", slice="{domain: b, Domain: a}"), "line 4: a field is named twice"),
        (rule(metric="accuracy.nfr", max="1%", tasks="[]"), "line 4: the list of tasks is empty"),
        ("rules: []\n", "no rule can block"),
        ("", "needs `rules`"),
        ("rules:\n\t- metric: a\n", "line 2: this is not valid YAML"),
        ("```yaml\nrules: []\n```\n", "Remove the ``` lines"),
        ("rules:\n  - metric:\xa0accuracy.nfr\n    max: 1%\n", "no-break spaces"),
        (rule(metric="accuracy.nfr", max="1%", each="domain", min_examples='"99"'), "has no data"),
        ("rules: &again [*again]\n", "nested too deeply"),
        ("rules: !!python/name:os.system x\n", "has no meaning here"),
    ],
)
def test_bad_rules_are_refused_before_any_model_is_opened(rules, message):
    classification(kept=4, meta=lambda index: {"domain": "a"})
    with pytest.raises(RegressError, match=f"(?s)^checks.yaml.*{message}"):
        regress.compare("absent.pt", "absent.pt", suite="gold.jsonl", checks=write("checks.yaml", rules))


def test_rules_may_be_bound_to_a_suite():
    classification(kept=4)
    assert judged(f"suite: {judged().suite.hash[:15]}\n" + rule(metric="accuracy.nfr", max=0)).passed


def test_slice_values_stay_as_typed():
    classification(kept=4, broken=2, meta=lambda index: {"code": "010" if index == 5 else "8"})
    assert judged(rule(metric="accuracy.nfr", max=0, slice="{label: no}")).rules[0].value == 1 / 3
    assert judged(rule(metric="accuracy.nfr", max=0, slice="{Code: 010}")).rules[0].value == 1


def test_one_rule_over_every_value():
    classification(kept=9, broken=1, meta=lambda index: {"domain": "abc"[index // 4]})
    result = judged(rule(metric="accuracy.nfr", max="20%", each="domain"))
    assert [(one.slice["domain"], one.value) for one in result.rules] == [(["a"], 0), (["b"], 0), (["c"], 0.5)]
    assert result.verdict == "fail"
    assert judged(rule(metric="accuracy.nfr", max="20%", each="domain", min_examples=3)).passed


def test_a_label_slice_counts_parts_at_part_level_and_their_sentences_at_whole_level():
    gold, old, new = case_files("dep_gold_punct_and_subtypes")

    def value(metric, conditions):
        checks = write("checks.yaml", rule(metric=metric, max=0, slice=conditions))
        return regress.compare(old, new, suite=gold, checks=checks).rules[0].value

    assert [value(f"las.{field}", "{label: obl}") for field in ("total", "negative_flips", "positive_flips")] == [
        2,
        1,
        1,
    ]
    assert value("las.total", "{label: [nsubj, obl], length: 1-4}") == 4
    assert value("lcm.total", "{label: nsubj}") == 4


@pytest.mark.parametrize(
    "meta", [{"tag": "must-pass"}, {"Tags": ["x", "Must Pass"]}, {"must_pass": True}, {"must-pass": "x"}]
)
def test_a_must_pass_example_blocks_even_if_the_old_model_failed_it(meta):
    classification(kept=5, wrong=1, meta=lambda index: meta if index == 5 else {"must_pass": False})
    result = judged()
    assert (result.verdict, result.rules[-1].name, result.rules[-1].value) == ("fail", "must-pass examples", 1)
    classification(kept=5, wrong=1, meta=lambda index: meta if index == 0 else {})
    assert judged().passed


def test_an_old_model_that_is_right_on_nothing_is_no_evidence():
    classification(fixed=3, wrong=2)
    with pytest.raises(RegressError, match="old.txt is right on nothing"):
        judged()


def test_a_renamed_label_is_no_evidence_until_it_is_mapped():
    gold = write("gold.conll", "Ada B-PER\nin O\nRome B-LOC\n\n" * 4)
    old, new = (
        write(name, gold.read_text().replace("B-PER", tag)) for name, tag in (("old.txt", "B-PERSON"), ("new.txt", "O"))
    )
    with pytest.raises(RegressError, match="--label-map 'PERSON=PER'"):
        regress.compare(old, new, suite=gold)
    assert regress.compare(old, new, suite=gold, label_map={"PERSON": "PER"}).metrics["span"].negative_flips == 4
    assert regress.compare(old, new, suite=gold, label_map={"PERSON": "PERSON"}).metrics["span"].negative_flips == 0
    renamed_in_new = regress.compare(gold, old, suite=gold)
    assert (renamed_in_new.verdict, "PERSON" in renamed_in_new.notices[0]) == ("fail", True)


def test_a_label_in_another_case_is_renamed_even_on_one_example():
    gold = write("gold.jsonl", json_lines({"text": text, "label": text} for text in "ab"))
    with pytest.raises(RegressError, match="--label-map 'A=a'"):
        regress.compare(write("old.txt", "A\nb\n"), gold, suite=gold)


def test_a_label_that_the_old_model_did_not_know_is_not_a_renaming():
    gold = write("gold.jsonl", json_lines({"text": str(n), "label": "ab"[n < 5]} for n in range(10)))
    assert regress.compare(write("old.txt", "a\n" * 10), gold, suite=gold).passed


def test_a_figure_never_looks_like_a_value_it_is_not():
    assert [percent(value) for value in (0, 0.00001, 0.999999, None)] == ["0.00%", "0.001%", "99.9999%", "n/a"]
    assert percent(0.020004, apart_from=[0.02]) == "2.0004%"
