"""What holds in every task, on the cast of `stories.py`."""

import json

from playwright.sync_api import expect

from tests.reports.html.pages import card, export_csv, export_waivers, follow, show, shown
from tests.reports.html.stories import ARABIC, BROKEN, CHINESE, MARKUP, MARKUP_ID, write_story


def test_filters_search_and_keys(report, open_report):
    page = open_report(report)
    by_confidence = [MARKUP_ID, "chinese", "broken", "arabic", "long", "invalid"]
    assert shown(page) == ["must-pass", *by_confidence]
    for direction, ids in (("fixed", ["fixed"]), ("invalid", ["invalid"]), ("required", ["must-pass"])):
        show(page, direction)
        assert shown(page) == ids
    show(page, "broken")
    page.select_option("[name=order]", "suite")
    assert shown(page) == BROKEN
    page.select_option("[name=slice]", "domain=chat")
    assert shown(page) == ["broken"]
    show(page, "all")
    assert shown(page) == ["broken", "fixed"]

    page.click("#clear")
    page.keyboard.press("/")
    page.keyboard.type("the zEBRA")
    assert shown(page) == ["broken"]
    for query, ids in (("北京", ["chinese"]), ("</script>", [MARKUP_ID]), ("no such words", [])):
        page.fill("[name=q]", query)
        assert shown(page) == ids

    page.fill("[name=q]", "")
    for key in ("Enter", "j", "j", "j", "k", "x"):
        page.keyboard.press(key)
    expect(page.locator("[aria-current] .id")).to_have_text("chinese")
    expect(page.locator("[aria-current]")).to_be_in_viewport()
    show(page, "marked")
    assert shown(page) == ["chinese"]


def test_text_is_shown_as_typed_and_fits_a_phone(task, report, open_report):
    page = open_report(report, width=360)
    for example_id, words in ((MARKUP_ID, MARKUP), ("arabic", ARABIC[:-1]), ("chinese", CHINESE[:-1])):
        text = card(page, example_id).text_content()
        assert [word for word in words if word not in text] == []
    assert page.locator("img, .card b:not(.sign), a i:not([class])").count() == 0
    assert page.locator("script").count() == 2
    assert "<i>web</i>" in page.locator("#where").text_content()
    if task != "dependency":  # arc diagrams place each word themselves, which `test_arcs` checks
        assert card(page, "arabic").locator("[dir=rtl]").count() > 0
    assert card(page, "chinese").locator("[dir=rtl]").count() == 0
    assert "invalid" in card(page, "invalid").locator(".line.new .name").text_content()

    page.add_style_tag(content=".card { content-visibility: visible }")
    overflowing = "nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.textContent)"
    assert page.locator("html, .card").evaluate_all(overflowing) == []

    follow(page, card(page, MARKUP_ID).locator(".id"))
    page.reload()
    expect(page.locator("[aria-current] .id")).to_have_text(MARKUP_ID)


def test_exports(task, report, open_report, tmp_path, cli):
    page = open_report(report, "#show=all")
    rows = export_csv(page)
    assert len(rows) == len(shown(page))
    [hostile] = [row for row in rows if row["id"] == f"'{MARKUP_ID}"]
    assert hostile["input"] == " ".join(["'=1+1", *MARKUP])
    assert hostile["old"] == hostile["gold"] != hostile["new"]
    assert hostile["new_confidence"] == "0.9"

    for example_id in (MARKUP_ID, "invalid", "must-pass", "fixed"):
        card(page, example_id).get_by_role("checkbox").check()
    assert len(export_csv(page)) == 4
    reason = 'yes: "quoted" # \\ \x85 \u2028 \x7f 😀 <b>'
    waivers = export_waivers(page, tmp_path / "exported.yaml", reason)

    old, new, gold = write_story(tmp_path, task)
    code, _ = cli("compare", old, new, "--suite", gold, "--task", task, "--waivers", waivers, "--out", "again")
    outcomes = json.loads((tmp_path / "again" / "result.json").read_bytes())["waived"]["waivers"]
    assert code == 1
    assert {one["waiver"]["example"]: one["status"] for one in outcomes} == {MARKUP_ID: "active", "invalid": "active"}
    assert {one["waiver"]["reason"] for one in outcomes} == {reason}
