"""Each command is stopped before each of its changes to a file in turn, and then run again."""

from functools import partial
from itertools import count

import pytest

from tests.faults import jobs
from tests.faults.jobs import assert_whole, files_in, make_it_quick, restore, runs_in
from tests.faults.process import STOPS, run, stop_at_step

pytestmark = pytest.mark.slow
STEPS = {"SIGKILL": (0, 1), "SIGTERM": (0, 2), "Ctrl-C": (1, 2)}  # the first and the stride; two share a handler
REPORTS = {f"regress-report/{name}" for name in ("result.json", "run.jsonl", "report.html", "summary.md", "junit.xml")}


def stopped_at_each_step(command, how):
    """Gives the files that each stop leaves."""
    before = files_in()
    for step in count(*STEPS[how]):
        restore(before)
        code, printed = run(*command, before=[make_it_quick, partial(stop_at_step, how, step)])
        if "Stopping" not in printed:
            assert step >= 2
            return
        assert code == (-9 if how == "SIGKILL" else 2), printed
        if how != "SIGKILL":
            assert "Interrupted." in printed
            assert not [name for name in files_in() if ".partial" in name or ".lock" in name]
        yield files_in(hidden=False)


@pytest.mark.parametrize("job", jobs.WRITERS)
def test_files_stay_whole_and_the_next_run_finishes_and_tidies_up(job):
    command, before = job(), files_in()
    assert run(*command, before=[make_it_quick])[0] == 0
    after = files_in()
    for how in STOPS:
        restore(before)
        for found in stopped_at_each_step(command, how):
            assert_whole(found, before, after)
            if how == "SIGKILL":  # the others leave the same, without the drafts
                code, printed = run(*command, before=[make_it_quick])
                assert (code, files_in() == after) == (0, True), printed
                assert ("Resuming" in printed) == ("m.pt.resume" in found)


@pytest.mark.parametrize("how", STOPS)
def test_a_training_that_is_stopped_within_an_epoch_repeats_only_that_one(how):
    command = jobs.train()
    code, _ = run(*command, before=[make_it_quick, partial(jobs.stop_in_second_epoch, how)])
    assert (code, files_in()["m.pt"]) == (-9 if how == "SIGKILL" else 2, b"earlier")
    code, printed = run(*command, before=[make_it_quick])
    assert (code, "Epoch 1/2" in printed, "Epoch 2/2" in printed) == (0, False, True)
    assert run(*command, "-o", "unbroken.pt", before=[make_it_quick])[0] == 0
    assert files_in()["m.pt"] == files_in()["unbroken.pt"]


@pytest.mark.parametrize("how", STOPS)
def test_a_report_folder_never_mixes_two_runs(how, cli):
    command = jobs.compare_after_a_pass()
    for found in stopped_at_each_step(command, how):
        assert len(runs_in(found)) <= 1
        assert b"later-rule" not in found.get("regress-report/result.json", b"") or found.keys() >= REPORTS
        assert cli(*command)[0] == 1
        assert {name for name in files_in() if "/" in name} == REPORTS


@pytest.mark.parametrize("how", STOPS)
def test_a_saved_run_outlives_being_judged_again(how, cli):
    command = jobs.report_after_a_pass()
    for found in stopped_at_each_step(command, how):
        assert len(runs_in(found)) == 1
        assert cli(*command)[0] == 1
        assert {name for name in files_in() if "/" in name} == REPORTS
