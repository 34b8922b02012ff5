"""The page that ranks candidates, and the costs on one candidate's."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from regress.reports.html.scatter import Scale
from tests.clocked import three_candidates
from tests.helpers import classification, write
from tests.reports.html.pages import centres, sticks_out

REPORT = Path("regress-report/report.html")


def test_the_plots_put_each_candidate_where_its_figures_are(cli, clock, open_report):
    cli(*three_candidates())
    page = open_report(REPORT.resolve())
    assert page.locator(".candidates a").all_text_contents() == ["third.model", "half.model", "tiny.model"]
    expect(page.locator(".candidates tr.pass").first).to_contain_text("the fastest that passes")
    assert page.locator(".scatter bdi").all_text_contents() == ["third", "half", "tiny", "old"] * 4
    quality_by_speed, flips_by_size = page.locator(".scatter").first, page.locator(".scatter").last
    third, half, tiny, old = centres(quality_by_speed.locator(".point"))
    assert (third.x - old.x) / (half.x - old.x) == pytest.approx(3, abs=0.05)  # 4 and 2 times old's speed
    assert old.y < half.y < third.y < tiny.y
    tick = centres(quality_by_speed.locator(".tick.across", has_text="4×"))[0]
    assert third.x == pytest.approx(tick.x, abs=1)
    third, half, tiny, old = centres(flips_by_size.locator(".point"))
    assert (tiny.x < third.x < half.x < old.x, tiny.y < third.y < half.y < old.y) == (True, True)
    assert old.y == pytest.approx(centres(flips_by_size.locator(".tick.up"))[0].y, abs=1)
    assert flips_by_size.locator(".point.fail").get_attribute("title") == "tiny.model (fail): 30.00% at 0.000100 MB"
    page.click("#theme")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert not sticks_out(open_report(REPORT.resolve(), width=360))


def test_a_name_opens_that_candidates_report_and_a_cost_rule_leads_to_its_costs(cli, clock, browser):
    compare = three_candidates()
    write("checks.yaml", "rules: [{metric: cost.speedup, min: 3}]")
    cli(*compare)
    page = browser.new_page()
    page.goto(REPORT.resolve().as_uri())
    page.get_by_role("link", name="half.model").click()
    expect(page).to_have_title("BLOCKED: half.model · regress")
    page.get_by_role("link", name="cost.speedup").click()
    expect(page.locator("#costs tr", has_text="words a second")).to_be_in_viewport()


def test_files_with_markup_in_their_names_are_ranked_by_flips(cli, open_report):
    classification(kept=9, broken=1)
    odd = Path("new.txt").rename('"><img src=x>.txt')
    cli("compare", "old.txt", odd, "old.txt", "--suite", "gold.jsonl")
    page = open_report(REPORT.resolve())
    assert page.locator(".candidates a").all_text_contents() == ["old.txt", odd.name]
    assert (page.locator(".scatter").count(), page.locator("img").count()) == (1, 0)


@pytest.mark.parametrize("values", [[0], [1, 1], [0, 0.3], [0.8931, 0.8934], [12, 4_000]])
def test_a_scale_holds_its_values_and_a_few_ticks(values):
    scale = Scale(values)
    assert 2 <= len(scale.ticks) <= 7
    assert all(0 <= scale.place(value) <= 100 for value in [*values, *scale.ticks])
