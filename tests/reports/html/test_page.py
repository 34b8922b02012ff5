"""The page as a whole: without a script, on paper, in the dark, and with a section added."""

import re

import pytest
from playwright.sync_api import expect

import regress
from regress.reports import html
from regress.reports.html import examples
from regress.reports.html.plots import Axis, Gauge
from regress.reports.html.sections import SECTIONS, Section
from regress.reports.saved import read_result, read_run
from tests.reports.html.stories import CAST, Case, story_report, write_story

BRIGHTNESS = "() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"


def test_the_verdict_and_tables_read_without_javascript(tmp_path, browser):
    report = story_report(tmp_path, "tagging")
    result, page = read_result(report.parent), browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    assert page.locator("main > :first-child li").all_text_contents() == result.notices != []
    assert page.locator("h1").text_content() == "BLOCKED"
    assert page.locator(".reason").text_content() == result.reason
    assert sorted(page.locator("#rules th a").all_text_contents()) == sorted(rule.name for rule in result.rules)
    assert page.locator(".groups a").all_text_contents() == [
        *("7 broken", "10 kept", "1 fixed", "2 still wrong"),
        *("6 broken", "1 kept", "1 fixed", "2 still wrong"),
    ]
    record = page.locator("#compared").text_content()
    assert all(part.hash in record for part in (result.old, result.new, result.suite, result.checks))
    assert page.locator("#command").text_content() == result.command
    assert "run.jsonl" in page.locator("#examples").inner_text()
    assert not page.locator("#filters").is_visible()


def test_the_first_screen_has_the_verdict_the_rules_and_the_picture(tmp_path, open_report):
    page = open_report(story_report(tmp_path, "dependency"))
    for selector in ("h1", "#rules tr >> nth=-1", ".outcomes >> nth=0", ".outcomes >> nth=1"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)


def test_dark_and_print(tmp_path, open_report):
    page = open_report(story_report(tmp_path, "dependency"), color_scheme="dark")
    assert page.evaluate(BRIGHTNESS) < 50
    page.click("#theme")
    assert page.evaluate(BRIGHTNESS) > 200
    page.click("#theme")
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    expect(page.locator("#filters")).to_be_hidden()
    assert not page.locator(".diagram").evaluate_all("all => all.some((one) => one.scrollWidth > one.clientWidth)")


def test_a_run_with_no_flips_and_markup_in_its_names(tmp_path, open_report):
    old, _, gold = write_story(tmp_path, "semantic", CAST[:2])
    old = old.rename("<img src=x>\u202e{{1}}.jsonl")
    regress.compare(old, old, suite=gold, out="report")
    page = open_report(tmp_path / "report" / "report.html")
    assert page.title() == r"PASSED: <img src=x>\u202e{{1}}.jsonl · regress"
    expect(page.locator("main > :first-child")).to_contain_text("identical bytes")
    page.keyboard.press("j")
    page.keyboard.press("x")
    expect(page.locator("#cards")).to_have_text("No example flipped.")


def test_one_huge_example_does_not_crowd_out_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MAX_BYTES", 5_000)
    huge = Case("huge", ["word"] * 900, "right", "wrong", confidence=1)
    text = story_report(tmp_path, "text", [huge, *CAST[:4]]).read_text(encoding="utf-8")
    assert "holds 2 of the 3 examples" in text


def test_a_section_is_a_template_and_a_function(tmp_path, monkeypatch):
    run = read_run(story_report(tmp_path, "text").parent)
    added = [
        Section("metrics", "Added", lambda run: {"tables": [], "counts_spurious": False}),
        Section("absent", "Absent", lambda run: None),
    ]
    monkeypatch.setattr(html, "SECTIONS", [*SECTIONS, *added])
    assert re.findall("<h2>(.*)</h2>", html.html_report(run))[-2:] == ["What was compared", "Added"]


@pytest.mark.parametrize(("value", "inside"), [(-0.02, False), (-0.005, True), (0, True), (0.3, True)])
def test_a_gauge_puts_the_value_on_its_side_of_the_limit(value, inside):
    interval = (value - 0.01, value + 0.01)
    gauge = Gauge.on(Axis([*interval, -0.01]), value, interval, -0.01, None)
    assert 0 < gauge.low < gauge.value < gauge.high < 100
    assert (gauge.floor <= gauge.value <= gauge.ceiling) == inside
