"""Measure the peak memory and the time of each command on a large suite.

    python benchmarks/scoring_memory.py --data DIR [--examples N] [--only CASE] [--step STEP]

DIR holds the files named in scoring_cases.py. A million parsed sentences need up to 8 GB of temporary files.
"""

import json
import os
import tempfile
from pathlib import Path

import click
from scoring_cases import CASES, write_case
from scoring_speed import REGRESS, cost_of

STEPS = ("compare", "freeze", "compare-frozen", "report", "waive", "compare-models")


def a_broken_example(report: Path) -> str:
    with (report / "run.jsonl").open("rb") as file:
        return next(row["example"]["id"] for row in map(json.loads, file) if "broken" in row)


def arguments_of(step: str, gold: Path, old: Path, new: Path) -> list[object]:
    frozen, report = gold.with_name("frozen"), gold.with_name("report")
    if step == "waive":
        waiver = ["--reason", "a test", "--owner", "nobody", "--expires", "1d", "--waivers", gold.with_name("w.yaml")]
        return ["waive", a_broken_example(report), "--run", report, *waiver]
    return {
        "compare": ["compare", old, new, "--suite", gold, "--out", report],
        "freeze": ["freeze", gold, "-o", frozen],
        "compare-frozen": ["compare", old, new, "--suite", frozen, "--out", report],
        "compare-models": [
            "compare",
            "obj",
            "flat",
            "--factory",
            "scoring_models:Chain",
            "--suite",
            gold,
            "--out",
            report,
        ],
        "report": ["report", report],
    }[step]


@click.command(help=__doc__)
@click.option("--data", required=True, type=Path)
@click.option("--examples", default=1_000_000, show_default=True)
@click.option("--only", multiple=True, type=click.Choice(list(CASES)))
@click.option("--step", "steps", multiple=True, type=click.Choice(STEPS), help="Each needs the files of those before.")
def main(data: Path, examples: int, only: tuple[str, ...], steps: tuple[str, ...]) -> None:
    data = data.resolve()
    os.chdir(Path(__file__).parent)  # where the factory is found
    for name in only or CASES:
        with tempfile.TemporaryDirectory() as folder:
            files = write_case(name, data, examples, Path(folder))
            os.environ["REGRESS_CACHE_DIR"] = folder
            for step in steps or STEPS:
                if step == "compare-models" and files[0].suffix != ".conllu":
                    continue
                cost = cost_of([[REGRESS, *arguments_of(step, *files)]], (0, 1))
                print(
                    f"{name:13}{step:15}{cost.processor_seconds:6.1f} s of processor {cost.megabytes:6.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
