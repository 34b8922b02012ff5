"""The commands that start from a saved run: report, waive and verify."""

import shutil
from pathlib import Path

import pytest
import torch

from regress.reports.saved import read_result
from tests.helpers import CASES, LENIENT, case_files, classification, json_lines, write
from tests.models import tiny

COMPARE = ("compare", "old.txt", "new.txt", "--suite", "gold.jsonl")
WHY = ("--reason", "gold is wrong: see #1", "--owner", "search team", "--expires", "30d")
REPORT = Path("regress-report")


def statuses():
    return [outcome.status for outcome in read_result(REPORT).waived.waivers]


@pytest.mark.parametrize(
    "case", [path.name for path in sorted(CASES.iterdir()) if "metrics" in (path / "expect.json").read_text()]
)
def test_a_saved_run_is_drawn_and_judged_again_without_its_inputs(cli, case):
    gold, old, new = (write(path.name, path.read_text()) for path in case_files(case))
    code, _ = cli("compare", old, new, "--suite", gold)
    before = {path.name: path.read_bytes() for path in REPORT.iterdir()}
    for path in (gold, old, new):
        path.unlink()
    assert cli("report", "--out", "again")[0] == code
    assert {path.name: path.read_bytes() for path in Path("again").iterdir()} == before
    assert cli("report", REPORT, "--checks", write("lenient.yaml", LENIENT), "--out", "other")[0] == 0
    first, second = read_result(REPORT), read_result(Path("other"))
    assert (second.metrics, second.scores, second.slices) == (first.metrics, first.scores, first.slices)


def test_a_changed_run_is_refused(cli):
    classification(kept=9, broken=1)
    cli(*COMPARE)
    write(REPORT / "run.jsonl", (REPORT / "run.jsonl").read_text().replace("yes", "no"))
    assert cli("report")[0] == 2


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ('"verdict": "fail"', '"verdict": "pass"', 1),
        ('"metrics": {', '"metrics": {}, "other": {', 1),
        ('"max": "3%"', '"max": "30%"', 2),
        ('"task": "classification"', '"task": "class"', 2),
        ('"cost": {}', '"cost": {"speedup": -1}', 2),
        ('"cost": {}', '"cost": {"new": {"timing": {"words": [1], "seconds": [], "latencies_ms": []}}}', 2),
        ('"cost": {}', '"other": ' + "[" * 50_000, 2),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_result_is_not_taken_on_trust(cli, before, after, code):
    classification(kept=9, broken=1)
    cli(*COMPARE)
    text = (REPORT / "result.json").read_text()
    assert before in text
    write(REPORT / "result.json", text.replace(before, after, 1))
    assert cli("verify", REPORT, "new.txt")[0] != 0
    assert cli("report")[0] == code


def test_waivers_are_added_through_a_link(cli):
    classification(kept=9, broken=1)
    Path("waivers.yaml").symlink_to(write("shared/waivers.yaml", ""))
    cli(*COMPARE)
    assert (cli("waive", "e9", *WHY)[0], "e9" in Path("shared/waivers.yaml").read_text()) == (0, True)


def test_a_waiver_accepts_one_flip_and_both_figures_are_kept(cli):
    classification(kept=8, broken=2)
    assert cli(*COMPARE)[0] == 1
    assert cli("waive", "e8", *WHY)[0] == 0
    assert cli(*COMPARE)[0] == 1
    write("waivers.yaml", "# Reviewed monthly.\n" + Path("waivers.yaml").read_text())
    assert cli("waive", "e9", *WHY)[0] == 0
    assert Path("waivers.yaml").read_text().startswith("# Reviewed monthly.")
    code, printed = cli(*COMPARE)
    result = read_result(REPORT)
    assert (code, statuses(), "without waivers" in printed) == (0, ["active", "active"], True)
    assert (result.metrics["accuracy"].nfr, result.waived.metrics["accuracy"].nfr) == (0.2, 0)
    assert (result.rules[0].value, result.rules[0].value_without_waivers) == (0, 0.2)


@pytest.mark.parametrize(
    ("name", "before", "after", "status", "code"),
    [
        ("new.txt", "no\nno\n", "no\nmaybe\n", "output changed", 1),
        ("new.txt", "no\nno\n", "no\nyes\n", "no longer flips", 0),
        ("gold.jsonl", "text 9", "another text", "output changed", 1),
        ("gold.jsonl", '"e9"', '"e10"', "no such example", 1),
        ("gold.jsonl", '"e9"', '"e9", "tag": "must-pass"', "must-pass", 1),
        ("waivers.yaml", "expires: '2", "expires: '1", "expired", 1),
    ],
)
def test_a_stale_waiver_does_nothing_and_is_listed(cli, name, before, after, status, code):
    classification(kept=9, broken=1)
    cli(*COMPARE)
    cli("waive", "e9", *WHY)
    write(name, Path(name).read_text().replace(before, after))
    assert (cli(*COMPARE)[0], statuses()) == (code, [status])
    assert status in (REPORT / "summary.md").read_text()


def test_a_date_that_could_be_read_two_ways_is_refused(cli):
    classification(kept=9, broken=1)
    write("waivers.yaml", "waivers:\n- {example: e9, output: a, reason: b, owner: c, expires: 01/02/2030}\n")
    assert "line 2: write this date as YYYY-MM-DD" in cli(*COMPARE)[1]


def test_a_waiver_covers_the_spurious_parts_and_scores_of_its_example(cli):
    gold = write("gold.conll", "# sent_id = s\nAda B-PER\nran O\n")
    new = write("new.conll", "Ada B-LOC\nran B-LOC\n")
    assert cli("compare", gold, new, "--suite", gold)[0] == 1
    cli("waive", "s", *WHY)
    assert cli("report", "--waivers", "waivers.yaml")[0] == 0
    assert read_result(REPORT).waived.waivers[0].waiver.flip == "PER → LOC"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("e0", *WHY), "did not get worse"),
        (("e99", *WHY), "Did you mean `e9`"),
        (("e8", *WHY), "must-pass"),
        (("e9", *WHY[:5], "2020-01-01"), "has passed"),
        (("e9", *WHY[:5], "01/02/2030"), "YYYY-MM-DD"),
        (("e9", "--reason", " ", *WHY[2:]), "must not be empty"),
    ],
)
def test_what_cannot_be_waived(cli, arguments, message):
    classification(kept=8, broken=2, meta=lambda index: {"must_pass": index == 8})
    cli(*COMPARE)
    code, printed = cli("waive", *arguments)
    assert (code, message in printed, Path("waivers.yaml").exists()) == (2, True, False)


def test_verify_passes_only_these_bytes_on_this_suite_under_these_rules(cli):
    classification(kept=99, broken=1)
    assert cli(*COMPARE, "--checks", write("checks.yaml", LENIENT))[0] == 0
    Path("new.txt").rename("shipped.txt")
    verify = ("verify", REPORT / "result.json", "shipped.txt")
    write("checks.yaml", "# The same rules.\r\n" + LENIENT)
    assert cli(*verify, "--suite", "gold.jsonl", "--checks", "checks.yaml")[0] == 0
    assert cli(*verify, "--checks", "strict")[0] == 1
    assert cli(*verify, "--suite", write("other.csv", "text,label\na,b\n"))[0] == 1
    assert "old model" in cli(*verify[:2], "old.txt")[1]
    assert cli(*verify[:2], "absent.pt")[0] == 2
    assert cli("verify", "gold.jsonl", "shipped.txt")[0] == 2
    assert cli("report", "--checks", "strict")[0] == 1
    assert cli(*verify)[0] == 1


def test_verify_holds_a_state_dict_to_its_base(cli):
    network = tiny.network("classifier")
    torch.save(network.state_dict(), "new.pt")
    shutil.copytree(tiny.save(network, Path("base")), "copy")
    texts = tiny.texts(6)
    write(
        "gold.jsonl",
        json_lines({"text": a, "label": b} for a, b in zip(texts, tiny.plain_labels(network, texts), strict=True)),
    )
    assert cli("compare", "base", "new.pt", "--base", "base", "--suite", "gold.jsonl")[0] == 0

    def verify(*options):
        return cli("verify", REPORT, "new.pt", *options)[0]

    assert [verify("--base", "base"), verify("--base", "copy"), verify(), verify("--base", "absent/")] == [0, 0, 1, 2]
    write("regress.yaml", "new: {base: copy}\n")
    write("copy/model.safetensors", "The base lends only its settings and its tokenizer.")
    assert verify() == 0
    write("copy/config.json", Path("base/config.json").read_text().replace("negative", "bad"))
    assert (verify(), verify("--base", "base")) == (1, 0)


def test_a_pass_that_rested_on_a_waiver_ends_with_it(cli):
    classification(kept=9, broken=1)
    cli(*COMPARE)
    write("waivers.yaml", "# Ask the search team first.\nwaivers: []\n")
    cli("waive", "e9", *WHY)
    assert Path("waivers.yaml").read_text().startswith("# Ask the search team first.")
    assert (cli(*COMPARE)[0], cli("verify", REPORT, "new.txt")[0]) == (0, 0)
    write(REPORT / "result.json", (REPORT / "result.json").read_text().replace('"expires": "2', '"expires": "1'))
    assert (cli("verify", REPORT, "new.txt")[0], cli("report")[0]) == (1, 1)
