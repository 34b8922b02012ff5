"""The worked cases in fixtures/cases, through the command line."""

import json
from pathlib import Path

import pytest

from tests.helpers import CASES, case_files


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_case(name, cli):
    expected = json.loads((CASES / name / "expect.json").read_text())
    gold, old, new = case_files(name)
    code, printed = cli("compare", old, new, "--suite", gold)
    if "refuse" in expected:
        assert code == 2
        assert all(text in printed for text in expected["refuse"])
        return
    result = json.loads(Path("regress-report/result.json").read_text())
    assert result["task"] == expected["task"]
    assert code == (result["verdict"] != "pass")
    assert code == 1 or not expected.get("blocked")
    for metric, fields in expected["metrics"].items():
        assert {field: result["metrics"][metric][field] for field in fields} == fields
