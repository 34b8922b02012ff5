"""What an earlier version wrote still opens, and means the same. What a later one wrote, or half of it, is refused."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
import torch

import regress
from regress.errors import RegressError
from regress.gate.waivers import read_waivers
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


COMPARE = ("compare", "biaffine.pt", "stackptr.pt", "--suite", "suite", "--checks", "checks.yaml")
WAIVE = ("waive", "t-travel-0002", "--run", "report", "--reason", "a", "--owner", "b", "--expires", "1d")
READERS = [
    ("stackptr.pt", COMPARE),
    ("stackptr.pt", ("ensemble", "stackptr.pt", "stackptr.pt", "-o", "out.pt")),
    ("stackptr.pt", ("compress", "stackptr.pt", "--int8", "-o", "out.pt")),
    ("patched.pt", ("predict", "patched.pt", "--suite", "suite", "-o", "out.conllu")),
    ("suite/suite.json", COMPARE),
    ("suite/suite.json", ("init", "suite")),
    ("report/result.json", ("verify", "report", "stackptr.pt")),
    ("report/result.json", ("report", "report")),
    ("report/result.json", WAIVE),
    ("waivers.yaml", COMPARE),
    ("waivers.yaml", WAIVE),
]


def readers(cases):
    return pytest.mark.parametrize(("name", "command"), cases, ids=[f"{name}-{command[0]}" for name, command in cases])


@pytest.mark.parametrize("fields", [{"arch": "patched", "candidates": [1], "config": 1, "waivers": 1}, {"new": [{}]}])
@readers(READERS)
def test_a_later_format_is_refused_whatever_its_other_fields(stored, cli, name, command, fields):
    """With `arch` the file starts as a patch does, and with `candidates` as a ranking does."""
    if name.endswith(".pt"):
        torch.save({"regress_format": 2, **fields}, name)
    else:
        Path(name).write_text(json.dumps({**fields, "format": 2}))
    before = Path(name).read_bytes()
    code, printed = cli(*command)
    assert (code, Path(name).read_bytes()) == (2, before)
    assert f"{name}: this file has format 2, and this version of regress reads up to format 1.\nUpgrade" in printed


@readers([*READERS, ("suite/examples.jsonl", COMPARE), ("report/run.jsonl", ("report", "report"))])
def test_half_a_file_is_refused(stored, cli, name, command):
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) // 2])
    code, printed = cli(*command)
    assert (code, f"Error: {name}" in printed) == (2, True)


@pytest.mark.parametrize("spelling", ["+2", "2.0", "10000000000", "-1"])
def test_a_waiver_file_of_another_format_is_refused_in_any_spelling(spelling):
    Path("other.yaml").write_text(f"format: {spelling}\nwaivers: []\n")

    with pytest.raises(RegressError, match="format"):
        read_waivers(Path("other.yaml"))
