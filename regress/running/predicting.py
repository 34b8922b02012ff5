"""One model's answers on one suite: from the cache where it has them, from the model where it does not."""

import gc
from typing import Any

import msgspec

from regress import files
from regress.errors import InputError, RegressError
from regress.models.factory import declared_fingerprint
from regress.models.protocols import Answer, Profile, StagedModel
from regress.running import writable
from regress.running.cache import Entry, library_versions, make_key
from regress.running.devices import expected_device
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.plan import in_order
from regress.running.progress import progress
from regress.running.runner import plan_for, run_batches
from regress.running.sources import Location
from regress.tasks import TASKS
from regress.tasks.data import Predictions, Source, Suite
from regress.tasks.overlap import input_digest


def predict(location: Location, options: ModelOptions, suite: Suite) -> tuple[Predictions, Source, Profile]:
    """The outputs carry the model's own labels."""
    job = _Job(location, options, suite)
    content_hash, device = location.hash, expected_device(options.device)
    finished = job.from_cache(device)
    profile, answers, notes = finished or job.from_model(device)

    answer_to = dict(zip(job.inputs, answers, strict=True))
    answers = [answer_to[example.input] for example in suite.examples]
    cut = [example.id for example, answer in zip(suite.examples, answers, strict=True) if answer.truncated]
    if cut:
        limits = "`--max-length` or `--max-new-tokens`" if profile.writes_text else "`--max-length`"
        notes.append(
            f"{len(cut):,} of {len(answers):,} examples were truncated to fit the model or {limits} "
            f"(the first is {cut[0]})."
        )
    tuned_on = set(profile.tuned_on)
    familiar = sum(input_digest(item) in tuned_on for item in suite.inputs) if tuned_on else 0
    if familiar:
        notes.append(f"It was tuned on {familiar:,} of these {len(answers):,} examples.")
    confidences = [answer.confidence for answer in answers]
    known = any(confidence is not None for confidence in confidences)
    source = Source(
        name=location.name,
        kind=profile.kind,
        hash=content_hash,
        device=profile.device,
        precision=profile.precision,
        cached=finished is not None,
        truncated=len(cut),
        tuned_on=familiar,
        notes=profile.notes + notes,
        versions=library_versions(),
    )
    return Predictions([answer.output for answer in answers], confidences if known else None), source, profile


_Finished = tuple[Profile, list[Answer[Any]], list[str]]


class _Job:
    def __init__(self, location: Location, options: ModelOptions, suite: Suite) -> None:
        self.location = location
        self.options = options
        self.suite = suite
        self.stamps = location.stamps()
        self.inputs = list(dict.fromkeys(suite.inputs))  # a repeated input runs once
        output_type = TASKS[suite.task].output_type
        self.answers_type: Any = list[Answer[output_type]]  # type: ignore[valid-type]

    def from_cache(self, device: str) -> _Finished | None:
        entry = self._entry(device)
        profile, answers = entry.read("profile", Profile), entry.read("answers", self.answers_type)
        if profile is None or answers is None:
            return None
        notes = self._check_writable(entry, None) if profile.writes_text else []
        return None if notes is None else (profile, answers, notes)

    def from_model(self, device: str) -> _Finished:
        gc.collect()  # so that the other side's model, which holds cycles, is gone before this one loads
        model = open_model(self.location, self.options, self.suite.task)
        entry = self._entry(model.profile.device or device)
        notes = self._check_writable(entry, model) if model.profile.writes_text else []
        answers = entry.read("answers", self.answers_type)
        if answers is None:
            try:
                answers = self._run(model, entry)
            except RegressError as error:
                raise RegressError(f"{self.location.name}: {error}") from error.__cause__
            self._require_unchanged(entry)
            entry.write("answers", answers)
        entry.write("profile", model.profile)
        entry.remove("batch-*")
        return model.profile, answers, notes or []

    def _require_unchanged(self, entry: Entry) -> None:
        """Or the hash in the result and in the cache would be of other bytes than those that ran."""
        if self.location.stamps() != self.stamps:
            entry.remove("*")
            remedy = "Wait until it is saved, or copy it first."
            raise InputError(self.location.name, "this model was written to while it was being run.", remedy)

    def _entry(self, device: str) -> Entry:
        location, options = self.location, self.options
        if not options.cache or location.kind == "object":
            return Entry(None)
        if options.factory and location.kind == "weights":  # a patch that runs a factory, whose code may change
            return Entry(None)
        declared = None
        if location.kind == "factory":
            declared = declared_fingerprint(str(options.factory), location.name)
            if declared is None:
                return Entry(None)
        # Names are left out, as what they name is hashed. Labels are renamed and gold is checked on every run.
        settings = msgspec.structs.replace(
            options, device=device, base=None, factory=None, label_map={}, allow_unwritable=False
        )
        model = location.hash or location.name  # a name only for a factory, whose fingerprint vouches for it
        return Entry(make_key(location.kind, model, declared, settings, self.suite.task, self.inputs))

    def _check_writable(self, entry: Entry, model: StagedModel | None) -> list[str] | None:
        """Notes on the gold outputs that the model cannot write. None if it would take the absent model to tell."""
        texts = writable.gold_texts(self.suite)
        name = "gold-" + files.hash_bytes(msgspec.json.encode(texts))[-16:]
        reasons = entry.read(name, dict[int, str])
        if reasons is None:
            if model is None:
                return None
            reasons = writable.find_unwritable(model, texts)
            entry.write(name, reasons)
        return writable.refuse_or_note(self.location.name, self.suite, reasons, self.options.allow_unwritable)

    def _run(self, model: StagedModel, entry: Entry) -> list[Answer[Any]]:
        plan = plan_for(model, self.inputs, self.options.batch_tokens)
        results = [entry.read(f"batch-{number}", self.answers_type) or [] for number in range(len(plan))]
        waiting = [number for number, answers in enumerate(results) if not answers]
        batches = [[self.inputs[index] for index in plan[number]] for number in waiting]
        done = len(self.inputs) - sum(map(len, batches))
        title = " on ".join(filter(None, [self.location.name, model.profile.device]))
        with progress(title, len(self.inputs), done) as advance:
            for number, answers in zip(waiting, run_batches(model, batches), strict=True):
                results[number] = answers
                entry.write(f"batch-{number}", answers)
                advance(len(answers))
        return in_order(plan, results)
