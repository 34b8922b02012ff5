"""`result.json`, and `run.jsonl` with every example and both outputs: all that it takes to judge a run again."""

import hashlib
from itertools import repeat
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from regress.errors import InputError
from regress.files import atomic_writer, hash_file, read_versioned, reading
from regress.gate.flips import Flips
from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns, Ranking
from regress.gate.result import FORMAT, Result
from regress.gate.slices import Slicer
from regress.tasks import TASKS
from regress.tasks.data import Examples, Predictions, Suite
from regress.tasks.options import ReadOptions
from regress.tasks.packed import Columns, batched

RESULT_FILE, RUN_FILE = "result.json", "run.jsonl"
CANDIDATES_FOLDER, PATCHED_FOLDER = "candidates", "patched"
_COMPARE_AGAIN = "Run `regress compare` again."

ExampleType = TypeVar("ExampleType")
Output = TypeVar("Output")


class Row(msgspec.Struct, Generic[ExampleType, Output], gc=False, omit_defaults=True):
    example: ExampleType
    old: Output
    new: Output
    broken: tuple[str, ...] = ()  # the metrics in which it has a negative flip
    fixed: tuple[str, ...] = ()
    old_confidence: float | None = None
    new_confidence: float | None = None


class _Outputs(msgspec.Struct, Generic[Output]):
    """The fields of a row that come from the models."""

    old: Output
    new: Output
    old_confidence: float | None
    new_confidence: float | None


def write_examples(flips: Flips, path: Path) -> str:
    """Gives the file's hash."""
    old, new = flips.old_predictions, flips.new_predictions
    broken, fixed = (_flipped_metrics(flips, direction) for direction in ("negative", "positive"))
    confidences = (side.confidences or repeat(None) for side in (old, new))
    rows = map(Row, flips.suite.examples, old.outputs, new.outputs, broken, fixed, *confidences)
    state, encoder = hashlib.sha256(), msgspec.json.Encoder()
    with atomic_writer(path) as file:
        for batch in batched(rows):
            lines = encoder.encode_lines(batch)
            state.update(lines)
            file.write(lines)
    return f"sha256:{state.hexdigest()}"


def _flipped_metrics(flips: Flips, direction: str) -> list[tuple[str, ...]]:
    metrics = list(flips.scorer.units)
    bits = sum((getattr(flips.counts(metric), direction) > 0) << bit for bit, metric in enumerate(metrics))
    names = [tuple(name for bit, name in enumerate(metrics) if code >> bit & 1) for code in range(1 << len(metrics))]
    return [names[code] for code in np.asarray(bits).tolist()]


def result_json(run: Run | RankedRuns) -> str:
    return msgspec.json.format(msgspec.json.encode(run.result)).decode() + "\n"


def candidate_folder(number: int) -> Path:
    """Within the report folder. It holds what a comparison with that candidate alone would write."""
    return Path(CANDIDATES_FOLDER, str(number))


class _Shape(msgspec.Struct):
    candidates: msgspec.Raw = msgspec.Raw()


def read_record(path: Path) -> Result | Ranking:
    """`path` is a result file, or the folder that holds one."""
    file = path / RESULT_FILE if path.is_dir() else path
    if read_versioned(file, _Shape, FORMAT, _COMPARE_AGAIN).candidates:
        return read_versioned(file, Ranking, FORMAT, _COMPARE_AGAIN)
    return read_versioned(file, Result, FORMAT, _COMPARE_AGAIN)


def read_result(path: Path) -> Result:
    """The result of one new model."""
    record = read_record(path)
    if isinstance(record, Ranking):
        folders = (f"{_folder_of(path) / candidate_folder(one.number)} for {one.name}" for one in record.candidates)
        raise InputError(path, "this run has several candidates.", f"Name the folder of one: {', '.join(folders)}.")
    return record


def read_run(path: Path) -> Run:
    return _with_examples(read_result(path), _folder_of(path))


def read_saved(path: Path) -> Run | RankedRuns:
    record, folder = read_record(path), _folder_of(path)
    if isinstance(record, Result):
        return _with_examples(record, folder)
    as_given = sorted(record.candidates, key=lambda candidate: candidate.number)
    return RankedRuns(record, [_with_examples(one.result, folder / candidate_folder(one.number)) for one in as_given])


def _folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _with_examples(result: Result, folder: Path) -> Run:
    rows_path = folder / RUN_FILE
    if hash_file(rows_path) != result.run_hash:
        raise InputError(rows_path, f"this is not the file that was written with {RESULT_FILE}.", _COMPARE_AGAIN)
    task = TASKS[result.task]
    examples, outputs = _read_rows(rows_path, task.example_type, task.output_type)
    record = result.suite
    suite = Suite(result.task, examples, Path(record.name), record.hash, record.frozen)
    old, new = (Predictions.of(outputs.column(side), outputs.column(f"{side}_confidence")) for side in ("old", "new"))
    scorer = task.scorer(suite, ReadOptions(punctuation=record.punctuation))
    patched = [_with_examples(one, folder / PATCHED_FOLDER) for one in result.with_patched[1:]]
    return Run(result, Flips(suite, scorer, old, new), Slicer(suite, scorer), *patched)


def _read_rows(path: Path, example_type: Any, output_type: Any) -> tuple[Examples, Columns[Any]]:
    decode = msgspec.json.Decoder(Row[example_type, output_type]).decode
    examples: Examples = Columns(example_type)
    outputs: Columns[Any] = Columns(_Outputs[output_type])
    with reading(path), path.open("rb") as file:
        try:
            for rows in batched(map(decode, file)):
                examples.extend(row.example for row in rows)
                outputs.extend(rows)
        except (msgspec.DecodeError, RecursionError) as error:
            problem = f"these are not examples of the task that {RESULT_FILE} names ({error})."
            raise InputError(path, problem, _COMPARE_AGAIN) from None
    return examples, outputs
