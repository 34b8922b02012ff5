"""What an earlier version wrote still opens, and means the same."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import regress
from tests.helpers import ROOT

STORED = ROOT / "fixtures" / "format-1"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    return json.loads(Path("report/result.json").read_text())


def figures(result):
    return {name: [metric["total"], metric["old"], metric["new"], metric["nfr"]] for name, metric in result.items()}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_model_predicts_as_it_did(name):
    inputs, outputs = zip(*PREDICTIONS[name], strict=True)
    inputs = msgspec.convert(inputs, list[str | regress.Sentence])
    assert json.loads(msgspec.json.encode(regress.load(STORED / name).predict(inputs))) == list(outputs)


def test_a_suite_and_its_waiver_give_the_same_verdict(stored):
    result = regress.compare("biaffine.pt", "stackptr.pt", suite="suite", checks="checks.yaml")
    assert (result.verdict, result.suite.hash) == ("pass", stored["suite"]["hash"])
    assert [outcome.status for outcome in result.waived.waivers] == ["active"]
    assert figures(msgspec.to_builtins(result.metrics)) == figures(stored["metrics"])


def test_a_result_is_verified_and_drawn_again(stored, cli):
    assert cli("verify", "report/result.json", "stackptr.pt", "--suite", "suite", "--checks", "checks.yaml")[0] == 0
    assert cli("verify", "report/result.json", "patched.pt")[0] == 1
    assert cli("report", "report")[0] == 0
    assert figures(json.loads(Path("report/result.json").read_text())["metrics"]) == figures(stored["metrics"])
    assert Path("report/report.html").exists()
