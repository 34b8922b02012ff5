"""The model updates that `paper_tables.py` studies, and the trainings that they share."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from msgspec import structs

from regress.tasks.frozen import write_frozen
from regress.tasks.suite import load_suite, without_labels
from regress.training.combining import combine
from regress.training.presets import PRESETS, Preset
from regress.training.train import train

GOLD = {
    "ewt": {split: f"dep/ud-en_ewt/en_ewt-ud-{split}.conllu" for split in ("train", "dev", "test")},
    "top": {"train": "top/train.tsv", "dev": "top/eval.tsv", "test": "top/test.tsv"},
}
ENSEMBLE_SEEDS = range(1, 6)  # the first is also the new model of every update


class Training(NamedTuple):
    corpus: str
    arch: str
    seed: int
    fraction: float = 1.0
    narrow: bool = False
    teacher: str | None = None


class Update(NamedTuple):
    title: str
    corpus: str
    old: str
    arch: str  # of the new model

    @property
    def new(self) -> str:
        return self.members[0]

    @property
    def members(self) -> list[str]:
        return [f"{self.corpus}-{self.arch}-{seed}" for seed in ENSEMBLE_SEEDS]

    @property
    def ensemble(self) -> str:
        return f"{self.corpus}-{self.arch}-ensemble"

    @property
    def distilled(self) -> str:
        return f"{self.corpus}-{self.arch}-from-{self.old}"


UPDATES = [
    Update("A new seed", "ewt", "ewt-biaffine-0", "biaffine"),
    Update("More data", "ewt", "ewt-biaffine-part", "biaffine"),
    Update("biaffine to stackptr", "ewt", "ewt-biaffine-0", "stackptr"),
    Update("A new seed", "top", "top-seq2seq-0", "seq2seq"),
    Update("More data", "top", "top-seq2seq-part", "seq2seq"),
    Update("A larger model", "top", "top-seq2seq-narrow", "seq2seq"),
]

TRAININGS = {
    "ewt-biaffine-0": Training("ewt", "biaffine", 0),
    "ewt-biaffine-part": Training("ewt", "biaffine", 6, fraction=0.8),
    "top-seq2seq-0": Training("top", "seq2seq", 0),
    "top-seq2seq-part": Training("top", "seq2seq", 6, fraction=0.8),
    "top-seq2seq-narrow": Training("top", "seq2seq", 7, narrow=True),
}
for update in UPDATES:
    for seed, member in zip(ENSEMBLE_SEEDS, update.members, strict=True):
        TRAININGS[member] = Training(update.corpus, update.arch, seed)
    TRAININGS[update.distilled] = Training(update.corpus, update.arch, ENSEMBLE_SEEDS[0], teacher=update.old)


def freeze_suites(data: Path, folder: Path) -> None:
    for corpus, splits in GOLD.items():
        for split, name in splits.items():
            if not (target := folder / f"{corpus}-{split}").exists():
                suite = load_suite(data / name)
                write_frozen(without_labels(suite, ["IN:UNSUPPORTED*"]) if corpus == "top" else suite, target)


def train_one(name: str, folder: Path) -> None:
    """On one thread, so that the weights do not depend on how many trainings run at once."""
    plan, output = TRAININGS[name], folder / f"{name}.pt"
    if output.exists():
        return
    torch.set_num_threads(1)
    preset = PRESETS[plan.arch]["small"]
    train(
        plan.arch,
        _narrowed(preset) if plan.narrow else preset,
        folder / f"{plan.corpus}-train",
        folder / f"{plan.corpus}-dev",
        output,
        seed=plan.seed,
        fraction=plan.fraction,
        teacher=plan.teacher and str(folder / f"{plan.teacher}.pt"),
    )


def build_ensemble(update: Update, folder: Path) -> None:
    if not (output := folder / f"{update.ensemble}.pt").exists():
        combine([folder / f"{member}.pt" for member in update.members], output)


def _narrowed(preset: Preset) -> Preset:
    """A seq2seq model with every layer a third as wide."""
    wide = preset.sizes.encoder
    encoder = structs.replace(wide, word=wide.word // 3, spelling=wide.spelling // 3, hidden=wide.hidden // 3)
    return replace(preset, sizes=structs.replace(preset.sizes, encoder=encoder, decoder=preset.sizes.decoder // 3))
