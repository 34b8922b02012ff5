"""Costs in the rules, the result and the reports."""

import json
from pathlib import Path

import pytest

import regress
from regress.reports.saved import read_result
from tests.clocked import FACTORY, Model, save
from tests.helpers import CASES, case_files, classification, write

COMPARE = ("compare", "old.model", "new.model", "--suite", "gold.jsonl", "--cost-seconds", "0.1", *FACTORY)
REPORT = Path("regress-report")


def checks(*rules):
    return "--checks", write("checks.yaml", f"rules: [{', '.join(f'{{metric: cost.{rule}}}' for rule in rules)}]")


@pytest.fixture(autouse=True)
def models(isolated, clock):
    classification(kept=100)
    save("old.model", size=1_000, seconds=0.004)
    save("new.model", size=600, seconds=0.002)


def test_nothing_is_measured_unless_it_is_asked_for(cli, clock):
    assert cli(*COMPARE)[0] == 0
    assert json.loads((REPORT / "result.json").read_text())["cost"] == {}
    assert cli(*COMPARE, *checks("size_ratio, max: 60%"))[0] == 0
    assert (len(clock.calls), read_result(REPORT).cost.speedup) == (2, None)


def test_the_flag_measures_everything_and_every_report_shows_it(cli):
    code, printed = cli(*COMPARE, "--costs")
    cost = json.loads((REPORT / "result.json").read_text())["cost"]
    assert (code, cost["old"]["size_mb"], cost["new"]["words_per_second"]) == (0, 0.001, pytest.approx(1_000))
    ratios = [cost[name] for name in ("speedup", "size_ratio", "latency_p50_ratio", "latency_p95_ratio")]
    assert (ratios, cost["memory_ratio"]) == (pytest.approx([2, 0.6, 0.5, 0.5]), pytest.approx(1, abs=0.1))
    for text in (printed, (REPORT / "summary.md").read_text(), (REPORT / "report.html").read_text()):
        assert all(words in text for words in ("words a second", "2.00×", "peak memory"))


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("speedup, min: 1.9, confidence: 99%", 0, "2.00× to 2.00×"),
        ("speedup, min: 2.001", 1, "cost.speedup is 2.000×, and must be at least 2.001."),
        ("latency_p95_ms, max: 1.5", 1, "cost.latency_p95_ms is 2.00, and must be at most 1.5."),
        ("size_mb, max: 0.0006", 0, "0.000600"),
        ("parameter_ratio, max: 1", 2, "was not measured"),
        ("gpu_memory_ratio, max: 1", 2, "was not measured"),
    ],
)
def test_a_rule_on_a_cost(cli, rule, code, words):
    found, printed = cli(*COMPARE, *checks(rule))
    assert (found, words in printed) == (code, True)


def test_a_noisy_timing_is_inconclusive_and_blocks(cli, clock):
    clock.slowness = lambda now: 1 + hash(now) % 7
    cli(*COMPARE, *checks("speedup, min: 0"))
    low, high = read_result(REPORT).cost.intervals["speedup"]
    code, printed = cli("report", *checks(f"speedup, min: {(low + high) / 2:.3f}, confidence: 95%"))
    assert (code, read_result(REPORT).verdict, "--cost-seconds, may settle it" in printed) == (1, "inconclusive", True)


def test_a_ranking_is_timed_briefly_unless_a_rule_rests_on_it(cli, clock):
    def seconds_for_each(*options):
        started = clock.now
        cli("compare", "old.model", "new.model", "other.model", "--suite", "gold.jsonl", *FACTORY, *options)
        return (clock.now - started) / 3

    for name in ("old", "new", "other"):
        save(f"{name}.model", seconds=0.0005, size=1_000 + len(name))
    assert seconds_for_each() < 3 < 7 < seconds_for_each(*checks("speedup, min: 0.5"))


def test_timings_never_come_from_the_cache(cli, clock):
    cli(*COMPARE, *checks("speedup, min: 1.5"))
    clock.slowness = lambda now: 10
    cli(*COMPARE, *checks("speedup, min: 1.5"))
    result = read_result(REPORT)
    assert (result.new.cached, result.cost.new.words_per_second) == (True, pytest.approx(100))


def test_saved_costs_are_judged_again_and_missing_ones_are_refused(cli, clock):
    cli(*COMPARE, *checks("speedup, min: 1.5"))
    saved, calls = read_result(REPORT).cost, len(clock.calls)
    assert cli("report", *checks("speedup, min: 3, confidence: 90%"))[0] == 1
    assert cli("report", *checks("size_ratio, max: 0.7", "latency_p50_ratio, max: 0.6"))[0] == 0
    code, printed = cli("report", *checks("memory_ratio, max: 2"))
    assert (code, "compare again" in printed, read_result(REPORT).cost, len(clock.calls)) == (2, True, saved, calls)


@pytest.mark.parametrize("sides", [("old.model", "new.txt"), ("old.txt", "new.model"), ("old.model", "gold.jsonl")])
def test_a_file_of_predictions_has_no_costs_and_is_refused_before_any_model_runs(cli, clock, sides):
    for asking in (checks("speedup, min: 1.5"), ["--costs"]):
        code, printed = cli("compare", *sides, *COMPARE[3:], *asking)
        assert (code, "is a file of predictions" in printed, clock.calls) == (2, True, [])


def test_costs_that_are_off_or_given_no_time_are_refused(cli, clock):
    assert "Costs are off" in cli(*COMPARE, "--no-costs", *checks("speedup, min: 1"))[1]
    assert [cli(*COMPARE, "--cost-seconds", seconds)[0] for seconds in ("0", "nan", "inf")] == [2, 2, 2]
    assert clock.calls == []


def test_objects_have_a_speed_but_no_size_or_memory(clock):
    def compare(rule):
        return regress.compare(
            Model("a", 0.003), Model("b"), suite="gold.jsonl", checks=checks(rule)[1], cost_seconds=1
        )

    for rule in ("size_ratio, max: 1", "memory_ratio, max: 1"):
        with pytest.raises(regress.RegressError, match="not loaded from a file"):
            compare(rule)
    assert clock.calls == []
    assert compare("speedup, min: 2").cost.speedup == pytest.approx(3)


def test_a_model_that_is_replaced_while_it_is_timed_is_refused(cli, clock):
    clock.slowness = lambda now: len(clock.calls) != 9 or bool(save("new.model", size=10))
    code, printed = cli(*COMPARE, *checks("speedup, min: 1"))
    assert (code, "was written to" in printed) == (2, True)


@pytest.mark.parametrize("case", [path.parent.name for path in sorted(CASES.glob("*/expect.json"))])
def test_the_compression_pack_fits_every_task(cli, case):
    gold, old, new = case_files(case)
    code, printed = cli("compare", old, new, "--suite", gold, "--checks", "compression")
    assert (code, "`cost.speedup` needs models" in printed) == (2, True)


def test_the_compression_pack_wants_speed_size_and_quality(cli):
    def blocking(**settings):
        save("new.model", **({"size": 500, "seconds": 0.002} | settings))
        cli(*COMPARE, "--checks", "compression")
        return [rule.name for rule in read_result(REPORT).rules if rule.blocks]

    assert (blocking(), blocking(size=900), blocking(seconds=0.0035)) == ([], ["cost.size_ratio"], ["cost.speedup"])
    assert blocking(wrong=3) == ["accuracy.retention"]
