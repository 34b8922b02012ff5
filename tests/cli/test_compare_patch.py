"""`regress compare --patch`."""

import json
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest

import regress
from regress.reports.saved import read_result, read_run
from tests.helpers import LENIENT, ROOT, classification, write
from tests.patchable import MODELS, PATCH, write_update

REPORT = Path("regress-report")
RISK = (*MODELS, *PATCH, "--method", "risk")


def verified(cli):
    return [name for name in ("old.pt", "new.pt", "patched.pt") if cli("verify", REPORT, name)[0] == 0]


def test_the_patch_is_judged_beside_new_whose_exit_code_stays(cli, monkeypatch):
    write_update(monkeypatch)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    code, printed = cli(*RISK)
    result = read_result(REPORT)
    assert (code, result.verdict, result.patch.result.verdict, verified(cli)) == (1, "fail", "pass", ["patched.pt"])
    assert {"verdict=fail", "patch-verdict=pass"} <= set(Path("outputs").read_text().splitlines())
    assert (printed.index("PATCH  patched.pt passes") < printed.index("BLOCKED"), "patched NFR" in printed) == (
        True,
        True,
    )
    assert "patched NFR" in (REPORT / "summary.md").read_text()
    assert "<failure" in (REPORT / "junit.xml").read_text()
    schema = json.loads((ROOT / "schemas/result.schema.json").read_text())
    jsonschema.validate(json.loads((REPORT / "result.json").read_text()), schema)
    assert cli("verify", REPORT, "patched.pt", "--base", "no/such/folder")[0] == 0  # as if new needed one

    run = read_run(REPORT)
    outputs = [flips.new_predictions.outputs for flips in (run.flips, run.patched.flips)]
    trees = zip(run.flips.suite.examples, run.flips.old_predictions.outputs, *outputs, strict=True)
    heads = [each for example, *own in trees for each in zip(*(t.heads for t in (example.gold, *own)), strict=True)]
    assert result.patch.repaired["uas"] == sum(gold == old == patched != new for gold, old, new, patched in heads) > 0

    # Each model has the figures that it has alone, and nothing of the patch is left by a run without one.
    for arguments, own in ((shlex.split(result.patch.result.command)[1:], result.patch.result), (MODELS, result)):
        cli(*arguments)
        alone = read_result(REPORT)
        assert (alone.metrics, alone.patch, (REPORT / "patched").exists()) == (own.metrics, None, False)
    assert verified(cli) == []


def test_the_patch_is_judged_again_and_verifies_only_while_it_passes(cli, monkeypatch):
    write_update(monkeypatch)
    cli(*RISK)
    assert cli("report", "--checks", write("lenient.yaml", LENIENT))[0] == 0
    assert verified(cli) == ["new.pt", "patched.pt"]
    only_new = write("new.yaml", "rules: [{metric: ucm.positive_flips, min: 15}]")
    code, printed = cli("report", "--checks", only_new)
    assert (code, "patched.pt is blocked" in printed, verified(cli)) == (0, True, ["new.pt"])
    assert cli("verify", REPORT / "patched", "patched.pt")[0] == 1


def test_with_no_setting_that_passes_an_earlier_patch_is_not_vouched_for(cli, monkeypatch):
    write_update(monkeypatch, "rules: [{metric: uas.nfr, max: 1%}, {metric: uas.new, min: 99%}]")
    shutil.copy(ROOT / "fixtures" / "format-1" / "patched.pt", "patched.pt")
    code, printed = cli(*RISK)
    assert (code, read_result(REPORT).patch.result, verified(cli)) == (1, None, [])
    for text in (printed, (REPORT / "summary.md").read_text(), (REPORT / "report.html").read_text()):
        assert all(words in text for words in ("was not written", "from an earlier run", "risk decoding"))


def test_a_cost_rule_measures_the_patch_too(monkeypatch):
    write_update(monkeypatch, "rules: [{metric: uas.nfr, max: 12%}, {metric: cost.parameter_ratio, max: 1.5}]")
    options = {"patch": Path("patched.pt"), "dev": "dev.conllu", "method": "risk"}
    result = regress.compare("old.pt", "new.pt", suite="gold.conllu", checks="checks.yaml", **options)
    assert [(one.rules[1].value, one.rules[1].status) for one in result.with_patched] == [(1, "pass"), (2, "fail")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--patch", "p.pt"), "Pass `--dev PATH`"),
        (("--dev", "dev.jsonl"), "Add `--patch FILE`"),
        (("--patch", "", "--dev", "dev.jsonl"), "is empty"),
        (("--patch", "p.pt", "--dev", "gold.jsonl"), "are in the suite"),
        (("--patch", "p.pt", "--dev", "dev.jsonl"), "file of predictions"),
        (("--patch", "p.pt", "--dev", "dev.jsonl", "--max-nfr", "0.5"), "could mean"),
        (("old.txt", "--patch", "p.pt", "--dev", "dev.jsonl"), "one new model"),
        (("--patch", "regress-report/result.json", "--dev", "dev.jsonl"), "would overwrite"),
    ],
)
def test_what_cannot_be_patched_is_told_why(cli, arguments, message):
    classification(kept=9, broken=1)
    write("dev.jsonl", Path("gold.jsonl").read_text().replace('"text ', '"other '))
    code, printed = cli("compare", "old.txt", "new.txt", *arguments, "--suite", "gold.jsonl")
    assert (code, message in printed, Path("p.pt").exists()) == (2, True, False)
