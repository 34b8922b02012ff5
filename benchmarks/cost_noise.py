"""How far the measured speed of a model is from its own, over many comparisons with itself.

    python benchmarks/cost_noise.py MODEL --suite GOLD

Each run is a whole comparison under a rule on `cost.speedup`, and loads and times both sides anew. The first also
predicts. For contrast, each is followed by the usual method: one pass over the suite, then another.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import regress
from regress.tasks.suite import load_suite

LOW, HIGH = 0.9, 1.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--suite", required=True)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--cost-seconds", type=float, help="by default, as for `regress compare`")
    arguments = parser.parse_args()

    model, inputs = regress.load(arguments.model), load_suite(arguments.suite).inputs
    model.predict(inputs[:100])

    def one_pass() -> float:
        started = time.perf_counter()
        model.predict(inputs)
        return time.perf_counter() - started

    results, plain = [], []
    with TemporaryDirectory() as folder:
        checks = Path(folder, "checks.yaml")
        checks.write_text(f"rules: [{{metric: cost.speedup, min: {LOW}, max: {HIGH}}}]")
        for run in range(1, arguments.runs + 1):
            options = {"suite": arguments.suite, "checks": checks, "cost_seconds": arguments.cost_seconds}
            results.append(regress.compare(arguments.model, arguments.model, **options))
            plain.append(one_pass() / one_pass())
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
