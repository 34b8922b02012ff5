"""Several candidates after OLD."""

import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

import regress
from regress.reports.saved import read_record
from tests.clocked import FACTORY, Model, save, three_candidates
from tests.helpers import LENIENT, ROOT, classification, write

REPORT = Path("regress-report")
WHY = ("--reason", "reviewed", "--owner", "search team", "--expires", "30d")


def ranked(folder=REPORT):
    return [(candidate.name, candidate.result.verdict) for candidate in read_record(folder).candidates]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def compare(clock):
    return three_candidates()


def test_they_are_ranked_and_the_fastest_that_passes_is_named(cli, compare):
    code, printed = cli(*compare)
    assert (code, ranked()) == (1, [("third.model", "pass"), ("half.model", "pass"), ("tiny.model", "fail")])
    record = json.loads((REPORT / "result.json").read_text())
    assert (record["verdict"], record["fastest"]) == ("fail", "third.model")
    jsonschema.validate(record, json.loads((ROOT / "schemas/ranking.schema.json").read_text()))
    for text in (printed, (REPORT / "summary.md").read_text(), (REPORT / "report.html").read_text()):
        assert "2 of 3 candidates pass. The fastest that passes is third.model, at 4.00×" in text
        assert "accuracy.nfr is 30.00%" in text
    assert cli(*(word for word in compare if word != "tiny.model"))[0] == 0


def test_without_costs_each_model_runs_once_and_flips_decide(cli, compare, clock):
    cli(*compare, "--no-costs", "--no-cache")
    assert [name for name, _ in clock.calls] == list(compare[1:5])
    assert (ranked()[0], read_record(REPORT).fastest) == (("half.model", "pass"), None)


def test_each_has_the_result_that_it_would_have_alone(cli):
    classification(kept=90, broken=10)
    assert cli("compare", "old.txt", "new.txt", "old.txt", "new.txt", "--suite", "gold.jsonl")[0] == 1
    assert ranked() == [("old.txt", "pass"), ("new.txt (1)", "fail"), ("new.txt (3)", "fail")]
    assert "new.txt (1) and new.txt (3) have identical bytes." in read_record(REPORT).notices
    own, alone = read_record(REPORT / "candidates/3"), regress.compare("old.txt", "new.txt", suite="gold.jsonl")
    assert (own.metrics, own.rules, own.slices, own.command) == (
        alone.metrics,
        alone.rules,
        alone.slices,
        alone.command,
    )


def test_only_the_bytes_of_a_candidate_that_passed_verify(cli, compare):
    cli(*compare)
    save("other.model")

    def verify(result, name, *flags):
        return cli("verify", result, f"{name}.model", *FACTORY, *flags)[0]

    assert [verify(REPORT, name) for name in ("half", "third", "tiny", "old", "other")] == [0, 0, 1, 1, 1]
    assert [verify(result, "tiny") for result in REPORT.rglob("result.json")] == [1, 1, 1, 1]
    assert verify(REPORT, "half", "--checks", "strict") == 1


def test_bytes_that_were_judged_twice_verify_only_if_both_passed(cli, compare):
    write("regress.yaml", "old: old.model\nnew:\n- half.model\n- {model: half.model, label_map: {yes: no}}\n")
    assert cli("compare", *compare[5:])[0] == 1
    assert ranked() == [("half.model (1)", "pass"), ("half.model (2)", "fail")]
    assert cli("verify", REPORT, "half.model", *FACTORY)[0] == 1


def test_a_listed_candidate_keeps_its_options_when_it_is_named(cli, compare):
    write("regress.yaml", "new:\n- third.model\n- {model: half.model, label_map: {yes: no}}\n")
    assert [cli("compare", "old.model", name, *compare[5:])[0] for name in ("./half.model", "third.model")] == [1, 0]
    with pytest.raises(regress.RegressError, match="lists 2 candidates"):
        regress.compare("old.model", suite="gold.jsonl")


def test_a_saved_ranking_is_drawn_and_judged_again(cli, compare, clock):
    cli(*compare)
    calls = len(clock.calls)
    assert cli("report", "--out", "again")[0] == 1
    assert contents(Path("again")) == contents(REPORT)
    assert cli("report", "--checks", write("lenient.yaml", LENIENT))[0] == 0
    assert (read_record(REPORT).fastest, read_record(REPORT / "candidates/2").verdict) == ("tiny.model", "pass")
    before = contents(REPORT)
    assert cli("report", REPORT / "candidates/1", "--out", REPORT)[0] == 2
    assert cli("report", REPORT, "--out", REPORT / "candidates/1")[0] == 2
    assert (contents(REPORT), len(clock.calls)) == (before, calls)


def test_a_waiver_is_taken_from_one_candidates_folder(cli, compare):
    save("tiny.model", wrong=3)
    cli(*compare)
    code, printed = cli("waive", "e2", *WHY)
    assert (code, f"{REPORT / 'candidates/2'} for tiny.model" in printed) == (2, True)
    assert cli("waive", "e2", *WHY, "--run", REPORT / "candidates/2")[0] == 0
    assert cli("report", "--waivers", "waivers.yaml")[0] == 0


def test_no_file_of_an_earlier_ranking_outlives_a_later_run(cli, compare):
    cli(*compare)
    assert cli(*compare[:3], *compare[5:])[0] == 0
    assert not (REPORT / "candidates").exists()
    cli(*compare)
    write(REPORT / "candidates/1/notes.txt", "mine")
    assert cli(*compare, "absent.model")[0] == 2
    assert list(contents(REPORT).values()) == [b"mine"]


def test_junit_and_github_tell_the_candidates_apart(cli, compare, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    assert "::error title=regress%3A tiny.model%3A accuracy.nfr::" in cli(*compare)[1]
    assert {"verdict=fail", "fastest=third.model", "nfr=0.3"} <= set(Path("outputs").read_text().splitlines())
    root = ElementTree.parse(REPORT / "junit.xml").getroot()
    assert (root.get("tests"), root.get("failures"), len(root)) == ("3", "1", 3)
    assert [case.get("name") for case in root.iterfind(".//testcase[failure]")] == ["tiny.model: accuracy.nfr"]


def test_python_ranks_a_list(compare):
    ranking = regress.compare(Model("old"), [Model("a", 0.002), Model("b", 0.0005)], suite="gold.jsonl", cost_seconds=1)
    assert (ranking.passed, ranking.fastest) == (True, "Model (2)")
    with pytest.raises(regress.RegressError, match="empty"):
        regress.compare(Model("old"), [], suite="gold.jsonl")
