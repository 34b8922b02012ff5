import json
from collections import Counter
from pathlib import Path

import pytest

import regress
from regress.cli import run
from regress.demo.parsers import SUITE_TOPICS, train_side
from regress.demo.treebank import treebank
from regress.tasks.suite import load_suite
from tests.decoding.test_mst import is_single_root_tree
from tests.helpers import write


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "test.conllu").write_text(treebank("test", SUITE_TOPICS))
    return load_suite(tmp_path / "test.conllu")


def test_the_treebank_is_repeatable_and_well_formed(suite):
    assert suite.path.read_text() == treebank("test", SUITE_TOPICS) != treebank("other", SUITE_TOPICS)
    assert Counter(example.meta["topic"] for example in suite.examples) == SUITE_TOPICS
    assert len(set(suite.inputs)) == len(suite.examples)
    assert all(is_single_root_tree(example.gold.heads) for example in suite.examples)


def test_phrases_attach_to_the_verb_in_the_office_and_to_the_object_elsewhere(suite):
    attachments = {
        (example.meta["topic"], label, example.gold.labels[head - 1])
        for example in suite.examples
        for head, label in zip(example.gold.heads, example.gold.labels, strict=True)
        if label in ("obl", "nmod")
    }
    assert attachments == {("office", "obl", "root"), ("travel", "nmod", "obj"), ("shopping", "nmod", "obj")}


def test_the_demo_blocks_a_more_accurate_parser_patches_it_and_keeps_to_its_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    for name in ("regress.yaml", "waivers.yaml"):
        Path(name).write_text("the user's own: [")

    assert run(["demo"]) == 0
    result = json.loads(Path("regress-demo/report/result.json").read_text())
    assert result["verdict"] == "fail"
    assert result["metrics"]["uas"]["delta"] > 0.02
    assert {rule["name"] for rule in result["rules"] if rule["status"] == "fail"} == {"uas.nfr", "las.nfr", "ucm.nfr"}
    assert "passes the same gate" in (printed := capsys.readouterr().out)
    assert Path("regress-demo/report/report.html").exists()
    assert "synthetic" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["regress-demo", "regress.yaml", "waivers.yaml"]


def test_the_story_comes_from_the_data_and_not_from_the_seed(suite, tmp_path):
    old, new = train_side("old", tmp_path, seed=11), train_side("new", tmp_path, seed=12)
    result = regress.compare(old, new, suite=suite.path, cache=False)
    trees = {part.value: part.metrics["ucm"] for part in result.slices if part.field == "topic"}
    assert trees["travel"].negative_flips > 0.9 * SUITE_TOPICS["travel"]
    assert trees["shopping"].positive_flips > 0.9 * SUITE_TOPICS["shopping"]
    assert not result.passed

    dev = write("dev.conllu", treebank("dev", SUITE_TOPICS))
    regress.patch(old, new, dev=dev, output="patched.pt", method="risk")
    patched = regress.compare(old, "patched.pt", suite=suite.path, cache=False)
    assert patched.passed
    assert patched.metrics["ucm"].delta > 0.8 * result.metrics["ucm"].delta


def test_a_folder_that_cannot_be_written_is_an_error(cli):
    write("regress-demo", "a file")
    code, printed = cli("demo")
    assert code == 2
    assert "cannot be written" in printed
