"""Time each model's `predict`, `score` and ways of proposing, and see how good the candidates are.

python benchmarks/decoding_speed.py --suite en_ewt-ud-dev.conllu biaffine.pt stackptr.pt
"""

import cProfile
import pstats
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import click
import numpy as np
from timing import timed

import regress
from regress.models.offers import offers_of
from regress.tasks import TASKS
from regress.tasks.data import Suite
from regress.tasks.suite import load_suite

SETTINGS: dict[str, dict[str, Any]] = {"top-k": {"k": 10}, "top-p": {"p": 0.95}, "dropout": {"p": 0.1}}
WHOLE_METRICS = {"dependency": "ucm", "semantic": "em"}


def median_time(work: Callable[[], Any], repeats: int) -> tuple[Any, float]:
    """The result, and the median of the seconds."""
    seconds, results = zip(*(timed(work) for _ in range(repeats)), strict=True)
    return results[0], float(np.median(seconds))


def oracle(suite: Suite, candidates: list[list[Any]]) -> float:
    """The share of the inputs for which some candidate is wholly right."""
    ranks = range(max(map(len, candidates)))
    judged = [TASKS[suite.task].judge(suite, [own[rank % len(own)] for own in candidates]) for rank in ranks]
    return float(np.any([each.correct[WHOLE_METRICS[suite.task]] for each in judged], axis=0).mean())


def measure(path: str, suite: Suite, device: str, repeats: int) -> Callable[[], Any]:
    """Print a row for each job, and give back the slowest job."""
    model, inputs = regress.load(path, device=device), suite.inputs
    model.predict(inputs[:8])  # the first call pays for setting torch up
    jobs = {"predict": partial(model.predict, inputs)}
    for method in offers_of(model._model).methods:
        jobs[method] = partial(model.propose, inputs, method, **SETTINGS.get(method, {}))

    seconds, outputs = {}, {}
    for name, job in jobs.items():
        found, seconds[name] = median_time(job, repeats)
        outputs[name] = [[own] if name == "predict" else [output for output, _ in own] for own in found]
    jobs["score"] = partial(model.score, inputs, list(outputs.values())[1])  # those of the beam, or the k best
    _, seconds["score"] = median_time(jobs["score"], repeats)

    for name in jobs:
        quality = "|"
        if name in outputs:
            quality = f"{np.mean(list(map(len, outputs[name]))):.1f} | {oracle(suite, outputs[name]):.1%}"
        print(f"| {path} | {name} | {len(inputs) / seconds[name]:,.0f} | {quality} |", flush=True)
    return jobs[max(seconds, key=seconds.__getitem__)]


@click.command(help=__doc__)
@click.argument("models", nargs=-1, required=True)
@click.option("--suite", "suite_path", required=True, help="Gold dependency or semantic trees.")
@click.option("--sample", default=1000, show_default=True, help="How many of its inputs to use, drawn at random.")
@click.option("--repeats", default=3, show_default=True)
@click.option("--device", default="auto")
@click.option("--profile", is_flag=True, help="Also show where each model's slowest job spends its time.")
def main(models: tuple[str, ...], suite_path: str, sample: int, repeats: int, device: str, profile: bool) -> None:
    suite = load_suite(suite_path)
    suite = suite.with_examples(random.Random(0).sample(suite.examples, min(sample, len(suite.examples))))
    print("| Model | Job | Inputs a second | Distinct candidates | One is right |\n|---|---|---|---|---|")
    for path in models:
        slowest = measure(path, suite, device, repeats)
        if profile:
            with cProfile.Profile() as profiler:
                slowest()
            pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(12)


if __name__ == "__main__":
    main()
