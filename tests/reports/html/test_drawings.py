"""Each task's drawing marks the right parts."""

from playwright.sync_api import expect

import regress
from tests.reports.html.pages import card, export_csv, marks
from tests.reports.html.stories import ARABIC, Case, report_of, story_report, write_rows, write_story


def test_arcs(tmp_path, open_report):
    page = open_report(story_report(tmp_path, "dependency"))
    broken = card(page, "broken")
    assert broken.locator(".line.gold .mark-focus text").all_text_contents() == ["Zebra", "obj"]
    assert broken.locator(".line.old .mark-was-right text").all_text_contents() == ["Zebra", "✓ obj"]
    assert broken.locator(".line.new .mark-broken text").all_text_contents() == ["Zebra", "✕ obl"]
    assert broken.locator("td").all_text_contents() == ["Zebra4", "obj of the3", "✓obj of the3", "✕obl of the3"]

    words = card(page, "arabic").locator(".line.gold .word")
    places = dict(
        words.evaluate_all("words => words.map((word) => [word.textContent, Number(word.getAttribute('x'))])")
    )
    assert sorted(places, key=places.get, reverse=True) == ARABIC

    card(page, "long").scroll_into_view_if_needed()
    expect(card(page, "long").locator(".line.new .mark-broken .word")).to_be_in_viewport()


def test_arcs_with_half_right_and_unusable_heads(tmp_path, open_report):
    old, new, gold = write_story(tmp_path, "dependency", [Case("one", ["a", "b", "c", "d", "e"], "right", "right")])
    write_rows(old, [{"id": "one", "heads": [0, 1, 2, 1, 4], "deprels": ["root", "x", "dep", "dep", "obj"]}])
    write_rows(new, [{"id": "one", "heads": [0, 2, 99, 3, "_"], "deprels": ["root", "x", "dep", "x", "obj"]}])
    regress.compare(old, new, suite=gold, out=tmp_path / "report")
    page = open_report(tmp_path / "report" / "report.html")
    assert page.locator(".line.old .mark-head-was-right .word").all_text_contents() == ["b"]
    assert page.locator(".line.new .mark-head-fixed .word").all_text_contents() == ["d"]
    assert sorted(page.locator(".line.new .mark-broken .word").all_text_contents()) == ["b", "c", "e"]
    assert page.locator("td", has_text="with no head").count() == 2


def test_entities(tmp_path, open_report):
    gold = {"tokens": ["Ada", "Byron", "met", "Bo", "in", "Rome", "on", "Monday"]}
    gold["tags"] = ["B-PER", "I-PER", "O", "B-PER", "O", "B-LOC", "O", "O"]
    old = ["B-PER", "I-PER", "O", "B-PER", "O", "O", "B-LOC", "O"]
    new = ["B-PER", "O", "O", "O", "O", "B-LOC", "O", "B-PER"]
    one = card(open_report(report_of(tmp_path, "tagging", [gold], [old], [new])), "e0")
    assert marks(one, "old", "was-right") == ["✓PERAda Byron", "✓PERBo"]
    assert marks(one, "old", "was-wrong") == ["✕LOCon"]
    assert marks(one, "new", "replacing") == ["✕+PERAda"]
    assert marks(one, "new", "lost") == ["Byron", "Bo"]
    assert marks(one, "new", "fixed") == ["✓LOCRome"]
    assert marks(one, "new", "spurious") == ["+PERMonday"]


def test_plain_tags_are_drawn_only_where_a_model_is_wrong(tmp_path, open_report):
    gold = {"tokens": ["Time", "flies", "fast"], "tags": ["NOUN", "VERB", "ADV"]}
    page = open_report(report_of(tmp_path, "tagging", [gold], [gold["tags"]], [["NOUN", "NOUN", "ADV"]]))
    assert page.locator(".span").all_text_contents() == ["VERBflies", "✓VERBflies", "✕+NOUNflies"]


def test_nested_spans_and_a_malformed_tree(tmp_path, open_report):
    tree = "[IN:GO to [SL:PLACE the [IN:EVENT [SL:NAME jazz ] show ] ] [SL:TIME now ] ]"
    new = [tree.replace("NAME", "KIND"), "[IN:GO to <b>the"]
    page = open_report(report_of(tmp_path, "semantic", [{"tree": tree}] * 2, [tree] * 2, new))
    assert card(page, "e0").locator(".line.new .span .span .span .span").all_text_contents() == ["✕+SL:KINDjazz"]
    assert card(page, "e1").locator(".line.new .raw").text_content() == new[1]
    assert {row["id"]: (row["gold"], row["new"]) for row in export_csv(page)} == {
        "e0": (tree, new[0]),
        "e1": (tree, new[1]),
    }


def test_lost_and_spurious_edits(tmp_path, open_report):
    gold = {
        "source": "He go to shop and buy two apple today .",
        "reference": "He goes to the shop and buy two apples today .",
    }
    old, new = "He goes to the shop and buy two apple today .", "He going to shop and buy two apples now ."
    page = open_report(report_of(tmp_path, "gec", [gold], [old], [new]))
    one = card(page, "e0")
    assert marks(one, "old", "was-right") == ["gogoes✓", "the✓"]
    assert marks(one, "new", "replacing") == ["gogoing✕+lost, spurious"]
    assert marks(one, "new", "broken") == ["✕lost"]
    # The two changes touch, and are still told apart.
    assert marks(one, "new", "fixed") == ["appleapples✓fixed"]
    assert marks(one, "new", "spurious") == ["todaynow+spurious"]
    assert [(row["old"], row["new"]) for row in export_csv(page)] == [(old, new)]


def test_an_output_that_makes_part_of_a_site_is_drawn_as_it_reads(tmp_path, open_report):
    edits = [("0 1", "They", 0), ("1 2", "were", 0), ("0 2", "It is", 1)]
    lines = [f"A {span}|||R|||{words}|||REQUIRED|||-NONE-|||{annotator}\n" for span, words, annotator in edits]
    for name, text in (
        ("gold.m2", "S Them was here .\n" + "".join(lines)),
        ("old", "They were here ."),
        ("new", "They was here ."),
    ):
        (tmp_path / name).write_text(text + "\n")
    regress.compare("old", "new", suite="gold.m2", out="report")
    page = open_report(tmp_path / "report" / "report.html")
    assert marks(page.locator(".card"), "new", "broken") == ["ThemThey✕lost"]
    assert export_csv(page)[0]["new"] == "They was here ."


def test_label_changes_of_a_pair_of_texts(tmp_path, open_report):
    gold = {"premise": "A dog runs.", "hypothesis": "An animal\u202e moves.", "label": "entails"}
    new = {"prediction": "neutral", "confidence": 0.99999}
    page = open_report(report_of(tmp_path, "classification", [gold], ["entails"], [new]))
    assert page.locator(".prose").all_text_contents() == ["A dog runs.", r"An animal\u202e moves."]
    assert page.locator(".line > .tag").all_text_contents() == ["entails", "✓entails", "✕neutral"]
    assert page.locator(".name small").all_text_contents() == ["99.9% sure"]


def test_word_diffs_against_the_nearest_reference(tmp_path, open_report):
    references = [["Quite another answer", "The cat sat down."], ["我们明天去北京"], ["a b"]]
    new = ["The dog sat down", "我们今天去北京", "a  b"]
    gold = [{"input": "?", "references": texts} for texts in references]
    page = open_report(report_of(tmp_path, "text", gold, [texts[0] for texts in references], new))
    changed = {
        id: [card(page, id).locator(tag).all_text_contents() for tag in ("del", "ins")] for id in ("e0", "e1", "e2")
    }
    assert changed == {"e0": [["cat", "."], ["dog"]], "e1": [["明"], ["今"]], "e2": [[" b"], ["  b"]]}
    assert [row["new"] for row in export_csv(page)] == new
