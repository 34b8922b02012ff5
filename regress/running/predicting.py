"""One model's answers on one suite: from the cache where it has them, from the model where it does not."""

from functools import cache
from itertools import chain, compress
from typing import Any

import msgspec
import numpy as np

from regress import files
from regress.errors import InputError, RegressError
from regress.models.protocols import Answer, Profile
from regress.running import writable
from regress.running.cache import Entry, make_key
from regress.running.identity import identity_of
from regress.running.options import ModelOptions
from regress.running.progress import progress
from regress.running.runner import Groups, prepare_batch, run_prepared
from regress.running.sources import Location
from regress.running.workers import Given, Held, Workers, workers_for
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.overlap import input_digest
from regress.tasks.packed import Columns, Dump, Packed


def predict(location: Location, options: ModelOptions, suite: Suite) -> tuple[Predictions, Source, Profile]:
    """The outputs carry the model's own labels."""
    with workers_for([Given(location, options)], suite.task) as workers:
        job = _Job(location, options, suite, workers)
        finished = job.from_cache()
        profile, answers, notes = finished or job.from_model()

    if len(answers) < len(job.places):
        answers = answers.take(job.places)
    cut = list(compress(suite.examples.column("id"), answers.column("truncated")))
    if cut:
        limits = "`--max-length` or `--max-new-tokens`" if profile.writes_text else "`--max-length`"
        notes.append(
            f"{len(cut):,} of {len(answers):,} examples were truncated to fit the model or {limits} "
            f"(the first is {cut[0]})."
        )
    tuned_on = set(profile.tuned_on)
    familiar = sum(input_digest(item) in tuned_on for item in suite.examples.column("input")) if tuned_on else 0
    if familiar:
        notes.append(f"It was tuned on {familiar:,} of these {len(answers):,} examples.")
    source = Source(
        name=location.name,
        kind=profile.kind,
        hash=location.hash,
        device=profile.device,
        precision=profile.precision,
        cached=finished is not None,
        truncated=len(cut),
        tuned_on=familiar,
        notes=profile.notes + notes,
        versions=job.environment.versions,
    )
    return Predictions.of(answers.column("output"), answers.column("confidence")), source, profile


_Answers = Columns[Answer[Any]]
_Finished = tuple[Profile, _Answers, list[str]]


class _Job:
    def __init__(self, location: Location, options: ModelOptions, suite: Suite, workers: Workers) -> None:
        self.location = location
        self.options = options
        self.suite = suite
        self.workers = workers
        self.inputs, self.places = suite.examples.column("input").distinct()  # a repeated input runs once
        self.inputs_hash = files.hash_bytes(self.inputs.dumped()[0])
        self.environment = workers.environment()
        self.identity = identity_of(Given(location, options), workers)

    def from_cache(self) -> _Finished | None:
        entry = self._entry(self.environment.device)
        profile, answers = entry.read("profile", Profile), self._read(entry, "answers")
        if profile is None or answers is None:
            return None
        notes = self._check_writable(entry, may_load=False) if profile.writes_text else []
        return None if notes is None else (profile, answers, notes)

    def from_model(self) -> _Finished:
        self.workers.spread()
        profile = self.workers.call(_profile)
        entry = self._entry(profile.device or self.environment.device)
        notes = self._check_writable(entry, may_load=True) if profile.writes_text else []
        answers = self._read(entry, "answers")
        if answers is None:
            try:
                answers = self._run(profile, entry)
            except RegressError as error:
                raise RegressError(f"{self.location.name}: {error}") from error.__cause__
            self._require_unchanged(entry)
            entry.write("answers", answers.dumped())
        entry.write("profile", profile)
        entry.remove("batch-*")
        return profile, answers, notes or []

    def _read(self, entry: Entry, name: str) -> _Answers | None:
        dumped = entry.read(name, list[Dump])
        return None if dumped is None else Columns.loaded(_answer_type(self.suite.task), dumped)

    def _require_unchanged(self, entry: Entry) -> None:
        try:
            self.location.require_unchanged()
        except InputError:
            entry.remove("*")
            raise

    def _entry(self, device: str) -> Entry:
        if self.identity is None:
            return Entry(None)
        environment = msgspec.structs.replace(self.environment, device=device)
        return Entry(make_key(self.identity, environment, self.suite.task, self.inputs_hash))

    def _check_writable(self, entry: Entry, may_load: bool) -> list[str] | None:
        """Notes on the gold outputs that the model cannot write. None if it would take the absent model to tell."""
        texts = writable.gold_texts(self.suite)
        name = "gold-" + files.hash_bytes(msgspec.json.encode(texts))[-16:]
        reasons = entry.read(name, dict[int, str])
        if reasons is None:
            if not may_load:
                return None
            reasons = self.workers.call(_unwritable, texts)
            entry.write(name, reasons)
        return writable.refuse_or_note(self.location.name, self.suite, reasons, self.options.allow_unwritable)

    def _run(self, profile: Profile, entry: Entry) -> _Answers:
        """Each batch is stored as it finishes, so a run that was stopped goes on from there."""
        plan = self.workers.plan(self.inputs)
        answers: _Answers = Columns(_answer_type(self.suite.task))
        finished: list[int] = []
        waiting: list[int] = []
        for number in range(len(plan)):
            stored = self._read(entry, f"batch-{number}")
            answers.extend(stored or ())
            (finished if stored else waiting).append(number)
        batches = [self.inputs.take(plan[number]) for number in waiting]
        title = " on ".join(filter(None, [self.location.name, profile.device]))
        with progress(title, len(self.inputs), len(answers)) as advance:
            for place, (found, notes) in self.workers.map(_answer, batches, _prepare):
                entry.write(f"batch-{waiting[place]}", found.dumped())
                finished.append(waiting[place])
                answers.extend(found)
                profile.notes = notes
                advance(len(found))
        answered = np.fromiter(chain.from_iterable(plan[number] for number in finished), int)
        return answers.take(answered.argsort().tolist())


@cache
def _answer_type(task: str) -> Any:
    return Answer[TASKS[task].output_type]  # type: ignore[misc]


def _profile(held: Held, _: None) -> Profile:
    return held.models[0].profile


def _unwritable(held: Held, texts: list[tuple[str, ...]]) -> dict[int, str]:
    return writable.find_unwritable(held.models[0], texts)


def _prepare(held: Held, batch: Packed[Any]) -> Groups:
    return prepare_batch(held.models[0], list(batch))


def _answer(held: Held, groups: Groups) -> tuple[_Answers, list[str]]:
    """Packed, so that whoever collects them from many workers need not read them. Some notes come only with a run."""
    [model] = held.models
    return Columns(_answer_type(held.task), run_prepared(model, groups)), model.profile.notes
