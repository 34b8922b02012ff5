"""Rebuild the tables of Cai et al. (2022) with the `small` preset, and set risk decoding beside their methods.

    python benchmarks/paper_tables.py --data DIR --models DIR

--data holds the files named in `paper_models.GOLD`. Every model and result is kept under --models, so the same command
goes on where it was stopped. All choices are made on dev, and all figures are from test.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import click
import numpy as np
from paper_models import TRAININGS, UPDATES, Update, build_ensemble, freeze_suites, train_one
from paper_runs import METRICS, PART, WHOLE, Outcome, Runs
from timing import in_turns

from regress.patching.analysis import oracles
from regress.patching.request import PatchOptions
from regress.patching.settings import Bcr, Risk

SECTIONS = ("train", "patches", "time", "decoding", "updates")
STUDIED = UPDATES[-1]  # as in the paper, the candidates are studied on the update to a larger model
HEADER = "Part: accuracy | NFR | NFI | Whole: accuracy | NFR | NFI"


def best_bcr(dev: Runs, candidates: Any = "dropout") -> Bcr:
    """As `regress patch --method bcr` chooses."""
    settings = map(Bcr, PatchOptions(candidates=candidates).proposals())
    return min(settings, key=lambda setting: (dev.of_patch(setting).nfr[PART], -dev.of_patch(setting).accuracy[PART]))


def matching_risk(dev: Runs, levels: Sequence[int]) -> Risk:
    """The setting with the fewest flips that is as accurate as BCR at these levels, or else the one that is closest."""
    bcr, outcomes = dev.of_patch(best_bcr(dev)), dev.of_every_risk()

    def rank(setting: Risk) -> tuple[float, float]:
        shortfall = (bcr.accuracy - outcomes[setting].accuracy)[list(levels)].clip(min=0).max()
        return shortfall, outcomes[setting].nfr[PART]

    return min(outcomes, key=rank)


def patches_of(update: Update, folder: Path) -> dict[str, Bcr | Risk]:
    dev = Runs(update, "dev", folder)
    matched = {"Risk": [PART, WHOLE], "Risk, matched on parts alone": [PART]}
    return {"BCR": best_bcr(dev)} | {name: matching_risk(dev, levels) for name, levels in matched.items()}


def row(*cells: object, outcome: Outcome | None = None) -> None:
    figures = np.transpose([outcome.accuracy, outcome.nfr, outcome.nfi]).flat if outcome else []
    print("|", " | ".join([*map(str, cells), *(f"{figure:.2f}" for figure in figures)]), "|", flush=True)


def table(title: str, header: str) -> None:
    print(f"\n## {title}\n\n| {header} |\n|{'---|' * (header.count('|') + 1)}")


def print_updates(folder: Path, with_retraining: bool) -> None:
    table("Tables 1 and 2", f"Update | Method | {HEADER}")
    results: dict[str, list[tuple[Update, Outcome]]] = {}
    for update in UPDATES:
        test, models = Runs(update, "test", folder), {"Old": update.old, "Untreated": update.new}
        if with_retraining:
            build_ensemble(update, folder)
            models |= {"Distillation": update.distilled, "Ensemble": update.ensemble}
        rows = [(method, method, test.of_model(name)) for method, name in models.items()]
        rows += [
            (name, f"{name}: {each.name}", test.of_patch(each)) for name, each in patches_of(update, folder).items()
        ]
        for method, label, outcome in rows:
            row(f"{update.corpus.upper()}: {update.title}", label, outcome=outcome)
            results.setdefault(method, []).append((update, outcome))

    table("The mean cut in NFI, in percent", "Corpus | Method | Part | Whole | Both")
    for corpus in METRICS:
        for method in list(results)[2:]:
            pairs = zip(results[method], results["Untreated"], strict=True)
            cuts = np.mean([1 - own.nfi / plain.nfi for (of, own), (_, plain) in pairs if of.corpus == corpus], axis=0)
            row(corpus.upper(), method, *(f"{100 * cut:.0f}" for cut in (*cuts, cuts.mean())))

    table("Risk decoding against BCR, over all the updates", "Figure | Part | Whole")
    for method in list(results)[list(results).index("BCR") + 1 :]:
        pairs = [(own, bcr) for (_, own), (_, bcr) in zip(results[method], results["BCR"], strict=True)]
        gaps = np.mean([own.accuracy - bcr.accuracy for own, bcr in pairs], axis=0)
        ratios = np.mean([own.nfr / bcr.nfr for own, bcr in pairs], axis=0)
        row(f"{method}: accuracy less BCR's", *(f"{gap:+.2f}" for gap in gaps))
        row(f"{method}: NFR over BCR's", *(f"{ratio:.2f}" for ratio in ratios))


def print_decoding(folder: Path) -> None:
    dev, test = (Runs(STUDIED, split, folder) for split in ("dev", "test"))
    table("BCR's ways of finding candidates", f"Candidates | {HEADER}")
    searches = [best_bcr(dev, method) for method in ("beam", "top-k", "top-p")]
    for setting in [*searches, *map(Bcr, PatchOptions().proposals())]:
        row(setting.name, outcome=test.of_patch(setting))

    table("Table 3", f"Re-ranker | {HEADER}")
    proposal = best_bcr(dev).proposal
    row("the old model", outcome=test.of_patch(Bcr(proposal)))
    chosen: dict[str, list[Any]] = {}

    def by_oracle(name: str) -> Any:
        if not chosen:
            chosen.update(oracles(test.bench, test.bench.pools(proposal), METRICS[STUDIED.corpus][PART]))
        return test.bench.judge(chosen[name])

    for name in ("an oracle for the fewest flips", "an oracle for accuracy"):
        row(name, outcome=test.of(name, partial(by_oracle, name)))


def seconds_of(jobs: Mapping[str, Callable[[Sequence[Any]], Any]], inputs: Sequence[Any]) -> np.ndarray:
    seconds, _ = in_turns(jobs, [inputs[:8], inputs[0::2], inputs[1::2]])
    return np.array([sum(turns[1:]) for turns in seconds.values()])  # the first turn only warms up


def print_time(folder: Path) -> None:
    table("Seconds for the test set", "Update | New alone | BCR | Risk | Risk over BCR")
    ratios = []
    for update in UPDATES:
        test, patches = Runs(update, "test", folder), patches_of(update, folder)

        def measure(test: Runs = test, patches: Any = patches) -> dict[str, np.ndarray]:
            patched = {name: test.served(patches[name]).predict for name in ("BCR", "Risk")}
            return {"seconds": seconds_of({"New": test.members.new.predict, **patched}, test.bench.suite.inputs)}

        seconds = test.kept("seconds", measure)["seconds"]
        ratios.append(seconds[2] / seconds[1])
        row(f"{update.corpus.upper()}: {update.title}", *(f"{figure:.2f}" for figure in (*seconds, ratios[-1])))
    row("Mean", "", "", "", f"{np.mean(ratios):.2f}")


@click.command(help=__doc__)
@click.option("--data", required=True, type=Path)
@click.option("--models", "folder", required=True, type=Path)
@click.option("--jobs", default=2, show_default=True, help="How many trainings run at once.")
@click.option("--only", multiple=True, type=click.Choice(SECTIONS), help="patches: without retrained models.")
def main(data: Path, folder: Path, jobs: int, only: tuple[str, ...]) -> None:
    wanted = set(only) or set(SECTIONS) - {"patches"}
    freeze_suites(data, folder)
    if "train" in wanted:
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
            for is_student in (False, True):
                names = [name for name, plan in TRAININGS.items() if bool(plan.teacher) == is_student]
                list(pool.map(partial(train_one, folder=folder), names))
    if wanted & {"updates", "patches"}:
        print_updates(folder, with_retraining="updates" in wanted)
    if "decoding" in wanted:
        print_decoding(folder)
    if "time" in wanted:
        print_time(folder)


if __name__ == "__main__":
    main()
