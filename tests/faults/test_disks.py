"""Disks that are full or read-only."""

import os
from functools import partial
from pathlib import Path

import pytest

from tests.faults import jobs
from tests.faults.disk import disk_at
from tests.faults.jobs import assert_whole, files_in, make_it_quick, restore, runs_in
from tests.faults.models import FACTORY, calls, write_models
from tests.faults.process import Process, pause_before, run

pytestmark = pytest.mark.slow
PLENTY = 4_000  # pages


def out_of_room(command, disk):
    """Gives what is left by each failure, with ever more room until the command succeeds."""
    before = files_in(disk.path)
    for pages in [0, *(2**power for power in range(12))]:
        restore(before, disk.path)
        disk.leave_free(pages)
        code, printed = run(*command, before=[disk.join, make_it_quick])
        disk.leave_free(PLENTY)
        if code != 2:
            assert pages, printed
            return
        assert "cannot be written" in printed and "No space left" in printed and "Traceback" not in printed, printed
        yield files_in(disk.path)
    pytest.fail("It never had room enough.")


@pytest.mark.parametrize("job", jobs.WRITERS)
def test_a_full_disk_spoils_nothing(job):
    command, before = job(), files_in()
    with disk_at(".") as disk:
        assert run(*command, before=[make_it_quick])[0] == 0
        for found in out_of_room(command, disk):
            assert_whole(found, before, files_in())
        assert files_in(disk.path) == files_in()


@pytest.mark.parametrize(("job", "left"), [(jobs.compare_after_a_pass, set()), (jobs.report_after_a_pass, {"earlier"})])
def test_a_full_disk_leaves_no_stale_pass_and_loses_no_saved_run(job, left):
    command, before = job(), files_in()
    with disk_at(".") as disk:
        for found in out_of_room(command, disk):
            assert runs_in(found) == left
            assert found == before or not left
        assert runs_in(files_in(disk.path)) == {"later"}


def test_a_checkpoint_that_does_not_fit_is_written_later_without_training_again():
    command = jobs.train()
    with disk_at(".") as disk:
        process = Process(*command, before=[disk.join, make_it_quick, partial(pause_before, ".m.pt.partial")])
        process.wait_until_it_prints("Paused.")
        disk.leave_free(0)
        process.go_on()
        assert (process.wait(), "m.pt: cannot be written" in process.printed) == (2, True)
        disk.leave_free(PLENTY)
        code, printed = run(*command, before=[disk.join, make_it_quick])
        assert (code, "Epoch" in printed) == (0, False)
        assert run(*command, before=[make_it_quick])[0] == 0
        assert files_in(disk.path) == files_in()


@pytest.mark.parametrize("spoil", [lambda disk: disk.leave_free(0), lambda disk: disk.make_read_only()])
@pytest.mark.parametrize(
    "command",
    [
        ("compare", "old", "new", *FACTORY, "--out", "disk"),
        ("predict", "new", *FACTORY, "-o", "disk/out.txt"),
        ("calibrate", "old", "new", *FACTORY, "-o", "disk/checks.yaml"),
        (*jobs.TRAIN, "-o", "disk/m.pt"),
    ],
    ids=lambda command: command[0],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(command, spoil):
    jobs.train(), write_models(), jobs.write("disk/notes.txt", "mine")
    with disk_at("disk") as disk:
        spoil(disk)
        code, printed = run(*command, before=[disk.join])
    assert (code, "cannot be written" in printed) == (2, True), printed
    assert not calls() and "Training" not in printed


@pytest.mark.parametrize("job", [jobs.train, jobs.patch])
def test_too_little_room_is_found_before_the_work(job):
    command = job()
    with disk_at(".") as disk:
        disk.leave_free(4)
        code, printed = run(*command, before=[disk.join, make_it_quick])
    assert (code, printed.startswith("Error: "), "0.02 are free" in printed) == (2, True, True), printed


def test_a_disk_that_fills_while_an_export_is_quantized():
    command, before = jobs.compress(), files_in()
    with disk_at(".") as disk:
        disk.leave_free(16)
        code, printed = run(*command, "--int8", before=[disk.join])
        assert (code, "smaller: cannot be written" in printed, files_in(disk.path) == before) == (2, True, True), (
            printed
        )


def test_a_pass_that_cannot_be_removed_is_no_verdict():
    command = jobs.compare_after_a_pass()
    with disk_at(".") as disk:
        disk.make_read_only()
        code, printed = run(*command, before=[disk.join])
    assert (code, "result.json: cannot be written (Read-only" in printed) == (2, True)


@pytest.mark.parametrize("spoil", [lambda disk: disk.leave_free(2), lambda disk: disk.make_read_only()])
def test_a_cache_that_is_full_or_read_only_still_gives_what_it_has(spoil):
    write_models()
    assert run("predict", "old", *FACTORY, "-o", "old.jsonl")[0] == 0
    Path("calls").unlink()
    with disk_at(os.environ["REGRESS_CACHE_DIR"]) as disk:
        spoil(disk)
        code, printed = run("compare", "old", "new", *FACTORY, before=[disk.join])
        assert all(files_in(disk.path).values())
    assert (code, printed.count("will not be cached")) == (1, 1), printed
    assert {model for model, _ in calls()} == {"new"}
