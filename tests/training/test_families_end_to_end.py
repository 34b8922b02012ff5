"""Each family through the commands: train, resume, distil, combine and compare."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
import torch

import regress
from regress.cli import run
from regress.demo.treebank import treebank
from regress.models.checkpoint import read_weights
from regress.models.parsers.ensemble import FAMILIES
from regress.tasks.suite import load_suite
from regress.training.loop import Schedule
from regress.training.presets import PRESETS, Preset
from regress.training.resuming import ResumeFile
from tests.models import parsers, tiny
from tests.models.checkpoints import saved

SCHEDULE = Schedule(epochs=3, batch_tokens=100, learning_rate=0.03)


def requests(count: int) -> str:
    chance = random.Random(count)
    animals, places = (
        chance.choices(["cat", "dog", "big dog"], k=count),
        chance.choices(["tree", "", "a tree"], k=count),
    )
    return "".join(
        f"[IN:FIND {animal} on [SL:PLACE {place} ] ]\n" if place else f"[IN:CALL the [SL:PET {animal} ] ]\n"
        for animal, place in zip(animals, places, strict=True)
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path / "cache"))
    for arch, sizes in parsers.FAMILY_SIZES.items():
        monkeypatch.setitem(PRESETS[arch], "small", Preset(sizes, SCHEDULE))
    wider = msgspec.structs.replace(parsers.FAMILY_SIZES["seq2seq"], decoder=24, layers=1)
    monkeypatch.setitem(PRESETS["seq2seq"], "small", Preset(wider, replace(SCHEDULE, batch_tokens=50)))
    for name, count in [("train", 120), ("dev", 20)]:
        Path(f"{name}.conllu").write_text(treebank(name, {"office": count}))
        Path(f"{name}.top").write_text(requests(2 * count))


def train(arch: str, output: str, *options: str) -> int:
    kind = "top" if arch == "seq2seq" else "conllu"
    data = ["--train", f"train.{kind}", "--dev", f"dev.{kind}"]
    return run(["train", "--arch", arch, *data, "--device", "cpu", "-o", output, *options])


QUICK = ["--fraction", "0.1", "--epochs", "2"]


def compare(old: str, new: str, suite: str, *options: str) -> dict:
    assert run(["compare", old, new, "--suite", suite, "--device", "cpu", *options]) in (0, 1)
    return json.loads(Path("regress-report/result.json").read_text())["metrics"]


def save(name: str, arch: str, seed: int = 0, **sizes) -> str:
    saved(parsers.random_model(arch, seed, **sizes), name, seed=seed)
    return name


def test_stackptr_learns_from_biaffine_and_is_compared_with_it():
    assert train("biaffine", "old.pt") == train("stackptr", "new.pt", "--teacher", "old.pt") == 0
    uas = compare("old.pt", "new.pt", "dev.conllu")["uas"]
    assert min(uas["old"], uas["new"]) > 0.75


def test_seq2seq_learns_and_is_compared_with_a_hugging_face_model():
    assert train("seq2seq", "old.pt") == 0
    tiny.save(tiny.writer("t5"), Path("t5"))
    em = compare("old.pt", "t5", "dev.top", "--allow-unwritable", "--max-new-tokens", "4")["em"]
    assert (em["old"], em["new"]) == (1, 0)


def test_a_student_learns_its_teachers_outputs_and_gold_where_those_are_malformed(capsys):
    lines = Path("train.top").read_text().replace("SL:PET", "SL:ANIMAL").split("\n")
    Path("teacher.txt").write_text("\n".join([lines[0][:-2], *lines[1:]]))
    assert train("seq2seq", "m.pt", "--teacher", "teacher.txt") == 0
    assert "239 outputs of teacher.txt. The other 1 are malformed" in capsys.readouterr().err
    assert regress.load("m.pt").predict(["the cat"]) == ["[IN:CALL the [SL:ANIMAL cat ] ]"]


def test_a_teacher_for_another_task_is_refused(capsys):
    assert train("seq2seq", "m.pt", "--teacher", save("parser.pt", "biaffine")) == 2
    assert "this model does dependency, and the task is semantic" in capsys.readouterr().err


def interrupted(monkeypatch, *arguments: str) -> None:
    def save_and_die(self, state, save=ResumeFile.save):
        save(self, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ResumeFile, "save", save_and_die)
        assert train(*arguments) == 2


@pytest.mark.parametrize("arch", FAMILIES)
def test_a_resumed_training_writes_the_same_bytes(arch, monkeypatch, capsys):
    assert train(arch, "whole.pt", *QUICK) == 0
    interrupted(monkeypatch, arch, "m.pt", *QUICK)
    assert not Path("m.pt").exists()
    capsys.readouterr()
    assert train(arch, "m.pt", *QUICK) == 0
    assert capsys.readouterr().err.count("Epoch") == 1
    assert Path("m.pt").read_bytes() == Path("whole.pt").read_bytes()
    assert not Path("m.pt.resume").exists()


def test_the_state_of_another_training_is_never_resumed(monkeypatch, capsys):
    interrupted(monkeypatch, "seq2seq", "m.pt", *QUICK)
    assert train("seq2seq", "m.pt", *QUICK, "--seed", "1") == 2
    assert "m.pt.resume: this is an unfinished training with other data or options" in capsys.readouterr().err
    Path("m.pt.resume").write_bytes(b"half")
    assert train("seq2seq", "m.pt", *QUICK) == 2
    assert "damaged" in capsys.readouterr().err


@pytest.mark.parametrize(("arch", "share"), [("biaffine", 0.0), ("stackptr", 0.1), ("seq2seq", 0.1)])
def test_a_checkpoint_holds_its_pretrained_encoder(arch, share, monkeypatch):
    preset = Preset(parsers.FAMILY_SIZES[arch], replace(SCHEDULE, pretrained_share=share))
    monkeypatch.setitem(PRESETS[arch], "small", preset)
    network = tiny.network("masked", "roberta")
    tiny.save(network, Path("encoder"))
    assert train(arch, "m.pt", *QUICK, "--encoder", "encoder") == 0
    shutil.rmtree("encoder")

    name = "encoder.layer.0.output.dense.weight"
    saved = read_weights(Path("m.pt"))["weights"][f"encoder.pretrained.network.{name}"]
    assert saved.equal(network.roberta.get_parameter(name)) == (share == 0)
    model, inputs = regress.load("m.pt"), load_suite("dev.top" if arch == "seq2seq" else "dev.conllu").inputs[:4]
    together = model.propose(inputs, "dropout", count=3, p=0.2)
    alone = [model.propose([item], "dropout", count=3, p=0.2)[0] for item in inputs]
    assert list(map(dict, together)) == [pytest.approx(dict(own), abs=1e-3) for own in alone]


def test_an_encoder_that_is_not_one_is_refused(capsys):
    assert train("biaffine", "m.pt", "--encoder", "dev.conllu") == 2
    assert "not a Hugging Face model" in capsys.readouterr().err


@pytest.mark.parametrize("arch", FAMILIES)
def test_an_ensemble_is_a_checkpoint_like_any_other(arch):
    inputs, golds = parsers.data_for(arch)
    assert run(["ensemble", save("a.pt", arch), save("b.pt", arch, 1), "-o", "two.pt"]) == 0
    assert run(["ensemble", "two.pt", "two.pt", "-o", "four.pt"]) == 0
    one, two, four = (regress.load(name).score(inputs[:1], [golds[:1]])[0] for name in ("a.pt", "two.pt", "four.pt"))
    assert one != pytest.approx(two, abs=1e-3)
    assert four == pytest.approx(two, abs=1e-4)
    assert all(map(FAMILIES[arch].is_valid, inputs, regress.load("two.pt").predict(inputs)))
    assert len(read_weights(Path("four.pt"))["config"]["members"]) == 4


def test_weights_are_averaged_with_a_warning_about_seeds(capsys):
    assert (
        run(["ensemble", save("a.pt", "stackptr"), save("b.pt", "stackptr", 1), "--average-weights", "-o", "m.pt"]) == 0
    )
    first, second, mean = (read_weights(Path(name))["weights"] for name in ("a.pt", "b.pt", "m.pt"))
    torch.testing.assert_close(mean, {name: (first[name] + second[name]) / 2 for name in first})
    assert "different seeds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "two or more"),
        (["stack.pt"], "this is a stackptr model and a.pt is a biaffine model"),
        (["trained.pt"], "its labels are not those of a.pt"),
        (["wide.pt", "--average-weights"], "layer sizes"),
        (["dev.conllu"], "not a whole PyTorch file"),
        (["."], "not a checkpoint that regress wrote"),
        (["wide.pt", "-o", "wide.pt"], "would overwrite this model"),
    ],
)
def test_members_that_do_not_fit_are_refused(arguments, message, capsys):
    save("a.pt", "biaffine"), save("stack.pt", "stackptr"), save("wide.pt", "biaffine", arc=16)
    if "trained.pt" in arguments:
        train("biaffine", "trained.pt", *QUICK)
    assert run(["ensemble", "a.pt", "-o", "m.pt", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not Path("m.pt").exists()
