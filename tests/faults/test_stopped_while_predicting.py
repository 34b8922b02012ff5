"""A comparison that ends halfway through the new model, by the model's doing or from outside."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.faults.jobs import COMPARE, files_in
from tests.faults.models import FACTORY, TEXTS, calls, write_models
from tests.faults.process import Process, run, wait_until
from tests.helpers import ROOT, classification

REGRESS = Path(sysconfig.get_path("scripts"), "regress")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ("stop_now('SIGKILL')", -9, ""),
        ("stop_now('SIGTERM')", 2, "Interrupted."),
        ("stop_now('Ctrl-C')", 2, "Interrupted."),
        ("1 / 0", 2, "ZeroDivisionError"),
        ("raise MemoryError", 2, "ran out of memory"),
        ("raise GeneratorExit", 2, "GeneratorExit"),
        ("outputs.pop()", 2, "gave 0 outputs for 1 inputs"),
        ("sys.exit(0)", 2, "SystemExit"),
        ("os._exit(0)", 2, "ended with code 0 before"),
        ("ctypes.CDLL(None).exit(1)", 2, "ended with code 1 before"),
        ("os.kill(os.getpid(), signal.SIGKILL)", 2, "may have run out of memory"),
    ],
)
def test_no_verdict_is_left_and_no_finished_batch_runs_again(fault, code, message, monkeypatch):
    write_models()
    assert run("compare", "old", "old", *FACTORY)[0] == 0
    monkeypatch.setenv("FAULT", fault)
    ended_with, printed = run("compare", "old", "new", *FACTORY)
    assert (ended_with, message in printed) == (code, True), printed
    assert not files_in("regress-report", hidden=False)

    finished = calls()[:12]
    Path("calls").unlink()
    monkeypatch.delenv("FAULT")
    assert run("compare", "old", "new", *FACTORY)[0] == 1
    assert finished + calls() == [(model, text) for model in ("old", "new") for text in TEXTS]


@pytest.mark.slow
@pytest.mark.parametrize("again", [True, False])
def test_a_model_that_swallows_ctrl_c_has_not_passed_and_the_second_ends_it(again, monkeypatch):
    write_models()
    monkeypatch.setenv("FAULT", "try: stop_now('Ctrl-C')\nexcept BaseException: pause_now()")
    process = Process("compare", "new", "new", *FACTORY)
    process.wait_until_it_prints("Paused.")
    process.stop("Ctrl-C") if again else process.go_on()
    assert (process.wait(), "PASSED" in process.printed) == (2, not again)


@pytest.mark.slow
def test_a_kill_leaves_no_process_running(monkeypatch):
    write_models()
    monkeypatch.setenv("FAULT", "Path('pid').write_text(str(os.getpid())); pause_now()")
    process = Process("compare", "old", "new", *FACTORY)
    process.wait_until_it_prints("Paused.")
    memory = Path(f"/proc/{Path('pid').read_text()}/statm").open("rb", buffering=0)  # noqa: SIM115

    def has_ended():
        try:
            return os.pread(memory.fileno(), 2, 0) == b"0 "  # nobody has collected it yet
        except ProcessLookupError:
            return True

    with memory:
        assert not has_ended()
        process.stop("SIGKILL")
        wait_until(has_ended)


def test_the_installed_command_does_not_pass_a_model_that_ends_the_process():
    write_models()
    environment = os.environ | {"FAULT": "os._exit(0)", "PYTHONPATH": str(ROOT)}
    ended = subprocess.run([REGRESS, "compare", "old", "new", *FACTORY], env=environment, capture_output=True)
    assert (ended.returncode, b"ended with code 0" in ended.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("redirection", "broken", "code", "message"),
    [
        ("> /dev/full", 0, 2, "cannot be written (No space left on device)"),
        ("> /dev/full 2>&1", 0, 2, ""),
        ("", 0, 2, "cannot be written (Broken pipe)"),
        (">&- 2>&-", 0, 0, ""),
        (">&- 2>&-", 5, 1, ""),
    ],
)
def test_a_verdict_that_cannot_be_printed(redirection, broken, code, message):
    """An output that the caller closed is not wanted. One that fails is a fault."""
    classification(kept=5, broken=broken)
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", REGRESS, *COMPARE]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (ended.returncode, message in ended.stderr, "Traceback" in ended.stderr) == (code, True, False), ended.stderr
    assert len(files_in("regress-report")) == 5
