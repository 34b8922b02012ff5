"""Train a GECToR corrector, from gold alone or from a teacher too."""

import sys
from collections import Counter
from dataclasses import asdict

import torch
from msgspec.structs import replace

from regress.errors import InputError
from regress.models.gector.alignment import derive_tags
from regress.models.gector.config import Conventions, GectorConfig
from regress.models.gector.model import Gector
from regress.models.gector.tags import APPEND, DELETE, KEEP, REPLACE, UNKNOWN, TagSet
from regress.models.huggingface.layers import train_only_top
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sources import locate
from regress.tasks.data import Example, Words
from regress.tasks.edits import Annotations, apply_edits, edits_between, find_sites
from regress.training.distillation import distil
from regress.training.gector_loss import Distillation, Learner, Teacher
from regress.training.gector_tuning import thresholds_in, tune
from regress.training.job import Job
from regress.training.loop import Epoch
from regress.training.presets import GectorSizes
from regress.training.pretrained import Fetched, fetch_encoder

DEFAULT_ENCODER = "FacebookAI/roberta-base"
DEFAULT_STUDENT = "distilbert/distilroberta-base"
_GIVE_CORRECTIONS = "Use M2, or a table of sources and corrections."

Lesson = Example[Words, list[str]]  # a sentence and its tags


def train_corrector(
    job: Job,
    sizes: GectorSizes,
    encoder: str | None,
    teacher: Teacher | None = None,
    weights: dict[str, float] | None = None,
) -> Epoch:
    fetched = fetch_encoder(encoder or (DEFAULT_STUDENT if teacher else DEFAULT_ENCODER), 1.0)
    job.record |= {"encoder": fetched.hash, "sizes": asdict(sizes)}
    lessons = _lessons(job, teacher.model.tag_set if teacher else TagSet())
    counts = Counter(tag for lesson in lessons for tag in lesson.gold)
    distillation = Distillation(**(weights or {}))
    if teacher:
        job.record |= {"teacher": teacher.hash, "distillation": asdict(distillation)}
        model = _untrained(fetched, teacher.model.config.tags, teacher.model.config.verbs, counts)
        _inherit_heads(model, teacher.model)
    else:
        model = _untrained(fetched, vocabulary(counts, sizes), {}, counts)
    best = _fit(Learner(model, teacher, distillation), lessons, sizes, job)
    job.save(model)
    return best


def retrain_corrector(model: Gector, sizes: GectorSizes, job: Job) -> Epoch:
    job.record["sizes"] = asdict(sizes)
    return _fit(Learner(model), _lessons(job, model.tag_set), sizes, job)


def open_teacher(name: str, job: Job, needs_scores: bool) -> Teacher | None:
    """Only a GECToR has scores for tags. The outputs of any other model replace gold in the job's data."""
    options = ModelOptions(device=job.request.device)
    location = locate(name, options)
    if location.kind in ("weights", "gector"):
        model = getattr(open_model(location, options, "gec"), "model", None)
        if isinstance(model, Gector):
            return Teacher(model, location.hash)
    if needs_scores:
        problem = "this is not a GECToR, so it has no scores to weigh."
        raise InputError(name, problem, "Leave out --distance-weight and --keep-weight.")
    job.data = distil(job.data, name, _as_annotations, job.request.device)
    job.record["distilled"] = job.data.hash
    return None


def _as_annotations(source: Words, output: str) -> Annotations | None:
    return (edits_between(source, target),) if (target := tuple(output.split())) else None


def _fit(learner: Learner, lessons: list[Lesson], sizes: GectorSizes, job: Job) -> Epoch:
    """It leaves the model with the weights and the thresholds of its best epoch."""
    model = learner.model
    train_only_top(model.encoder.pretrained.network, sizes.trained_layers)
    job.announce(model, model.config, f"{len(lessons):,} sentences with {len(model.config.tags):,} tags")
    if learner.teacher:
        print("The teacher reads the data once, before the first epoch.", file=sys.stderr)
        learner.teacher.read([lesson.input for lesson in lessons])
    best = job.fit(learner, lessons, lambda: tune(model, job.dev))
    model.config = replace(model.config, thresholds=thresholds_in(best.dev_scores))
    return best


def _lessons(job: Job, tag_set: TagSet) -> list[Lesson]:
    """One for each annotator's correction. They use the set's transformations, and spell any word."""
    lessons, open_set = [], tag_set.with_any_word()
    for example in job.start():
        for edits in example.gold:
            if tags := derive_tags(example.input, next(apply_edits(example.input, edits)), open_set):
                lessons.append(Example(example.id, example.input, tags))
    if all(tag == KEEP for lesson in lessons for tag in lesson.gold):
        raise InputError(job.data.path, "none of the sentences to learn from has a correction.", _GIVE_CORRECTIONS)
    if not any(find_sites(example.input, example.gold) for example in job.dev.examples):
        problem = "none of its sentences has a correction, so the best corrector on it would be one that makes none."
        raise InputError(job.dev.path, problem, _GIVE_CORRECTIONS)
    return lessons


def vocabulary(counts: Counter[str], sizes: GectorSizes) -> tuple[str, ...]:
    """The commonest tags. One that spells no word serves many, and so is kept however rare."""
    common = [
        tag
        for tag in sorted(counts, key=lambda tag: (-counts[tag], tag))
        if counts[tag] >= sizes.least_count or not tag.startswith((APPEND, REPLACE))
    ]
    return tuple(dict.fromkeys([KEEP, DELETE, UNKNOWN, *common]))[: sizes.most_tags]


@torch.no_grad()
def _untrained(fetched: Fetched, tags: tuple[str, ...], verbs: dict[str, str], counts: Counter[str]) -> Gector:
    """Its heads start from how common each class is, which saves the first steps from learning that."""
    start = () if fetched.source.before else fetched.source.after or (0,)
    model = Gector(
        GectorConfig(pretrained=fetched.source, tags=tags, verbs=verbs, conventions=Conventions(start=start))
    )
    model.encoder.pretrained.network.load_state_dict(fetched.weights)
    rare = counts.total() - sum(counts[tag] for tag in tags)
    by_tag = [rare if tag == UNKNOWN else counts[tag] for tag in tags]
    for head, seen in [(model.tag_head, by_tag), (model.detection_head, [counts[KEEP], counts.total() - counts[KEEP]])]:
        head.bias.copy_(torch.tensor(seen).add(1).div(counts.total()).log())
    return model


def _inherit_heads(student: Gector, teacher: Gector) -> None:
    """An encoder that was distilled from the teacher's has much the same last layer, so the heads nearly fit."""
    if student.tag_head.in_features == teacher.tag_head.in_features:
        student.tag_head.load_state_dict(teacher.tag_head.state_dict())
        student.detection_head.load_state_dict(
            {name: own[:2] for name, own in teacher.detection_head.state_dict().items()}
        )
