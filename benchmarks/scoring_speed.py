"""Time the whole `regress compare`, with all its reports, beside udeval and seqeval run on both systems.

    python benchmarks/scoring_speed.py --data DIR [--only NAME]

DIR holds the files named in `CASES`. The large suites are those files repeated, with new sentence ids.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

BIN = Path(sys.executable).parent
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

EWT = (
    "dep/ud-en_ewt/en_ewt-ud-test.conllu",
    "dep/conll18-outputs/en_ewt.conll18-baseline.conllu",
    "dep/conll18-outputs/en_ewt.UDPipe-Future.conllu",
)
KAIST = (
    "dep/ud-ko_kaist/ko_kaist-ud-test.conllu",
    "dep/conll18-outputs/ko_kaist.conll18-baseline.conllu",
    "dep/conll18-outputs/ko_kaist.UDPipe-Future.conllu",
)
WNUT = ("ner/wnut17/test.conll", "ner/wnut17-outputs/spinningbytes.conll", "ner/wnut17-outputs/uh_ritual.conll")
CONLL14 = ("gec/conll14/test.m2", "gec/conll14-outputs/GECToR-Roberta.txt", "gec/conll14-outputs/GECToR-XLNet.txt")
# name -> gold, old and new; how many times they are repeated; the peer
CASES = {
    "ewt": (EWT, 1, "udeval"),
    "ewt-10k": (EWT, 5, None),
    "ewt-100k": (EWT, 50, "udeval"),
    "kaist-100k": (KAIST, 44, "udeval"),
    "wnut": (WNUT, 1, "seqeval"),
    "wnut-10k": (WNUT, 8, None),
    "wnut-100k": (WNUT, 80, "seqeval"),
    "conll14": (CONLL14, 1, None),
    "conll14-13k": (CONLL14, 10, None),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def repeated(source: Path, times: int, target: Path) -> Path:
    text = source.read_text(encoding="utf-8").rstrip("\n") + ("\n" if source.suffix == ".txt" else "\n\n")
    with target.open("w", encoding="utf-8") as file:
        for copy in range(times):
            file.write(re.sub(r"(?m)^# sent_id = ", f"# sent_id = {copy}-", text))
    return target


def cost_of(commands: list[list[object]], good_codes: tuple[int, ...]) -> Cost:
    """Wall time of the commands one after another, and the peak memory of the largest."""
    start, peak = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in good_codes:
            raise click.ClickException(f"{command[0]} failed")
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, peak / 1024)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@click.command(help=__doc__)
@click.option("--data", required=True, type=Path)
@click.option("--only", multiple=True, type=click.Choice(list(CASES)))
@click.option("--peers/--no-peers", default=True)
def main(data: Path, only: tuple[str, ...], peers: bool) -> None:
    for name in only or CASES:
        files, times, peer = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            gold, old, new = (
                repeated(data / file, times, Path(folder, role + Path(file).suffix))
                for role, file in zip(("gold", "old", "new"), files, strict=True)
            )
            compare = [BIN / "regress", "compare", old, new, "--suite", gold, "--out", Path(folder, "report")]
            peer_commands = {
                "udeval": [[BIN / "udeval", gold, system] for system in (old, new)],
                "seqeval": [[sys.executable, "-c", SEQEVAL, gold, old, new]],
            }
            ours, theirs = [], []
            for round_number in range(5 if times == 1 else 3):
                ours.append(cost_of([compare], (0, 1)))
                if peer and peers and not (peer == "udeval" and times > 1 and round_number):  # once: it takes minutes
                    theirs.append(cost_of(peer_commands[peer], (0,)))
        own = median(ours)
        line = f"{name:12} regress {own.seconds:6.2f} s {own.megabytes:5.0f} MB"
        if theirs:
            other = median(theirs)
            line += f"   {peer} {other.seconds:6.2f} s {other.megabytes:5.0f} MB"
            line += (
                f"   {other.seconds / own.seconds:.1f}x as fast in {own.megabytes / other.megabytes:.0%} of the memory"
            )
        print(line, flush=True)


if __name__ == "__main__":
    main()
