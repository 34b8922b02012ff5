"""How far the measured speed of a model is from its own, over many comparisons with itself.

    python benchmarks/cost_noise.py MODEL --suite GOLD

Each run is a whole comparison under a rule on `cost.speedup`, and loads and times both sides anew. The first also
predicts. For contrast, each is followed by the usual method: one pass over the suite, then another.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from timing import timed

import regress
from regress.tasks.suite import load_suite

LOW, HIGH = 0.9, 1.1


@click.command(help=__doc__)
@click.argument("path", metavar="MODEL")
@click.option("--suite", required=True)
@click.option("--runs", default=20, show_default=True)
@click.option("--cost-seconds", type=float, help="By default, as for `regress compare`.")
def main(path: str, suite: str, runs: int, cost_seconds: float | None) -> None:
    model, inputs = regress.load(path), load_suite(suite).inputs
    model.predict(inputs[:100])

    results, plain = [], []
    with TemporaryDirectory() as folder:
        checks = Path(folder, "checks.yaml")
        checks.write_text(f"rules: [{{metric: cost.speedup, min: {LOW}, max: {HIGH}}}]")
        for run in range(1, runs + 1):
            results.append(regress.compare(path, path, suite=suite, checks=checks, cost_seconds=cost_seconds))
            plain.append(timed(model.predict, inputs)[0] / timed(model.predict, inputs)[0])
            cost = results[-1].cost
            low, high = cost.intervals["speedup"]
            print(
                f"{run:2} {results[-1].verdict}: speedup {cost.speedup:.3f} ({low:.3f} to {high:.3f}), "
                f"{cost.old.words_per_second:,.0f} words a second, two passes {plain[-1]:.3f}, "
                f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
                flush=True,
            )

    print(f"\nThe rule passed in {sum(result.passed for result in results)} of {len(results)} runs.\n")
    print(f"| Figure | Lowest | Highest | From {LOW} to {HIGH} | Interval holds 1 |\n|:--|--:|--:|--:|--:|")
    for name in ("speedup", "latency_p50_ratio", "latency_p95_ratio"):
        covered = sum(low <= 1 <= high for low, high in (result.cost.intervals[name] for result in results))
        print(row(f"`{name}`", [getattr(result.cost, name) for result in results], str(covered)))
    print(row("One pass after another", plain, ""))


def row(name: str, ratios: list[float], covered: str) -> str:
    within = sum(LOW <= ratio <= HIGH for ratio in ratios)
    return f"| {name} | {min(ratios):.3f} | {max(ratios):.3f} | {within} | {covered} |"


if __name__ == "__main__":
    main()
