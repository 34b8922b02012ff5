"""What `--ray` adds to each batch, how it scales, and what many GPUs would give.

It needs a running cluster, and a dependency parser with a treebank of some thousands of sentences. The stand-in for a
GPU sleeps in place of computing, so one machine can hold many: give a node more CPUs than it has.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest import mock

import click
from msgspec import structs

from regress.running import predicting
from regress.running.options import ModelOptions
from regress.running.sources import locate
from regress.tasks.data import Suite
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite

STAND_IN = """
import time
from regress import Tree

def load(name):
    def predict(sentences):
        time.sleep(len(sentences) * float(name.removeprefix("us-")) / 1e6)
        return [Tree(tuple(range(len(words))), ("dep",) * len(words)) for words in (each.words for each in sentences)]
    return predict

load.fingerprint = "1"
"""
GPU_BATCH_TOKENS = 32_768
STAND_IN_SPEED = 100  # sentences a second
PROJECTED_SENTENCES, ASSUMED_SPEEDS = 1_000_000, (100, 1_000, 10_000)


class Run(NamedTuple):
    outputs: list[Any]
    batches: int
    seconds: float
    until_first_batch: float
    steady_speed: float  # sentences a second, over the middle of the run
    own_cpu_seconds: float  # of this process and the one that holds the connection


def run(model: str, suite: Suite, **options: Any) -> Run:
    """As `regress predict` does, with an empty cache."""
    marks = [(time.perf_counter(), 0)]

    @contextmanager
    def marking(*_: object) -> Iterator[Callable[[int], None]]:
        yield lambda count: marks.append((time.perf_counter(), marks[-1][1] + count))

    given, cpu_before = ModelOptions(**options), sum(os.times()[:4])
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, REGRESS_CACHE_DIR=cache):  # noqa: SIM117
        with mock.patch.object(predicting, "progress", marking):
            predictions, _, _ = predicting.predict(locate(model, given), given, suite)
            seconds, cpu = time.perf_counter() - marks[0][0], sum(os.times()[:4]) - cpu_before
    (began, done_then), (ended, done) = marks[len(marks) // 3 + 1], marks[-1 - len(marks) // 6]
    speed = (done - done_then) / (ended - began) if ended > began else 0
    return Run(list(predictions.outputs), len(marks) - 1, seconds, marks[1][0] - marks[0][0], speed, cpu)


def enlarged(suite: Suite, size: int) -> Suite:
    """Each copy of a sentence has another last word, or it would run only once."""
    examples = list(suite.examples)

    def copy(number: int) -> Any:
        example = examples[number % len(examples)]
        words = (*example.input.words[:-1], f"w{number}")
        return structs.replace(example, id=str(number), input=structs.replace(example.input, words=words))

    return suite.with_examples(map(copy, range(size)))


def print_scaling(model: str, suite: Suite, ray: str) -> None:
    print(f"{Path(model).name}, {len(suite.examples):,} sentences, one thread a worker")
    print("| Runner | Seconds | Until the first batch | Sentences a second | Against local | Same outputs |")
    runs = {"local": run(model, suite)}
    runs |= {f"{count} worker(s)": run(model, suite, ray=ray, ray_workers=count) for count in (1, 2)}
    for name, one in runs.items():
        ratio, is_same = one.steady_speed / runs["local"].steady_speed, one.outputs == runs["local"].outputs
        cells = f"{one.seconds:.1f} | {one.until_first_batch:.1f} | {one.steady_speed:,.0f} | {ratio:.2f} | {is_same}"
        print(f"| {name} | {cells} |", flush=True)


def print_overhead(suite: Suite, ray: str) -> float:
    """Gives the sentences a second that one coordinator can hand out and take back. A small run takes off the start."""
    print("\nA model that takes no time\n| Sentences a batch | Local | On Ray | Coordinator's CPU | (ms a batch)")
    for batch_tokens, size in ((1, 3_000), (4_096, 60_000), (GPU_BATCH_TOKENS, 100_000)):
        options = {"factory": "stand_in:load", "batch_tokens": batch_tokens}
        small, large = enlarged(suite, 10), enlarged(suite, size)
        local = run("us-0", large, **options)
        start, full = (run("us-0", each, **options, ray=ray, ray_workers=1) for each in (small, large))
        cpu = full.own_cpu_seconds - start.own_cpu_seconds
        spent = (local.seconds, full.seconds - start.seconds, cpu)
        print(f"| {size / full.batches:,.0f} |", *(f"{1000 * part / full.batches:.1f} |" for part in spent), flush=True)
    print(f"The coordinator's limit: {size / cpu:,.0f} sentences a second")
    return size / cpu


def print_stand_ins(suite: Suite, ray: str, counts: tuple[int, ...]) -> None:
    print(f"\nStand-ins that each do {STAND_IN_SPEED} sentences a second\n| Workers | Sentences a second | Of ideal |")
    for count in counts:
        options = {"factory": "stand_in:load", "batch_tokens": 1_024, "ray": ray, "ray_workers": count}
        seconds = 10 + count  # they start at about one a second
        ideal = count * STAND_IN_SPEED
        speed = run(f"us-{10**6 // STAND_IN_SPEED}", enlarged(suite, seconds * ideal), **options).steady_speed
        print(f"| {count} | {speed:,.0f} | {speed / ideal:.0%} |", flush=True)


def print_projection(limit: float, start: float) -> None:
    """The coordinator's time is added to the GPUs' and not hidden behind it, so this errs on the slow side."""
    print(f"\nProjected seconds for {PROJECTED_SENTENCES:,} sentences, with {start:g} s to start")
    print("| One GPU's sentences a second | 1 GPU, local | 8 GPUs | 64 GPUs |")
    for speed in ASSUMED_SPEEDS:
        alone = PROJECTED_SENTENCES / speed
        spread = [start + alone / gpus + PROJECTED_SENTENCES / limit for gpus in (8, 64)]
        print(f"| {speed:,} | {alone:,.0f} |", *(f"{seconds:,.0f} ({alone / seconds:.1f}x) |" for seconds in spread))


@click.command(help=__doc__)
@click.option("--ray", required=True, metavar="ADDRESS")
@click.option("--data", type=click.Path(exists=True, resolve_path=True), required=True, help="A CoNLL-U file.")
@click.option("--model", type=click.Path(exists=True, resolve_path=True), required=True)
@click.option("--stand-ins", type=int, multiple=True, default=(8, 64), show_default=True, help="0 for none.")
@click.option("--start", type=float, default=15, show_default=True, help="Assumed seconds to send and load a model.")
def main(ray: str, data: str, model: str, stand_ins: tuple[int, ...], start: float) -> None:
    suite = load_suite(data, ReadOptions())
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("stand_in.py").write_text(STAND_IN)
        limit = print_overhead(suite, ray)
        print_scaling(model, enlarged(suite, 16_000), ray)
        print_stand_ins(suite, ray, tuple(filter(None, stand_ins)))
    print_projection(limit, start)


if __name__ == "__main__":
    main()
