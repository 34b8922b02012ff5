"""The composite action's shell steps, run for real against a local stand-in for GitHub's API."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT, classification, write

ACTION_FOLDER = ROOT / ".github/actions/compare"
ACTION = yaml.safe_load((ACTION_FOLDER / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}


class Api(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        if page := re.fullmatch(r"/repos/team/repo/issues/7/comments\?per_page=100&page=(\d)", self.path):
            self.answer(200, self.server.comments[100 * (int(page[1]) - 1) :][:100])
        else:
            self.answer(403, {})

    def do_POST(self):
        body, comments = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.comments
        if self.headers["Authorization"] != "Bearer may-write":
            self.answer(403, {})
            return
        if self.command == "POST":
            comments.append({"id": len(comments), "user": {"login": "actions", "type": "Bot"}, **body})
        else:
            comments[int(self.path.removeprefix("/repos/team/repo/issues/comments/"))].update(body)
        self.answer(200, {})

    do_PATCH = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        pasted = {"user": {"login": "visitor", "type": "User"}, "body": "<!-- regress regress-report -->"}
        server.comments = [{"id": number, **pasted} for number in range(150)]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_step(name, inputs, api=None, first_on_path="", action_folder=ACTION_FOLDER):
    """As the runner would: expressions filled into the environment, and the script given to bash."""
    outputs = (
        dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())
        if Path("outputs").exists()
        else {}
    )
    defaults = {key: value["default"] for key, value in ACTION["inputs"].items()} | {"token": "may-write"}
    context = {f"inputs.{key}": value for key, value in (defaults | inputs).items()} | {
        "runner.temp": str(Path("temp").resolve()),
        "github.event.pull_request.number": "7",
        "steps.compare.outputs.result": outputs.get("result", ""),
        "steps.upload.outputs.artifact-url": "https://example.com/artifact" if "result" in outputs else "",
    }
    environment = {
        key: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], value)
        for key, value in STEPS[name]["env"].items()
    }
    environment |= {
        "PATH": os.pathsep.join(filter(None, [first_on_path, str(Path(sys.executable).parent), os.defpath])),
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(action_folder),
        "GITHUB_OUTPUT": str(write("outputs", "")) if name == "compare" else "",
        "GITHUB_REPOSITORY": "team/repo",
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}" if api else "",
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_one_comment_follows_the_verdict_through_a_pass_a_block_and_an_error(api):
    new = "-new $(touch ran); `touch ran` 'model'.txt"
    inputs = {"old": "old.txt", "new": new, "suite": "gold.jsonl", "arguments": "--label-map\nnot used=$(touch ran)\n"}
    for broken, code, words in ((0, 0, "PASSED"), (5, 1, "accuracy.nfr is 50.00%"), (None, 2, "could not judge")):
        classification(kept=5, broken=broken or 0)
        write(new, "" if broken is None else Path("new.txt").read_text())
        assert run_step("compare", inputs).returncode == code
        assert run_step("comment", inputs, api).returncode == 0
        [comment] = api.comments[150:]
        assert words in comment["body"]
        assert ("Download the report" in comment["body"]) == (code != 2)
    assert not Path("ran").exists()


def test_each_line_of_new_is_a_candidate():
    classification(kept=5, broken=5)
    inputs = {"old": "old.txt", "new": "old.txt\nnew.txt\n", "suite": "gold.jsonl"}
    assert run_step("compare", inputs).returncode == 1
    assert "1 of 2 candidates passes" in Path("outputs").read_text()
    assert run_step("compare", inputs | {"new": "old.txt\n\n"}).returncode == 2


def test_a_token_that_cannot_write_only_warns(api):
    step = run_step("comment", {"token": "read-only"}, api)
    assert (step.returncode, step.stdout.startswith("::warning::"), len(api.comments)) == (0, True, 150)


def test_the_install_step_hands_pip_each_requirement_as_typed():
    write("bin/python", '#!/bin/bash\nprintf "%s\\n" "${@:6}"\n').chmod(0o755)
    stand_in = str(Path("bin").resolve())
    assert (
        run_step("install", {"install": "a; touch ran\n\n$(b)"}, first_on_path=stand_in).stdout
        == "a; touch ran\n$(b)\n"
    )
    assert Path(run_step("install", {}, first_on_path=stand_in).stdout.strip()).resolve() == ROOT.resolve()
    assert run_step("install", {}, first_on_path=stand_in, action_folder=Path("a/b/c")).returncode == 2


def test_no_script_holds_an_expression():
    assert len(STEPS) == 3
    assert not any("${{" in step["run"] for step in STEPS.values())


@pytest.mark.skipif(not shutil.which("actionlint") and "CI" not in os.environ, reason="needs actionlint")
def test_actionlint_accepts_every_workflow_and_the_action(cli):
    classification(kept=5)
    cli("init")
    Path(".git").mkdir()
    for path in (ROOT / ".github/examples/release.yml", ROOT / ".github/workflows/ci.yml"):
        shutil.copy(path, ".github/workflows")
    shutil.copy(ROOT / ".github/actionlint.yaml", ".github")
    # actionlint reads only an action's inputs and outputs, so its steps are checked as a reusable workflow.
    called = {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    write(".github/workflows/steps.yml", yaml.safe_dump({"on": called, "jobs": {"steps": job}}, width=200))
    linted = subprocess.run(["actionlint", "-verbose"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
    assert "Found 0 errors in 4 files" in linted.stderr
