"""One run is held at the worst moment while another starts."""

from functools import partial
from pathlib import Path

import pytest

from regress.gate.waivers import read_waivers
from regress.tasks.suite import load_suite
from tests.faults import jobs
from tests.faults.jobs import files_in, make_it_quick, runs_in
from tests.faults.models import FACTORY, write_models
from tests.faults.process import Process, pause_before, run
from tests.helpers import write

pytestmark = pytest.mark.slow


def held_before(name, *command):
    process = Process(*command, before=[make_it_quick, partial(pause_before, name)])
    process.wait_until_it_prints("Paused.")
    return process


def in_turn(first, *command):
    """The exit codes of the held process, and of a command that has to wait for it."""
    second = Process(*command)
    second.wait_until_it_prints("Waiting for another run")
    first.go_on()
    return first.wait(), second.wait()


def test_a_report_folder_holds_the_run_that_ended_last():
    later = jobs.compare_after_a_pass()
    first = held_before("regress-report/.regress.partial/result.json", *jobs.COMPARE, "--checks", "earlier.yaml")
    assert in_turn(first, *later) == (0, 1)
    assert runs_in(files_in()) == {"later"}


def test_a_run_that_fails_does_not_end_on_the_others_pass(monkeypatch):
    write_models()
    monkeypatch.setenv("FAULT", "pause_now()")
    first = Process("compare", "new", "new", *FACTORY)
    first.wait_until_it_prints("Paused.")
    assert in_turn(first, "compare", "old", "absent.jsonl", *FACTORY) == (0, 2)
    assert not files_in("regress-report")


def test_a_run_goes_on_when_another_has_finished_its_cache_entry(monkeypatch):
    write_models()
    monkeypatch.setenv("FAULT", "pause_now()")
    first = Process("predict", "new", *FACTORY, "-o", "first.txt")
    first.wait_until_it_prints("Paused.")
    monkeypatch.delenv("FAULT")
    code, printed = run("predict", "new", *FACTORY, "-o", "second.txt")
    first.go_on()
    assert (code, first.wait()) == (0, 0), printed
    assert Path("first.txt").read_text().split() == Path("second.txt").read_text().split() == list("bbababab")


def test_no_waiver_is_lost():
    command = jobs.waive()
    Path("waivers.yaml").unlink()
    assert in_turn(held_before("waivers.yaml", "waive", "e8", *jobs.WHY), *command) == (0, 0)
    assert [waiver.example for waiver in read_waivers(Path("waivers.yaml"))] == ["e8", "e9"]


def test_two_suites_are_not_frozen_into_one_folder():
    first = held_before("suite/examples.jsonl", *jobs.freeze())
    assert in_turn(first, "freeze", write("other.csv", "text,label\na,b\n"), "-o", "suite") == (0, 2)
    assert load_suite("suite").hash == load_suite("gold.jsonl").hash


def test_a_second_training_of_the_same_checkpoint_is_refused():
    command = jobs.train()
    first = held_before("m.pt.resume", *command)
    code, printed = run(*command, "--seed", "1", before=[make_it_quick])
    first.go_on()
    assert (code, "another run of regress" in printed, "Epoch" in printed, first.wait()) == (2, True, False, 0)
    assert run(*command, "-o", "alone.pt", before=[make_it_quick])[0] == 0
    assert Path("m.pt").read_bytes() == Path("alone.pt").read_bytes()
