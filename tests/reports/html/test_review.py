"""Links, paging, marks and waivers, which work the same in every task."""

import json

from playwright.sync_api import expect

from regress.gate.waivers import read_waivers
from regress.reports.html import examples
from tests.reports.html.pages import card, export_csv, export_waivers, follow, show, shown
from tests.reports.html.stories import BROKEN, Case, report_of, story_report

WORDS = ["one", "two", "three"]


def test_a_click_on_a_rule_slice_or_pattern_filters_the_examples(tmp_path, open_report):
    page = open_report(story_report(tmp_path, "dependency"))
    relabelled = sorted(set(BROKEN) - {"invalid"})
    for section, name, ids in (
        ("#rules", "must-pass examples", ["must-pass"]),
        ("#rules", "ucm.invalid_rate", ["invalid"]),
        ("#rules", "ucm.nfr", ["invalid"]),
        ("#where", "obj → obl", relabelled),
        # Every example has both labels. Only those where an arc with the label broke are shown.
        ("#where", "label obj", relabelled),
        ("#where", "label root", ["invalid"]),
        ("#where", "domain chat", ["broken"]),
    ):
        page.locator("#where details").evaluate_all("all => all.forEach((details) => { details.open = true })")
        follow(page, page.locator(section).get_by_role("link", name=name, exact=True))
        assert sorted(shown(page)) == ids
        expect(page.locator("#filters")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".card .id")).to_have_text(["invalid"])


def test_the_examples_behind_any_blocking_rule_can_be_found(tmp_path, open_report):
    rules = [
        {"name": "news", "metric": "sentence.new_wrong", "slice": {"domain": "news", "length": "4"}, "max": 0},
        {"name": "extras", "metric": "span.spurious", "slice": {"domain": ["chat", "news"], "length": "1-4"}, "max": 0},
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"rules": rules}))
    page = open_report(story_report(tmp_path, "tagging", checks="rules.yaml"))
    follow(page, page.locator("#rules").get_by_role("link", name="news"))
    assert sorted(shown(page)) == ["invalid", "must-pass", "still-wrong"]
    follow(page, page.locator("#rules").get_by_role("link", name="extras"))
    assert shown(page) == ["broken"]


def test_an_example_with_only_a_spurious_part_is_shown_and_can_be_waived(tmp_path, open_report):
    gold = {"tokens": ["Ada", "met", "Bo"], "tags": ["B-PER", "O", "B-PER"]}
    page = open_report(report_of(tmp_path, "tagging", [gold], [["B-PER", "O", "O"]], [["B-PER", "B-PER", "O"]]))
    assert page.locator(".card header .tag").all_text_contents() == ["+Spurious: span 1"]
    page.get_by_role("checkbox").check()
    assert [waiver.flip for waiver in read_waivers(export_waivers(page, tmp_path / "w.yaml"))] == ["Spurious: span 1"]


def test_keys_and_links_cross_pages_and_marks_outlast_a_reload(tmp_path, open_report):
    cast = [Case(f"n{number}", WORDS, "right", "wrong") for number in range(40)]
    page = open_report(story_report(tmp_path, "text", cast), "#example=n29")
    expect(page.locator("#page")).to_have_text("16 to 30 of 40")
    for key in "jxjxx":
        page.keyboard.press(key)
    assert shown(page)[0] == "n30"
    page.click("#earlier")
    assert shown(page)[0] == "n15"
    show(page, "marked")
    page.reload()
    assert shown(page) == ["n30"]
    page.click("#unmark")
    page.reload()
    assert shown(page) == []


def test_an_address_that_does_not_fit_the_report(tmp_path, open_report):
    report = story_report(tmp_path, "text")
    assert len(shown(open_report(report, "#show=x&metric=x&slice=x&order=x"))) == len(BROKEN) + 1
    expect(open_report(report, "#example=kept").locator("#count")).to_have_text(
        "This page does not hold the example kept"
    )


def test_a_report_with_waivers_shows_them_and_keeps_them_in_an_export(tmp_path, open_report):
    page = open_report(story_report(tmp_path, "classification"))
    card(page, "broken").get_by_role("checkbox").check()
    first = export_waivers(page, tmp_path / "first.yaml", "Gold is doubtful")
    stale = '  - {example: gone, output: "00", reason: r, owner: o, expires: 2999-01-01}\n'
    first.write_text(first.read_text() + stale)

    page = open_report(story_report(tmp_path, "classification", waivers="first.yaml"))
    expect(page.locator("#rules")).to_contain_text("60.00% without waivers")
    expect(page.locator("#metrics h3")).to_have_text(["Without waivers", "With waivers"])
    expect(page.locator("#waivers")).to_contain_text("no such example")
    assert shown(page)[-1] == "broken"
    assert "Gold is doubtful" in card(page, "broken").text_content()
    expect(card(page, "broken").get_by_role("checkbox")).to_be_checked()  # still marked, and must not be waived anew
    card(page, "long").get_by_role("checkbox").check()
    second = read_waivers(export_waivers(page, tmp_path / "second.yaml"))
    assert second[:2] == read_waivers(first)
    assert [waiver.example for waiver in second[2:]] == ["long"]


def test_no_csv_cell_is_a_formula(tmp_path, open_report):
    texts = ["=A1", "+1", "-1", "@SUM(A1)", "＝A1", "a;=A1", 'say "hi",\nthen go']
    gold = [{"input": text, "reference": "yes"} for text in texts]
    page = open_report(report_of(tmp_path, "text", gold, ["yes"] * len(texts), texts))
    expected = ["'=A1", "'+1", "'-1", "'@SUM(A1)", "'＝A1", "a;'=A1", 'say "hi",\nthen go']
    assert [(row["input"], row["new"]) for row in export_csv(page)] == list(zip(expected, expected, strict=True))


def test_a_page_that_holds_fewer_says_so_and_keeps_some_of_everything(tmp_path, open_report, monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES", 100)
    cast = [Case(f"n{number}", WORDS, "right", "wrong", confidence=0.9) for number in range(1200)]
    cast += [
        Case("rare-slice", WORDS, "right", "wrong", domain="chat"),
        Case("rare-pattern", WORDS, "right", "invalid"),
        Case("fixed", WORDS, "wrong", "right"),
        Case("must-pass", WORDS, "wrong", "wrong", must_pass=True),
    ]
    report = story_report(tmp_path, "classification", cast)
    page = open_report(report, "#show=all")
    expect(page.locator("#held")).to_contain_text("holds 100 of the 1,204 examples that changed")
    assert (report.parent / page.locator("#held code").text_content()).read_text().count("\n") == len(cast)
    assert {row["id"] for row in export_csv(page)} > {case.id for case in cast[-4:]}
