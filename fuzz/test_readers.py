"""Gold files, prediction files, frozen suites and saved runs."""

import json
import re
import shutil
from pathlib import Path

from hypothesis import strategies as st

import regress
from fuzz.harness import edited_data, edited_text, read_or_refused, target
from fuzz.samples import BARE_PREDICTIONS, GOLD, PREDICTIONS, SIZE, WORDS
from regress.comparison import judge_again
from regress.gate.flips import Flips
from regress.gate.slices import Slicer
from regress.reports.folder import REPORTS
from regress.reports.saved import read_run
from regress.tasks import TASKS
from regress.tasks.data import Predictions
from regress.tasks.frozen import EXAMPLES, MANIFEST, write_frozen
from regress.tasks.options import ReadOptions
from regress.tasks.predictions import write_predictions
from regress.tasks.suite import load_suite
from tests.generated import right_output
from tests.helpers import write


def files_of(*groups):
    """A task, and the name and text of one of its files."""
    return st.sampled_from([(task, *file) for group in groups for task, files in group.items() for file in files])


def suite_of(task):
    return load_suite(write(*GOLD[task][0]), ReadOptions(task=task))


def edited(data, name, text):
    Path(name).write_bytes(data.draw(edited_text([text], WORDS)))
    return Path(name)


def read(suite, path, options=ReadOptions()):  # noqa: B008
    return TASKS[suite.task].read_predictions(path, suite, options)


def contents(suite):
    return [(example.id, example.input, example.gold, example.meta) for example in suite.examples]


def frozen(suite):
    shutil.rmtree("frozen", ignore_errors=True)
    write_frozen(suite, Path("frozen"))
    return Path("frozen")


@target(files_of(GOLD), st.booleans(), st.data())
def test_gold_that_is_read_can_be_frozen_sliced_and_answered(file, is_inferred, data):
    suite = None
    with read_or_refused():
        suite = load_suite(edited(data, *file[1:]), ReadOptions(task=None if is_inferred else file[0]))
    if suite is None:
        return
    assert contents(load_suite(frozen(suite))) == contents(suite)
    scorer = TASKS[suite.task].scorer(suite, ReadOptions())
    slicer = Slicer(suite, scorer)
    assert all(slicer.field(name).values for name in slicer.names)
    write_predictions(
        Path("right.jsonl"), suite, Predictions([right_output(suite.task, one) for one in suite.examples])
    )
    judgement = scorer.judge(read(suite, Path("right.jsonl")).outputs)
    assert suite.task == "gec" or all(correct.all() for correct in judgement.correct.values())


@target(files_of(PREDICTIONS, BARE_PREDICTIONS), st.sampled_from(["text", "position"]), st.data())
def test_predictions_that_are_read_can_be_judged_and_written(file, match, data):
    suite, predictions = suite_of(file[0]), None
    with read_or_refused():
        predictions = read(suite, edited(data, *file[1:]), ReadOptions(match=match))
    if predictions is None:
        return
    assert len(predictions.outputs) == SIZE
    right = Predictions([right_output(suite.task, example) for example in suite.examples])
    scorer = TASKS[suite.task].scorer(suite, ReadOptions())
    flips = Flips(suite, scorer, right, predictions)
    assert len(flips.patterns.codes) == flips.negative(scorer.labelled_metric).sum()
    write_predictions(Path("again.jsonl"), suite, predictions)
    again = scorer.judge(read(suite, Path("again.jsonl"), ReadOptions(match="position")).outputs)
    assert all((again.correct[metric] == flips.new.correct[metric]).all() for metric in scorer.units)


@target(files_of(PREDICTIONS, BARE_PREDICTIONS), st.data())
def test_a_file_that_is_cut_short_loses_no_output_unseen(file, data):
    """A cut within the last output looks like the model's own."""
    task, name, text = file
    suite = suite_of(task)
    whole = read(suite, write(name, text)).outputs
    with read_or_refused():
        outputs = read(suite, write(name, text[: data.draw(st.integers(0, len(text)))])).outputs
        assert outputs[:-1] == whole[:-1]


@target(files_of(PREDICTIONS), st.lists(st.integers(0, SIZE - 1), max_size=SIZE + 1) | st.permutations(range(SIZE)))
def test_lost_repeated_or_moved_records_are_refused_or_put_in_order(file, order):
    task, name, text = file
    if name.endswith(".txt") and len(set(order)) < len(order) == SIZE:
        return  # a model may well write one line twice, and is then wrong
    suite = suite_of(task)
    whole = read(suite, write(name, text)).outputs
    records = re.findall(r"(?s).+?\n\n" if "\n\n" in text else r".+\n", text)
    header, records = records[:-SIZE], records[-SIZE:]
    with read_or_refused():
        assert read(suite, write(name, "".join(header + [records[place] for place in order]))).outputs == whole


@target(st.sampled_from(list(GOLD)), st.sampled_from([EXAMPLES, MANIFEST]), st.data())
def test_an_edited_frozen_suite_is_refused_or_the_same(task, name, data):
    suite = suite_of(task)
    path = frozen(suite) / name
    edited(data, path, path.read_text())
    with read_or_refused():
        assert contents(load_suite(path.parent)) == contents(suite)


def saved_result(task):
    """Of a run in which nothing changed. Its folder has the task's name."""
    if not Path(task).exists():
        outputs = write(*PREDICTIONS[task][0])
        regress.compare(outputs, outputs, suite=suite_of(task).path, task=task, out=task)
        shutil.copy(f"{task}/result.json", f"{task}.json")
    return json.loads(Path(f"{task}.json").read_text())


@target(st.sampled_from(list(GOLD)), st.data())
def test_an_edited_result_is_refused_or_judged_by_its_examples(task, data):
    write(f"{task}/result.json", json.dumps(data.draw(edited_data([saved_result(task)], [*GOLD, "fail", "include"]))))
    with read_or_refused():
        run = judge_again(read_run(Path(task)), None, None)
        assert not any(metric.negative_flips for metric in run.result.metrics.values())
        assert all(render(run) for render in REPORTS.values())
