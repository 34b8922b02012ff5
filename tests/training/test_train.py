import re
import sys
from pathlib import Path

import pytest

import regress
from regress.cli import run
from regress.demo.treebank import treebank
from regress.models.checkpoint import read_weights
from regress.tasks import TASKS
from regress.tasks.suite import load_suite
from regress.training.loop import Epoch, Schedule
from regress.training.presets import PRESETS, Preset
from regress.training.progress import training_progress
from tests.models.parsers import SIZES

TRAIN = ["train", "--arch", "biaffine", "--train", "train.conllu", "--dev", "dev.conllu", "--device", "cpu"]
QUICK = [*TRAIN, "--epochs", "1", "--fraction", "0.2"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(
        PRESETS["biaffine"], "small", Preset(SIZES, Schedule(epochs=6, batch_tokens=150, learning_rate=0.03))
    )
    Path("train.conllu").write_text(treebank("train", {"office": 200}))
    Path("dev.conllu").write_text(treebank("dev", {"office": 40}))


def remove_tags(name: str, words: int = 0) -> None:
    """From so many words at the start of the file, or from all."""
    Path(name).write_text(re.sub(r"\t_\t[A-Z]+\t", "\t_\t_\t", Path(name).read_text(), count=words))


def test_the_checkpoint_has_learned_and_scores_what_the_command_says(capsys):
    assert run([*TRAIN, "-o", "models/parser.pt"]) == 0
    dev = load_suite("dev.conllu")
    trees = regress.load("models/parser.pt", device="cpu").predict(dev.inputs)
    las = TASKS["dependency"].judge(dev, trees).correct["las"].mean()
    printed = capsys.readouterr()
    assert las > 0.9
    assert f"dev LAS {las:.2%}" in printed.out
    assert re.findall(r"^Epoch (\d)/6", printed.err, re.MULTILINE) == list("123456")
    assert "\x1b" not in printed.err
    assert [path.name for path in Path("models").iterdir()] == ["parser.pt"]


def test_the_same_seed_writes_the_same_bytes_and_another_seed_other_weights():
    for name, seed in [("a.pt", "1"), ("b.pt", "1"), ("c.pt", "2")]:
        assert run([*QUICK, "--seed", seed, "-o", name]) == 0
    assert Path("a.pt").read_bytes() == Path("b.pt").read_bytes()
    first, other = (read_weights(Path(name))["weights"]["arc_form.weight"] for name in ("a.pt", "c.pt"))
    assert not first.equal(other)


def test_fraction_and_epochs_are_obeyed(capsys):
    assert run([*QUICK, "-o", "m.pt"]) == 0
    printed = capsys.readouterr().err
    assert "on 40 sentences with UPOS" in printed
    assert printed.count("Epoch") == 1


def test_data_without_tags_trains_a_parser_that_needs_none():
    remove_tags("train.conllu")
    assert run([*QUICK, "-o", "m.pt"]) == 0
    assert len(regress.load("m.pt").predict([["We", "sent", "it"]])[0].heads) == 3


@pytest.mark.parametrize("name", ["train.conllu", "dev.conllu"])
def test_a_sentence_without_tags_in_tagged_data_is_refused_before_training(name, capsys):
    remove_tags(name, words=len(load_suite(name).inputs[0].words))
    assert run([*QUICK, "-o", "m.pt"]) == 2
    assert capsys.readouterr().err.startswith(f"Error: {name}, line 1: sentence")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fraction", "0"], "--fraction"),
        (["--fraction", "80"], "--fraction"),
        (["--fraction", "nan"], "--fraction"),
        (["--fraction", "0.001"], "leaves none of its 200 sentences"),
        (["--epochs", "0"], "--epochs"),
        (["--seed", "-1"], "--seed"),
        (["--preset", "huge"], "--preset"),
        (["--device", "abacus"], "no device `abacus`"),
        (["--dev", "gone.conllu"], "gone.conllu: there is no such file"),
        (["-o", "."], "this is a folder"),
        (["-o", "dev.conllu"], "would overwrite this data"),
        (["-o", "dev.conllu/m.pt"], "cannot be written"),
        (["-o", "m" * 250], "cannot be written"),
    ],
)
def test_a_bad_option_is_refused_before_training(options, message, capsys):
    assert run([*TRAIN, "-o", "m.pt", *options]) == 2
    printed = capsys.readouterr().err
    assert message in printed
    assert "Training" not in printed
    assert "Traceback" not in printed
    assert sorted(path.name for path in Path().iterdir()) == ["dev.conllu", "train.conllu"]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with training_progress(epochs=2) as observer:
        observer.step_done(0.5)
        observer.epoch_done(Epoch(1, 0.25, {"las": 0.8}, 3.0), is_best=True)
    printed = capsys.readouterr().err
    assert " 50%" in printed
    assert "Epoch 1/2: loss 0.250, dev LAS 80.00%" in printed
