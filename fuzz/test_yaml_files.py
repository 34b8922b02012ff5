"""The files that people write by hand: rules, regress.yaml and waivers."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import strategies as st

from fuzz.harness import edited_data, edited_text, read_or_refused, target
from regress.comparison import judge_again
from regress.config import configured_out, load_config
from regress.gate.result import Waiver
from regress.gate.waivers import add_waivers, read_waivers
from regress.reports.saved import read_run
from regress.reports.terminal import terminal_summary
from tests.helpers import ROOT

YAML_WORDS = [
    *("&a", "*a", "<<:", "?", "- ", "---", "...", ">", "|-", "~", "%YAML 1.1", "&a [*a]", "1:30", "=", ".nan", ".inf"),
    *("!!int", "!!float", "!!str", "!!bool", "!!null", "!!binary", "!!timestamp", "!!set", "!!omap", "!x", "? [a]:"),
    *('"\\ud800"', '"\\0"', '"\\UFFFFFFFF"', "''", "2027-02-30", "2027-01-01 25:00:00"),
]
RULES = """\
rules:
  - metric: uas.nfr
    max: 2.5%
  - name: no real loss
    metric: las.delta
    min: -0.5%
    confidence: 95%
  - {metric: whole.nfr, each: length, min_examples: 2, max: 4%, tasks: [dependency]}
  - metric: las.negative_flips
    slice: {label: [nsubj, obj], length: 3+}
    max: 10
    severity: warn
  - {metric: cost.speedup, min: 1.5}
"""
LIMITS = ("min", "max", "confidence")
RULE_WORDS = ["max:", "min:", "each:", "slice:", "label", "length", "5-1", "1-9", "100%", "101%", "−1%", "1 %", "+.5%"]
RULE_WORDS += ["conll18_las.retention", "ucm.new", "cost.size_mb", "cost", "part.", "warn", "suite:", "sha256:"]
CONFIG = """\
suite: suite
out: reports
task: text
columns: {text: 1}
costs: true
cost_seconds: 2.5
patch: patched.pt
dev: dev.conllu
old:
  model: old.pt
  label_map: {a: b}
  generation: {num_beams: 2, stop: [a]}
new:
  - new.pt
  - {model: other.pt, batch_tokens: 100, keep_confidence: 0.5, cache: false}
"""
WAIVERS = [
    (ROOT / "fixtures/format-1/waivers.yaml").read_text(),
    "# Ask first.\nwaivers:\n  - example: a  # why\n    output: '1'\n    owner: b\n    expires: 2030-01-01\n"
    "    reason: |\n      one\n      - two\n",
    "waivers: []  # none yet\n",
]


def edits_of(samples, words=()):
    as_data = edited_data([yaml.load(text, yaml.BaseLoader) for text in samples], words)
    return edited_text(samples, [*YAML_WORDS, *words]) | as_data.map(lambda data: json.dumps(data).encode())


def saved(name, content):
    Path(name).write_bytes(content)
    return Path(name)


def as_typed(content):
    """A second reading, in which every value is text."""
    return yaml.load(content, yaml.BaseLoader)


@pytest.fixture(scope="module")
def saved_run():
    run = read_run(ROOT / "fixtures/format-1/report")
    run.result.cost.speedup = 2.0
    return run


@target(edits_of([RULES], RULE_WORDS))
def test_rules_mean_what_they_say(saved_run, content):
    with read_or_refused():
        result = judge_again(saved_run, str(saved("checks.yaml", content)), None).result
        terminal_summary(result)
        assert any(outcome.severity == "block" for outcome in result.rules)
        for number, rule in enumerate(as_typed(content)["rules"]):
            rule = {key: value for key, value in rule.items() if value not in ("null", "~")}
            outcomes = [outcome for outcome in result.rules if outcome.rule == number]
            assert bool(outcomes) == ("dependency" in rule.get("tasks", ["dependency"]))
            low, high, confidence = (number_in(rule[key]) if outcomes and key in rule else None for key in LIMITS)
            for outcome in outcomes:
                assert (outcome.min, outcome.max, outcome.confidence) == (low, high, confidence)
                assert len(outcome.slice) >= len(rule.get("slice", {}))
                if (low is not None and outcome.value < low) or (high is not None and outcome.value > high):
                    assert not result.passed or rule["severity"] == "warn"


def number_in(text):
    return float(Decimal(text.replace("−", "-").replace("%", "")) / (100 if "%" in text else 1))


@target(edits_of([CONFIG]))
def test_a_config_gives_options_that_can_be_stored_and_paths_that_can_be_tried(content):
    saved("regress.yaml", content)
    with read_or_refused():
        out = configured_out()
        config = load_config()
        assert out == config.out
        sides = [*config.models("old"), *config.models("new")]
        msgspec.json.encode([sides, config.read_options(), config.patch_settings()])
        assert "\0" not in "".join([out, config.suite or "", *(model for model, _ in sides)])


@target(edits_of(WAIVERS), st.text(min_size=1).filter(lambda text: text.strip() and "\0" not in text))
def test_a_waiver_is_added_and_the_others_stay(content, reason):
    path = saved("waivers.yaml", content)
    added = Waiver(example="010", output="1e3", reason=reason, owner="no", expires=date(2030, 1, 1))
    with read_or_refused():
        before = read_waivers(path)
        typed = (as_typed(content) or {}).get("waivers", [])
        assert [(one.example, str(one.expires)) for one in before] == [
            (one["example"], one["expires"]) for one in typed
        ]
        add_waivers(path, [added])
    if path.read_bytes() != content:
        assert list(map(terms, read_waivers(path))) == list(map(terms, [*before, added]))


def terms(waiver):
    return waiver.example, waiver.output, waiver.expires, waiver.owner.strip(), waiver.reason.strip()
