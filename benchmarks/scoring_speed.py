"""Time the whole `regress compare`, with all its reports, beside udeval and seqeval run on both systems.

    python benchmarks/scoring_speed.py --data DIR [--only NAME]

DIR holds the files named in scoring_cases.py.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
from scoring_cases import CASES, write_case

REGRESS = Path(sys.executable).with_name("regress")
UDEVAL = "from udtools.cli import main_eval; main_eval()"
SEQEVAL = """
import sys
from seqeval.metrics import f1_score
def tags(path):
    blocks = open(path, encoding="utf-8").read().strip().split("\\n\\n")
    return [[line.split()[-1] for line in block.split("\\n")] for block in blocks]
gold = tags(sys.argv[1])
for path in sys.argv[2:]:
    print(f1_score(gold, tags(path)))
"""

# name -> the case, at least how many examples, and the peer
RUNS = {
    "ewt": ("ewt", 1, "udeval"),
    "ewt-10k": ("ewt", 10_000, None),
    "ewt-100k": ("ewt", 103_850, "udeval"),
    "kaist-100k": ("kaist", 100_000, "udeval"),
    "wnut": ("wnut", 1, "seqeval"),
    "wnut-100k": ("wnut", 100_000, "seqeval"),
    "top": ("top", 1, None),
    "conll14": ("conll14", 1, None),
    "sst2": ("sst2", 1, None),
    "conll14-text": ("conll14-text", 1, None),
}


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def cost_of(commands: list[list[object]], good_codes: tuple[int, ...]) -> Cost:
    """The time of the commands one after another, and the peak memory of the largest."""
    start, busy, peak = time.perf_counter(), 0.0, 0
    for command in commands:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in good_codes:
            raise click.ClickException(f"{command[0]} failed")
        busy, peak = busy + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, busy, peak * 1024 / 1e6)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@click.command(help=__doc__)
@click.option("--data", required=True, type=Path)
@click.option("--only", multiple=True, type=click.Choice(list(RUNS)))
@click.option("--peers/--no-peers", default=True)
def main(data: Path, only: tuple[str, ...], peers: bool) -> None:
    for name in only or RUNS:
        case, examples, peer = RUNS[name]
        copies = CASES[case].copies(examples)
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as apart:  # a command's peak memory would start from that of this process
                gold, old, new = apart.submit(write_case, case, data, examples, Path(folder)).result()
            compare = [REGRESS, "compare", old, new, "--suite", gold, "--out", Path(folder, "report")]
            peer_commands = {
                "udeval": [[sys.executable, "-c", UDEVAL, gold, system] for system in (old, new)],
                "seqeval": [[sys.executable, "-c", SEQEVAL, gold, old, new]],
            }
            ours, theirs = [], []
            for round_number in range(5 if copies == 1 else 3):
                ours.append(cost_of([compare], (0, 1)))
                if peer and peers and not (peer == "udeval" and copies > 1 and round_number):  # once: it takes minutes
                    theirs.append(cost_of(peer_commands[peer], (0,)))
        own = median(ours)
        line = f"{name:12} {copies * CASES[case].examples:7,}   regress {own.seconds:6.2f} s {own.megabytes:5.0f} MB"
        if theirs:
            other = median(theirs)
            line += f"   {peer} {other.seconds:6.2f} s {other.megabytes:5.0f} MB"
            line += (
                f"   {other.seconds / own.seconds:.1f}x as fast in {own.megabytes / other.megabytes:.0%} of the memory"
            )
        print(line, flush=True)


if __name__ == "__main__":
    main()
