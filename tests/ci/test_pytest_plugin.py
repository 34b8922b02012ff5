import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from regress import comparison
from tests.helpers import ROOT, classification, write

RULES = """
rules:
  - {metric: accuracy.nfr, max: 50%}
  - {metric: accuracy.nfr, max: 0, each: label}
  - {name: only a warning, metric: accuracy.delta, min: 0, severity: warn}
"""


@pytest.fixture
def project(pytester):
    classification(kept=5, broken=1)
    write("checks.yaml", RULES)
    write("regress.yaml", "suite: gold.jsonl\nchecks: checks.yaml\nold: old.txt\nnew: new.txt\n")
    return pytester


def test_each_rule_is_a_test_and_the_models_run_once(project, monkeypatch):
    calls, predict_all = [], comparison.predict_all
    monkeypatch.setattr(comparison, "predict_all", lambda *arguments: calls.append(1) or predict_all(*arguments))
    write("test_own.py", "def test_own(regress_run):\n    assert regress_run.broken('accuracy') == ['e5']\n")
    outcome = project.runpytest("--regress")
    outcome.assert_outcomes(passed=4, failed=1, warnings=1)
    assert "accuracy.nfr [label=yes] is 33.33%, and must be at most 0%." in outcome.stdout.str()
    assert (calls, Path("regress-report/report.html").exists()) == ([1], True)
    project.runpytest("--regress", "-k", "warning").assert_outcomes(passed=1)


def test_the_example(project):
    shutil.copy(ROOT / "checks/test_example.py", ".")
    project.runpytest().assert_outcomes(passed=1, failed=1)
    project.runpytest("--regress", "--regress-new", "old.txt").assert_outcomes(passed=6)


def test_a_pass_shows_its_notices(project):
    lines = project.runpytest("--regress", "--regress-new", "old.txt").stdout
    lines.fnmatch_lines(["*= regress =*", "Old and new have identical bytes.*", "Report: regress-report/report.html"])
    project.runpytest().stdout.no_fnmatch_line("*= regress =*")


def test_what_cannot_be_judged_never_passes(project):
    project.runpytest("--regress", "--regress-new", "absent.txt").assert_outcomes(failed=4)
    write("checks.yaml", "rules: []")
    outcome = project.runpytest("--regress")
    assert outcome.ret == pytest.ExitCode.INTERRUPTED
    assert "no rule can block" in outcome.stdout.str()


def test_a_run_that_does_not_use_it_imports_nothing_more():
    write(
        "test_plain.py",
        "import sys\ndef test():\n    print('loaded', *(n for n in sys.modules if n.startswith('regress')))\n",
    )
    printed = subprocess.run([sys.executable, "-m", "pytest", "-qs"], capture_output=True, text=True, check=True).stdout
    assert set(printed.split("\n")[0].split()) == {"loaded", "regress", "regress.errors", "regress.pytest_plugin"}
