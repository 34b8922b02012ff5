"""Distil, prune and quantize a 12-layer GECToR, and gate each result on CoNLL-2014.

    python benchmarks/compression_study.py --corpus wi+locness/m2 --test conll14/test.m2 --models DIR

It repeats "Distillation and Pruning for GEC Model Compression" (Ahsan, Scribendi) in about an hour of one core. What
is already in DIR is not made again. Write & Improve may not be passed on, and nor may the models trained on it.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import click
from compression_data import split

import regress
from regress.cli import run
from regress.gate.result import Result
from regress.training.compress import compress
from regress.training.gector import open_teacher, train_corrector
from regress.training.gector_loss import Distillation, Teacher
from regress.training.job import Job, Request
from regress.training.presets import PRESETS
from regress.training.pruning import Compression

PRESET = PRESETS["gector"]["small"]
FULL, PLAIN, KEEPING = "12-layers", "student-plain", "student-keeping"
FRACTION = 0.2  # of the sentences that the full model had, for each of the others. All have one epoch.
BATCH_TOKENS = 512  # a turn of the timing is at least one batch of each model, so larger ones would take long


def makers(folder: Path, train: Path, dev: Path) -> dict[str, Callable[[Path], object]]:
    full = folder / f"{FULL}.pt"

    def job(output: Path, fraction: float) -> Job:
        return Job(Request(train, dev, output, fraction=fraction, epochs=1), "gec", PRESET.schedule)

    @cache
    def teacher() -> Teacher | None:
        """Both students learn the same sentences, so it reads them once."""
        return open_teacher(str(full), job(folder / f"{PLAIN}.pt", FRACTION), needs_scores=True)

    def student(keep_weight: float, output: Path) -> None:
        train_corrector(job(output, FRACTION), PRESET.sizes, None, teacher(), {"keep_weight": keep_weight})

    def pruned(layers: int, output: Path) -> None:
        retraining = Request(train, dev, output, fraction=FRACTION, epochs=1)
        compress(full, output, Compression(drop_layers=12 - layers), retraining)

    return {
        FULL: lambda output: train_corrector(job(output, 1.0), PRESET.sizes, None),
        "int8": lambda output: compress(full, output, Compression(int8=True)),
        PLAIN: partial(student, 0.0),
        KEEPING: partial(student, Distillation.keep_weight),
        **{f"{layers}-layers": partial(pruned, layers) for layers in (9, 6, 3)},
    }


def print_table(results: dict[str, Result]) -> None:
    first = next(iter(results.values()))
    print("| Model | P | R | F0.5 | Words a second | MB | Edits lost | Gained | Spurious | Sentences lost | Verdict |")
    print("|:--|--:|--:|--:|--:|--:|--:|--:|--:|--:|:--|")
    for name, result in [(FULL, first), *results.items()]:
        side = "old" if name == FULL else "new"
        cells = [f"{100 * getattr(result.scores[score], side):.1f}" for score in ("precision", "recall", "f05")]
        cost, edits, sentences = getattr(result.cost, side), result.metrics["edit"], result.metrics["sentence"]
        cells += [f"{cost.words_per_second:.0f}", f"{cost.size_mb:.0f}"] if cost else ["", ""]
        flips = [edits.negative_flips, edits.positive_flips, edits.spurious, sentences.negative_flips, result.verdict]
        print("|", " | ".join([name, *cells, *(map(str, flips) if side == "new" else [""] * len(flips))]), "|")
    edits, sentences = first.metrics["edit"], first.metrics["sentence"]
    print(f"\n{FULL} is right at {edits.old_correct} of {edits.total} error sites,", end=" ")
    print(f"and in {sentences.old_correct} of {sentences.total} sentences.\n")


@click.command(help=__doc__)
@click.option("--corpus", required=True, type=Path, help="The folder with A.train.gold.bea19.m2, B and C.")
@click.option("--test", required=True, type=Path, help="CoNLL-2014's M2 file.")
@click.option("--models", "folder", required=True, type=Path, help="Where models, predictions and reports are kept.")
@click.option("--untimed", is_flag=True, help="Stop before the timing, which needs an idle machine.")
def main(corpus: Path, test: Path, folder: Path, untimed: bool) -> None:
    os.environ["REGRESS_CACHE_DIR"] = str(folder / "cache")

    train, dev = split(corpus, folder)
    to_make = makers(folder, train, dev)
    for name, make in to_make.items():
        if not (model := folder / f"{name}.pt").exists():
            print(f"Making {model}", flush=True)
            make(model)
        for suite, label in [(test, "test"), *([(dev, "dev")] if name in (FULL, PLAIN, KEEPING) else [])]:
            flags = ["--suite", suite, "--batch-tokens", BATCH_TOKENS, "-o", folder / f"{name}.{label}.txt"]
            if run(["predict", str(model), *map(str, flags)]):
                raise SystemExit(2)

    def gate(names: list[str], ending: str, **options: object) -> dict[str, Result]:
        ranking = regress.compare(folder / f"{FULL}{ending}", [folder / f"{name}{ending}" for name in names], **options)
        print(ranking.reason)
        return {names[one.number - 1]: one.result for one in sorted(ranking.candidates, key=lambda one: one.number)}

    print("## Dev, which chooses between the students")
    print_table(gate([PLAIN, KEEPING], ".dev.txt", suite=dev))
    print("## CoNLL-2014")
    candidates = [name for name in to_make if name != FULL]
    if untimed:
        print_table(gate(candidates, ".test.txt", suite=test))
    else:
        print_table(
            gate(candidates, ".pt", suite=test, checks="compression", batch_tokens=BATCH_TOKENS, out=folder / "report")
        )


if __name__ == "__main__":
    main()
