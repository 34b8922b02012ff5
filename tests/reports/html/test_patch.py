"""The page of a comparison with a patch."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from regress.reports.saved import read_run
from tests.patchable import MODELS, PATCH, write_update
from tests.reports.html.pages import centres, export_csv, follow, sticks_out


def test_the_frontier_the_analysis_and_the_repaired_flips(cli, monkeypatch, open_report):
    write_update(monkeypatch)
    monkeypatch.setattr("regress.patching.analysis.COUNTS", (1, 2))
    monkeypatch.setattr("regress.patching.request._TRIED_P", {"dropout": (0.2,)})
    cli(*MODELS, *PATCH, "--analysis")
    report = Path("regress-report/report.html").resolve()
    run, page = read_run(report.parent), open_report(report)
    tuning = run.result.patch.tuning

    assert (page.locator("h1").text_content(), page.locator(".patched .status").text_content()) == ("BLOCKED", "pass")
    assert (report.parent / page.get_by_role("link", name="its own report").get_attribute("href")).is_file()
    assert page.locator(".frontier .tried").count() == len(tuning.tried)
    old, new, chosen = centres(page.locator(".frontier :is(.point.level, .point.chosen)"))
    assert (chosen.x - old.x) / (new.x - old.x) == pytest.approx(tuning.chosen.nfr / tuning.new.nfr, abs=0.01)
    assert page.locator("#patch .scatter").last.locator(".point").count() == len(tuning.analysis.by_count)
    expect(page.locator("#patch")).to_contain_text("an oracle for accuracy")

    def repaired(label=None):
        """From the trees themselves."""
        sides = (run.flips.old_predictions, run.flips.new_predictions, run.patched.flips.new_predictions)
        found = set()
        for example, *trees in zip(run.flips.suite.examples, *(side.outputs for side in sides), strict=True):
            for word, relation in enumerate(example.gold.labels):
                gold, old, new, patched = (tree.heads[word] for tree in (example.gold, *trees))
                if gold == old == patched != new and label in (None, relation):
                    found.add(example.id)
        return found

    follow(page, page.get_by_role("link", name="flips that it repaired"))
    page.select_option("[name=metric]", "uas")
    expect(page.locator(".card").first).to_contain_text("Repaired by the patch: uas")
    assert {row["id"] for row in export_csv(page)} == repaired()
    page.select_option("[name=slice]", "label=root")
    assert set() < {row["id"] for row in export_csv(page)} == repaired("root") < repaired()
    assert not sticks_out(open_report(report, width=360))
