from collections import Counter
from pathlib import Path

import pytest
import torch

import regress
from regress.models.checkpoint import read_weights
from regress.models.gector.tags import DELETE, KEEP, UNKNOWN
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.training.gector import vocabulary
from regress.training.gector_loss import Distillation, Learner, Teacher
from regress.training.loop import Schedule
from regress.training.presets import PRESETS, GectorSizes, Preset
from tests.helpers import write
from tests.models import checkpoints, correctors

DATA = ["--train", "train.tsv", "--dev", "dev.tsv", "--device", "cpu"]
TRAIN = ["train", "--arch", "gector", *DATA]
RULES = "rules:\n  - {metric: f05.new, min: 90%}\n"


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    schedule = Schedule(epochs=2, batch_tokens=100, learning_rate=0.03, pretrained_share=0.3)
    monkeypatch.setitem(PRESETS["gector"], "small", Preset(GectorSizes(least_count=2, trained_layers=1), schedule))
    write("train.tsv", correctors.pairs(300, seed=0))
    write("dev.tsv", correctors.pairs(15, seed=1))
    correctors.encoder(Path("encoder"))


def sources(name):
    return load_suite(name, ReadOptions(task="gec")).inputs


def test_a_corrector_learns_and_so_do_its_student_and_its_pruned_copy(cli):
    code, printed = cli(*TRAIN, "--encoder", "encoder", "-o", "big.pt")
    assert code == 0
    saved = read_weights(Path("big.pt"))
    thresholds, scores = saved["config"]["thresholds"], saved["training"]["dev_scores"]
    assert thresholds.items() <= scores.items()
    assert f"dev F05 {scores['f05']:.2%}" in printed
    assert regress.load("big.pt").predict(["the big red dog on ran"]) == ["the red dogs on sat"]

    correctors.encoder(Path("small"), num_hidden_layers=1, hidden_size=24)
    assert cli(*TRAIN, "--encoder", "small", "--teacher", "big.pt", "-o", "student.pt")[0] == 0
    assert read_weights(Path("student.pt"))["config"]["tags"] == saved["config"]["tags"]
    assert cli("compress", "big.pt", "--drop-layers", 1, "--int8", *DATA, "-o", "pruned.pt")[0] == 0
    for name in ("student.pt", "pruned.pt"):
        result = regress.compare("big.pt", name, suite="dev.tsv", task="gec", checks=write("checks.yaml", RULES))
        assert result.verdict == "pass", result.scores
        assert result.scores["f05"].old == pytest.approx(scores["f05"])


def test_only_the_top_layers_change_and_a_seed_gives_the_same_bytes(cli):
    for name in ("a.pt", "b.pt"):
        assert cli(*TRAIN, "--encoder", "encoder", "--epochs", 1, "--fraction", 0.1, "-o", name)[0] == 0
    assert Path("a.pt").read_bytes() == Path("b.pt").read_bytes()
    before, after = correctors.corrector(Path("same")).state_dict(), read_weights(Path("a.pt"))["weights"]
    changed = {name for name in after if "network" in name and not after[name].equal(before[name])}
    assert changed
    assert all(".layer.1." in name for name in changed)


def test_a_teacher_with_no_scores_gives_its_outputs(cli):
    write("teacher.txt", "".join(" ".join(words) + " .\n" for words in sources("train.tsv")))
    quick = [*TRAIN, "--encoder", "encoder", "--epochs", 1, "--teacher", "teacher.txt", "-o", "m.pt"]
    assert "has no scores to weigh" in cli(*quick, "--keep-weight", 1)[1]
    assert cli(*quick)[0] == 0
    assert read_weights(Path("m.pt"))["config"]["tags"] == (KEEP, DELETE, UNKNOWN, "$APPEND_.")


@pytest.mark.parametrize("name", ["train.tsv", "dev.tsv"])
@pytest.mark.parametrize("command", [[*TRAIN, "--encoder", "encoder"], ["compress", "big.pt", "--int8", *DATA]])
def test_data_with_no_correction_is_refused(cli, command, name):
    checkpoints.saved(correctors.corrector(Path("encoder")), "big.pt")
    write(name, "source\treference\nthe cat\tthe cat\n")
    code, printed = cli(*command, "-o", "m.pt")
    assert (code, f"{name}: none of" in printed, "has a correction" in printed) == (2, True, True)


def test_the_vocabulary_has_the_commonest_tags_and_every_transformation():
    counts = Counter({KEEP: 9, "$APPEND_a": 3, "$APPEND_b": 5, "$REPLACE_c": 1, "$INFLECT_NN": 1})
    assert vocabulary(counts, GectorSizes(least_count=2, trained_layers=1))[3:] == (
        "$APPEND_b",
        "$APPEND_a",
        "$INFLECT_NN",
    )
    assert vocabulary(counts, GectorSizes(most_tags=4, least_count=1, trained_layers=1))[3:] == ("$APPEND_b",)


@torch.no_grad()
def test_the_loss_is_the_task_s_plus_the_distance_which_weighs_more_where_the_teacher_is_right(monkeypatch):
    monkeypatch.setattr("regress.training.gector_loss.TOP_TAGS", len(correctors.TAGS))
    student, teacher = correctors.corrector(Path("a")), Teacher(correctors.corrector(Path("b"), "roberta", 0.0), None)
    inputs = sources("dev.tsv")
    teacher.read(inputs)
    ours, theirs = student(inputs), teacher.model(inputs)
    gold = theirs.tags.argmax(dim=1) * (torch.arange(len(theirs.tags)) % 2)  # every other word is to be kept
    golds = [[correctors.TAGS[tag] for tag in own] for own in gold.split([len(words) + 1 for words in inputs])]

    entropy = torch.nn.CrossEntropyLoss(reduction="none")
    task = entropy(ours.tags, gold) + entropy(ours.detection, (gold > 0).long())
    distance = sum(
        torch.nn.functional.kl_div(own.log_softmax(1), target.softmax(1), reduction="none").sum(dim=1)
        for own, target in zip(ours[:2], theirs[:2], strict=True)
    )
    expected = (task + (0.5 + 3 * (theirs.tags.argmax(dim=1) == gold)) * distance).mean()
    loss = Learner(student, teacher, Distillation(distance_weight=0.5, keep_weight=3)).loss(inputs, golds)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
