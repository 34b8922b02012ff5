"""Time the HTML report: writing it, opening it in headless Chromium, and filtering it.

    python benchmarks/report_speed.py --data UD_English-EWT --old old.pt --new new.pt
    python benchmarks/report_speed.py --data UD_English-EWT --task dependency --task text

With two parsers, they are compared on the test set. With `--task`, the test set's sentences are repeated into a suite
of that task in which every example flips.
"""

import gc
import json
import multiprocessing
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click

from regress.reports import saved, tables  # noqa: F401  (every run imports these, so the report is not charged for them)
from regress.tasks import TASKS
from regress.tasks.data import Example, Sentence, Tree
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite

OPENINGS = 3

# Resolves once the frame that shows the change has been painted.
TIME_A_FILTER = """async ([name, value]) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const form = document.getElementById("filters");
  form.scrollIntoView();
  await new Promise((done) => setTimeout(done, 100));
  const start = performance.now();
  const control = form.elements[name];
  control.value = value ?? control.options[1].value;
  form.dispatchEvent(new Event("input"));
  await painted();
  return performance.now() - start;
}"""
TIME_SINCE_OPENING = (
    "() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
)
FILTERS = [
    *(("q", query) for query in ("t", "the", "no such words", "")),
    *((name, value) for name in ("metric", "slice", "pattern") for value in (None, "")),
    *(("order", "suite"), ("show", "all"), ("show", "broken")),
]


def flipped(task: str, example: Example[Sentence, Tree], name: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The example as gold of this task, a right output, and a wrong one."""
    words, tree = list(example.input.words), example.gold
    if task == "dependency":
        arcs = enumerate(zip(words, example.input.upos, tree.heads, tree.labels, strict=True), 1)
        lines = [f"{n}\t{word}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n" for n, (word, tag, head, label) in arcs]
        wrong_labels = [
            "dep" if place % 10 == 0 or not tree.heads[place] else label for place, label in enumerate(tree.labels)
        ]
        outputs = [{"heads": tree.heads, "deprels": labels} for labels in (tree.labels, wrong_labels)]
        return f"# sent_id = {name}\n{''.join(lines)}\n", outputs[0], outputs[1]
    text, rest = " ".join(words), ["O"] * (len(words) - 1)
    leaves = text.replace("]", ")")
    trees = [f"[IN:SAY say [SL:{slot} {leaves} ] [SL:WHEN now ] ]" for slot in (tree.labels[0], "OTHER")]
    cases: dict[str, tuple[dict[str, Any], Any, Any]] = {
        "semantic": ({"tree": trees[0]}, *trees),  # type: ignore[dict-item]
        "tagging": ({"tokens": words, "tags": ["B-PER", *rest]}, ["B-PER", *rest], ["B-ORG", *rest]),
        "gec": ({"source": f"an {text}", "reference": f"A {text}"}, f"A {text}", f"an {text}"),
        "classification": ({"text": text, "label": tree.labels[0]}, tree.labels[0], "other"),
        "text": ({"input": text, "reference": text}, text, f"{text} and more"),
    }
    gold, right, wrong = cases[task]
    return json.dumps({"id": name, **gold}) + "\n", {"prediction": right}, {"prediction": wrong}


def write_flips(task: str, test_set: Path, count: int, folder: Path) -> list[Path]:
    """Old's outputs, new's, and the suite."""
    examples = [one for one in load_suite(test_set, ReadOptions()).examples if set(one.input.upos) != {"PUNCT"}]
    paths = [
        folder / name for name in ("old.jsonl", "new.jsonl", "gold.conllu" if task == "dependency" else "gold.jsonl")
    ]
    with ExitStack() as stack:
        old, new, suite = (stack.enter_context(path.open("w", encoding="utf-8")) for path in paths)
        for number, example in enumerate(islice(cycle(examples), count)):
            gold, right, wrong = flipped(task, example, f"s{number}")
            suite.write(gold)
            for file, output in ((old, right), (new, wrong)):
                file.write(json.dumps({"id": f"s{number}", **output}) + "\n")
    return paths


def write_report(task: str, old: Path, new: Path, suite: Path, report: Path) -> tuple[float, int]:
    """The seconds that the page adds to a new process, imports included, and how many examples got worse."""
    gc.set_threshold(1_000_000)  # as the command line does
    start = time.perf_counter()
    from regress.reports.html import html_report

    importing = time.perf_counter() - start
    from regress.comparison import open_gate, run_gate
    from regress.config import load_config

    config = load_config(suite=suite, task=task)
    run = run_gate(open_gate(config), config, old, new)
    start = time.perf_counter()
    report.write_text(html_report(run), encoding="utf-8")
    return importing + time.perf_counter() - start, int(run.flips.worsened().sum())


def browse(report: Path) -> tuple[int, float, list[float]]:
    """The examples held, the median time until the page is usable, and each filter's time, in milliseconds."""
    from playwright.sync_api import sync_playwright

    openings, filters = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(OPENINGS):
            page = browser.new_page()
            page.goto(report.as_uri())
            openings.append(page.evaluate(TIME_SINCE_OPENING))
            held = int(page.locator("[value=all] + small").inner_text().replace(",", ""))
            filters += [page.evaluate(TIME_A_FILTER, change) for change in FILTERS]
            page.close()
    return held, statistics.median(openings), filters


@click.command(help=__doc__)
@click.option("--data", required=True, type=Path, help="A folder with a treebank's *-test.conllu.")
@click.option("--old", type=Path, help="A parser, or its outputs for the test set.")
@click.option("--new", type=Path, help="Another.")
@click.option("--task", "tasks", multiple=True, type=click.Choice(list(TASKS)))
@click.option("--examples", default=100_000, show_default=True, help="How many flip, with --task.")
def main(data: Path, old: Path | None, new: Path | None, tasks: tuple[str, ...], examples: int) -> None:
    test_set = next(data.glob("*-test.conllu"))

    def comparisons(folder: Path) -> Iterator[tuple[str, list[Path]]]:
        if old and new:
            yield "dependency", [old, new, test_set]
        for task in tasks:
            yield task, write_flips(task, test_set, examples, folder)

    print("| Task | Worse | Held | Size | Writing | Usable after | Filter, median | Filter, slowest |")
    print("|:--" + "|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.html"
        for task, files in comparisons(Path(folder)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                writing, worse = fresh.submit(write_report, task, files[0], files[1], files[2], report).result()
            held, opening, filters = browse(report)
            cells = [task, f"{worse:,}", f"{held:,}", f"{report.stat().st_size / 1e6:.2f} MB", f"{writing:.2f} s"]
            cells += [f"{opening / 1000:.2f} s", f"{statistics.median(filters):.0f} ms", f"{max(filters):.0f} ms"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
