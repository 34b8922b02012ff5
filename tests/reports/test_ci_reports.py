"""The terminal, Markdown, JUnit and GitHub reports: their limits, and users' text staying text."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from regress.reports.escaping import for_markdown, for_terminal
from tests.helpers import classification, write

NASTY = (
    "<img src=x> | *b* `c` [d](e) @team #12 \x1b[31m\x00\n::error::x ##[error]y 100% &amp; $a$ https://e.example :tada:"
)
EACH = "rules:\n  - {metric: accuracy.nfr, max: 0, each: domain}\n  - {metric: accuracy.nfr, max: 0, severity: warn}\n"
COMPARE = ("compare", "old.txt", "new.txt", "--suite", "gold.jsonl", "--checks", "checks.yaml")


@pytest.fixture
def github(monkeypatch):
    write("checks.yaml", EACH)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "job-summary")
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")


@pytest.mark.parametrize(
    "text", [NASTY.replace("\x1b[31m\x00\n", ""), "# title", "- item", "a_b_ ~~c~~ \\", "www.e.example"]
)
def test_markdown_shows_text_as_typed(text):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(f"| h |\n|---|\n| {for_markdown(text)} |")
    [cell] = re.findall("<td>(.*)</td>", page)
    assert "<" not in cell
    assert html.unescape(cell).replace("\u200b", "") == text
    assert not re.search(r"@team|#12|://|www\.|:tada:", html.unescape(cell))


def test_a_log_line_is_never_a_command():
    assert for_terminal("  ::error::x") == "  : :error::x"
    assert for_terminal("a\x1b[2J\n\u202e##[group]") == "a\\x1b[2J\\n\\u202e## [group]"


def test_users_text_stays_text(cli, github):
    classification(kept=2, broken=2, meta=lambda index: {"domain": NASTY if index > 1 else "plain"})
    code, printed = cli(*COMPARE)
    commands = [line for line in printed.split("\n") if line.lstrip().startswith("::")]
    assert (code, [line.split()[0] for line in commands]) == (1, ["::warning", "::error"])
    assert re.fullmatch(r"::error title=[^:,]*::.*100%25.*", commands[1])
    assert not re.search("[\x00\x1b]", printed)
    assert Path("job-summary").read_text() == Path("regress-report/summary.md").read_text()
    assert "<img" not in Path("job-summary").read_text()
    outputs = dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())
    assert (list(outputs), outputs["verdict"], outputs["nfr"]) == (
        ["verdict", "reason", "nfr", "report", "result"],
        "fail",
        "0.5",
    )
    [failure] = ElementTree.parse("regress-report/junit.xml").iter("failure")
    assert "<img src=x>" in failure.get("message") == failure.text


def test_many_rules_stay_within_the_limits(cli, github):
    classification(kept=1, broken=600, meta=lambda index: {"domain": f"{'<' * 300}{index}"})
    _, printed = cli(*COMPARE)
    assert printed.count("::error title") == 10
    assert "591 more are in the report" in printed
    summary = Path("regress-report/summary.md").read_text()
    assert len(summary.encode()) < 65_536
    assert "more are in `result.json`" in summary
    root = ElementTree.parse("regress-report/junit.xml").getroot()
    assert len({case.get("name") for case in root.iter("testcase")}) == int(root.get("tests")) == 602
    assert len(list(root.iter("failure"))) == int(root.get("failures")) == 600


def test_a_run_that_cannot_judge_says_so_to_github(cli, github):
    code, printed = cli(*COMPARE)
    assert (code, Path("outputs").read_text()) == (2, "verdict=error\n")
    assert "::error title=regress could not judge::gold.jsonl" in printed
