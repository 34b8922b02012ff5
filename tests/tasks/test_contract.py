"""What holds for every task."""

from pathlib import Path
from random import Random

import pytest

import regress
from regress.errors import RegressError
from regress.tasks import TASKS
from regress.tasks.data import Predictions
from regress.tasks.frozen import write_frozen
from regress.tasks.options import ReadOptions
from regress.tasks.predictions import write_predictions
from regress.tasks.suite import load_suite
from tests.generated import gold_file, outputs, right_output
from tests.helpers import LENIENT, counts, write

SAVED_AS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text.rstrip("\n"),
    "doubled blank lines": lambda text: text.replace("\n\n", "\n\n\n"),
    "blank lines around": lambda text: f"\n{text}\n\n",
    "spaces on blank lines": lambda text: text.replace("\n\n", "\n \t\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


@pytest.fixture(params=TASKS)
def task(request):
    return request.param


def make_suite(task, seed):
    random = Random(seed)
    return load_suite(write(*gold_file(task, random))), random


def saved(suite, name, values):
    write_predictions(Path(name), suite, Predictions(values))
    return Path(name)


def read(path, suite):
    return TASKS[suite.task].read_predictions(path, suite, ReadOptions()).outputs


def filled_outputs(suite, random):
    """With no empty line, which would make spacing ambiguous."""
    pairs = zip(outputs(suite, random), suite.examples, strict=True)
    return [output or right_output(suite.task, example) for output, example in pairs]


@pytest.mark.parametrize("seed", range(3))
def test_flip_invariants(task, seed):
    suite, random = make_suite(task, seed)
    assert suite.task == task
    first, second, third = (saved(suite, f"{name}.jsonl", outputs(suite, random)) for name in "abc")

    def metrics(old, new):
        return regress.compare(old, new, suite=suite.path, checks=write("checks.yaml", LENIENT)).metrics

    forward, backward, itself, other = (
        metrics(first, second),
        metrics(second, first),
        metrics(first, first),
        metrics(first, third),
    )
    for name, metric in forward.items():
        total, old, new, negative, positive = counts(metric)
        assert negative and positive
        assert new - old == positive - negative
        assert counts(backward[name]) == (total, new, old, positive, negative)
        assert counts(itself[name]) == (total, old, old, 0, 0)
        assert not itself[name].spurious
        assert counts(other[name])[:2] == (total, old)
        assert (metric.nfr, metric.nfi) == (negative / total, negative / (total - new))


def test_gold_is_right_wherever_one_annotator_can_be(task):
    suite, _ = make_suite(task, 0)
    judgement = TASKS[task].judge(suite, [right_output(task, example) for example in suite.examples])
    assert all(correct.all() for name, correct in judgement.correct.items() if name != "edit")
    assert not judgement.invalid.any()
    assert not any(judgement.extras or [])


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl"])
@pytest.mark.parametrize("seed", range(5))
def test_written_outputs_read_back(task, name, seed):
    suite, random = make_suite(task, seed)
    values = outputs(suite, random)
    assert read(saved(suite, name, values), suite) == values


def test_json_lines_come_in_any_order(task):
    suite, random = make_suite(task, 0)
    values = outputs(suite, random)
    lines = saved(suite, "out.jsonl", values).read_text().split("\n")
    random.shuffle(lines)
    assert read(write("out.jsonl", "\n".join(lines)), suite) == values


@pytest.mark.parametrize("way", SAVED_AS)
def test_how_a_file_was_saved_does_not_matter(task, way):
    suite, random = make_suite(task, 0)
    assert load_suite(write(suite.path, SAVED_AS[way](suite.path.read_text()))).hash == suite.hash
    values = filled_outputs(suite, random)
    for name in ("out.txt", "out.jsonl"):
        assert read(write(name, SAVED_AS[way](saved(suite, name, values).read_text())), suite) == values


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl"])
@pytest.mark.parametrize("seed", range(10))
def test_a_lost_or_repeated_line_is_refused(task, name, seed):
    suite, random = make_suite(task, seed)
    lines = saved(suite, name, filled_outputs(suite, random)).read_text().split("\n")
    place = random.choice([n for n, line in enumerate(lines) if line and not line.startswith("# sent_id")])
    lines[place : place + 1] = [lines[place]] * random.choice([0, 2])
    with pytest.raises(RegressError, match=name):
        read(write(name, "\n".join(lines)), suite)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_files_give_a_message_and_never_a_crash(task, seed):
    suite, random = make_suite(task, seed)
    files = [suite.path, *(saved(suite, name, outputs(suite, random)) for name in ("out.txt", "out.jsonl"))]
    refused = 0
    for _ in range(40):
        path = random.choice(files)
        text = path.read_text()
        start = random.randrange(len(text))
        junk = random.choice(
            ["", "\t", "\n", "\n\n", '"', "-1", "|||", "[", "]", "{", "\x00", "9" * 30, "1-2\t", "null"]
        )
        damaged = write(f"damaged{path.suffix}", text[:start] + junk + text[start + random.choice([0, 1, 5, 50]) :])
        try:
            if path == suite.path:
                TASKS[task].scorer(load_suite(damaged, ReadOptions(task=task)), ReadOptions())
            else:
                TASKS[task].judge(suite, read(damaged, suite))
        except RegressError:
            refused += 1
    assert refused


def test_a_frozen_suite_is_the_same_suite(task):
    suite, _ = make_suite(task, 0)
    write_frozen(suite, Path("frozen"))
    frozen = load_suite("frozen")
    assert (frozen.task, frozen.hash, frozen.frozen) == (task, suite.hash, True)
    assert [(one.id, one.input, one.gold) for one in frozen.examples] == [
        (one.id, one.input, one.gold) for one in suite.examples
    ]


def test_the_default_and_strict_packs_block_a_much_worse_model(task):
    suite, random = make_suite(task, 0)
    old = saved(suite, "old.jsonl", [right_output(task, example) for example in suite.examples])
    new = saved(suite, "new.jsonl", outputs(suite, random))
    assert regress.compare(old, old, suite=suite.path).verdict == "pass"
    assert regress.compare(old, new, suite=suite.path).verdict == "fail"
    assert regress.compare(old, new, suite=suite.path, checks="strict").verdict == "fail"


def test_an_overlong_line_is_refused(task):
    name, text = gold_file(task, Random(0))
    with pytest.raises(RegressError, match=r"line \d+: the line is longer than the limit"):
        load_suite(write(name, text + "x" * 1_300_000), ReadOptions(task=task))


@pytest.mark.parametrize("chunk", [1, 7, 64])
def test_where_a_file_is_cut_into_chunks_does_not_matter(task, chunk, monkeypatch):
    suite, _ = make_suite(task, 0)
    write(suite.path, "\n \n" + suite.path.read_text().replace("\n\n", "\n\n\t\n\n"))
    whole = load_suite(suite.path).examples
    monkeypatch.setattr("regress.tasks.lines._CHUNK", chunk)
    assert load_suite(suite.path).examples == whole
    lines = suite.path.read_text().split("\n")
    assert all(lines[one.line - 1].strip() for one in whole)
    assert task in ("semantic", "classification", "text") or all(not lines[one.line - 2].strip() for one in whole)
