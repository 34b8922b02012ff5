import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import regress
from regress.errors import RegressError
from tests.helpers import LENIENT, case_files, classification, judged, write

FILES = {"result.json", "report.html", "summary.md", "junit.xml", "run.jsonl"}
COMPARE = ("compare", "old.txt", "new.txt", "--suite", "gold.jsonl")


def files_in(folder="regress-report"):
    return {path.name for path in Path(folder).iterdir()}


def test_exit_codes_and_reports(cli):
    classification(kept=99, broken=1)
    code, printed = cli(*COMPARE)
    assert (code, "PASSED" in printed, files_in()) == (0, True, FILES)
    classification(kept=9, broken=1)
    code, printed = cli(*COMPARE)
    assert code == 1
    assert "BLOCKED  accuracy.nfr is 10.00%, and must be at most 3%." in printed


@pytest.mark.parametrize(
    "arguments",
    [
        ("compare", "old.txt", "absent.txt", "--suite", "gold.jsonl"),
        ("compare", "old.txt", "new.txt"),
        ("compare", "old.txt", "--suite", "gold.jsonl"),
        (*COMPARE, "--checks", "absent.yaml"),
        (*COMPARE, "--waivers", "absent.yaml"),
        (*COMPARE, "--chekcs", "strict"),
        (*COMPARE, "--task", "parsing"),
        (*COMPARE, "--label-map", "caf\udce9=a"),
        (*COMPARE, "--column", "lable=x"),
    ],
)
@pytest.mark.parametrize("out", ["regress-report", "by-flag", "by-file"])
def test_a_failed_run_leaves_no_earlier_pass(cli, arguments, out):
    classification(kept=5)
    flag = ["--out", out] if out == "by-flag" else []
    write("regress.yaml", f"out: {out}\n" if out == "by-file" else "")
    assert cli(*COMPARE, *flag)[0] == 0
    write(f"{out}/notes.txt", "mine")
    assert cli(*arguments, *flag)[0] == 2
    assert files_in(out) == {"notes.txt"}


@pytest.mark.parametrize(
    "config", ["out: 'mine'  # here\nsuit: x\n", "{out : mine,\n suit: x}", "out: mine\n\tsuit: x\n"]
)
def test_a_broken_config_leaves_no_earlier_pass(cli, config):
    classification(kept=5)
    assert cli(*COMPARE, "--out", "mine")[0] == 0
    write("regress.yaml", config)
    code, printed = cli(*COMPARE)
    assert (code, files_in("mine")) == (2, set())
    assert "regress.yaml, line 2: " in printed


@pytest.mark.parametrize("failure", [ZeroDivisionError(), SystemExit(0), KeyboardInterrupt(), BrokenPipeError(32, "")])
def test_a_crash_is_never_a_verdict(monkeypatch, failure):
    from regress.cli import run
    from regress.reports import folder

    def crash(_):
        raise failure

    classification(kept=5)
    monkeypatch.setitem(folder.REPORTS, "junit.xml", crash)
    monkeypatch.setattr(sys, "stdout", sys.stdout)  # click wraps the streams after a broken pipe
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    assert (run(list(COMPARE)), files_in()) == (2, set())


def test_an_input_is_never_overwritten_by_a_report(cli):
    classification(kept=5)
    Path("gold.jsonl").rename("run.jsonl")
    assert cli("compare", "old.txt", "new.txt", "--suite", "run.jsonl", "--out", ".")[0] == 2
    assert Path("run.jsonl").exists()


def test_the_config_makes_the_bare_command_work_and_a_flag_beats_it(cli):
    classification(kept=9, broken=1)
    write("new.txt", Path("new.txt").read_text().replace("no", "off"))
    write("lenient.yaml", LENIENT)
    write(
        "regress.yaml",
        "suite: gold.jsonl\nchecks: lenient.yaml\nold: old.txt\nnew:\n  model: new.txt\n  label_map: {off: no}\n",
    )
    assert cli("compare")[0] == 0
    assert regress.compare().metrics["accuracy"].negative_flips == 1
    assert cli("compare", "--checks", "classification")[0] == 1
    assert regress.compare(new="old.txt", checks="classification").passed


def test_identical_models_are_said_first_in_every_report(cli):
    classification(kept=5)
    assert cli(*COMPARE)[1].startswith("Note: Old and new have identical bytes.")
    for name in FILES - {"run.jsonl"}:
        assert "identical bytes" in Path("regress-report", name).read_text()


def test_the_recorded_command_repeats_the_run(cli):
    import shlex

    gold, old, new = case_files("dep_gold_punct_and_subtypes")
    first = regress.compare(old, new, suite=gold, punctuation="include", label_map={"a b": "c"}, cache=False)
    cli(*shlex.split(first.command)[1:])
    again = json.loads(Path("regress-report/result.json").read_text())
    assert (again["metrics"]["uas"]["total"], again["command"].count("--")) == (first.metrics["uas"].total, 4)


def test_python_writes_reports_only_on_request_and_refuses_unknown_options():
    classification(kept=5)
    regress.compare("old.txt", "new.txt", suite="gold.jsonl")
    assert not Path("regress-report").exists()
    regress.compare(Path("old.txt"), Path("new.txt"), suite=Path("gold.jsonl"), out="there")
    assert files_in("there") == FILES
    with pytest.raises(RegressError, match="Did you mean `device`"):
        regress.compare("old.txt", "new.txt", suite="gold.jsonl", devise="cpu")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(COMPARE, {"torch", "transformers", "scipy"}), (("--help",), {"torch", "numpy", "jinja2"})],
)
def test_light_commands_import_no_heavy_library(arguments, unwanted):
    classification(kept=5)
    script = f"import sys, regress.cli; assert regress.cli.run({list(arguments)}) == 0; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in modules
    assert unwanted.isdisjoint(modules)


@pytest.mark.parametrize("value", [True, False])
def test_the_recorded_command_can_be_typed(cli, value):
    classification(kept=5)
    command = judged(allow_unwritable=value, chat=value, cache=value, costs=False, cost_seconds=2).command
    assert cli(*shlex.split(command)[1:])[0] == 0
