"""The files that regress wrote, after damage: results, checkpoints and patches."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import strategies as st

from fuzz.harness import edited_data, edited_text, read_or_refused, target
from regress.cli import cli
from regress.demo.treebank import treebank
from regress.models.checkpoint import read_weights
from tests.helpers import ROOT

STORED = ROOT / "fixtures" / "format-1"
WORDS = ["pass", "fail", "inconclusive", "warn", "gec", "uas", "cost.speedup", "active", "2020-01-01", "include"]


def command(*arguments):
    return cli.main(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture(scope="module")
def saved_runs(tmp_path_factory):
    """A folder of runs that all block, with between them a waiver, costs, a patch and several candidates."""
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("runs"), dirs_exist_ok=True)
    compare = ["compare", "biaffine.pt", "stackptr.pt", "--suite", "suite", "--no-cache", "--cost-seconds", "0.01"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("checks.yaml").write_text(
            "rules: [{metric: uas.old, min: 100%}, {metric: cost.speedup, min: 0.1, confidence: 95%}]"
        )
        Path("dev.conllu").write_text(treebank("dev", {"travel": 8}))
        compare += ["--checks", "checks.yaml"]
        assert command(*compare, "--out", "ranked", "biaffine.pt") == 1
        assert command(*compare, "--out", "one", "--patch", "p.pt", "--dev", "dev.conllu", "--max-nfr", "100%") == 1
    return folder


@pytest.mark.parametrize("name", ["one", "ranked"])
@target(st.data())
def test_a_damaged_result_never_turns_into_a_pass(saved_runs, name, data):
    text = (saved_runs / name / "result.json").read_text()
    as_data = edited_data([json.loads(text)], WORDS).map(lambda edited: json.dumps(edited).encode())
    shutil.copytree(saved_runs / name, "run", dirs_exist_ok=True)
    Path("run/result.json").write_bytes(data.draw(st.one_of(as_data, as_data, edited_text([text], WORDS))))
    with read_or_refused():
        assert command("verify", "run", saved_runs / "stackptr.pt") == 1
    with read_or_refused():
        command("waive", "t-travel-0002", "--run", "run", "--reason", "a", "--owner", "b", "--expires", "1d")
    Path("waivers.yaml").unlink(missing_ok=True)
    with read_or_refused():
        assert command("report", "run") == 1


def same(first, second):
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    return first.equal(second) if isinstance(first, torch.Tensor) else first == second


@pytest.mark.parametrize("name", ["biaffine.pt", "patched.pt"])
@target(st.randoms(use_true_random=True))
def test_a_damaged_checkpoint_is_refused_or_holds_the_same(name, random):
    content = bytearray((STORED / name).read_bytes())
    directory = content.rindex(b"/data.pkl") - 100  # the archive's list of its files, which has no checksum
    place = random.randrange(random.choice([0, directory]), len(content))
    flipped = bytes([content[place] ^ 1 << random.randrange(8)])
    content[place : place + random.choice([1, 1, 1, 1, 512, len(content)])] = random.choice([flipped, bytes(512), b""])
    Path(name).write_bytes(content)
    with read_or_refused():
        assert same(read_weights(Path(name)), read_weights(STORED / name))
