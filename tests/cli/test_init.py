import json
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
import yaml

from regress import starter
from regress.schemas import KINDS, schema_text
from tests.helpers import ROOT, case_files, classification, write


def test_from_a_gold_file_to_a_blocking_comparison(cli):
    gold, old, new = case_files("tag_chunk_boundaries")
    assert cli("init", gold, "--old", old, "--new", new)[0] == 0
    assert cli("compare")[0] == 1
    assert cli("compare", old, old)[0] == 0


def test_nothing_is_overwritten(cli):
    classification(kept=5)
    write("checks.yaml", "mine")
    assert "checks.yaml: kept as it was" in cli("init")[1]
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert before[Path("checks.yaml")] == b"mine"
    assert cli("init", "gold.jsonl", "--old", "other.pt")[0] == 0
    assert cli("init", case_files("cls_stray_quote")[0])[0] == 2
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://user:secret@example.com/team/regress", "git+https://example.com/team/regress@abc"),
        ("ssh://git@example.com/team/regress", "git+ssh://git@example.com/team/regress@abc"),
        ("file:///checkout/regress", None),
    ],
)
def test_the_workflow_installs_this_copy_without_credentials(monkeypatch, url, expected):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr(starter, "distribution", lambda _: SimpleNamespace(read_text=lambda _: origin))
    assert starter.installed_from() == expected


@pytest.mark.parametrize("kind", KINDS)
def test_the_published_schemas_are_current(kind):
    assert (ROOT / "schemas" / f"{kind}.schema.json").read_text() == schema_text(kind), "run `make schemas`"


def test_real_files_fit_their_schemas_and_a_typo_does_not(cli):
    classification(kept=5, broken=1)
    cli("init", "--old", "old.txt", "--new", "new.txt")
    cli("compare")
    cli("waive", "e5", "--reason", "why", "--owner", "who", "--expires", "1d")
    cli("compare")
    files = [
        ("config", "regress.yaml"),
        ("waivers", "waivers.yaml"),
        *(("rules", pack) for pack in ROOT.glob("checks/*.yaml")),
    ]
    for kind, path in files:
        jsonschema.validate(yaml.safe_load(Path(path).read_text()), json.loads(schema_text(kind)))
    jsonschema.validate(json.loads(Path("regress-report/result.json").read_text()), json.loads(schema_text("result")))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"rules": [{"metric": "uas.nfr", "mxa": "1%"}]}, json.loads(schema_text("rules")))
