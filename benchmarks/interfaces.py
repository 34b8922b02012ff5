"""Time each command, the Python API and the pytest plugin as a whole process, beside its floor.

    python benchmarks/interfaces.py --data DIR [--size small] [--only TEXT]

A floor is a process that only imports the libraries that the job needs and reads its files, plus the seconds that the
job itself reports for running or training its models. DIR holds the files named in `TREEBANKS` and `ENTITIES`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import click
from huggingface_hub import snapshot_download
from timing import timed

from regress.reports.saved import read_run

TREEBANKS = (
    "dep/ud-la_perseus/la_perseus-ud-test.conllu",
    "dep/ud-fr_gsd/fr_gsd-ud-test.conllu",
    "dep/ud-ko_kaist/ko_kaist-ud-test.conllu",
    "dep/ud-en_ewt/en_ewt-ud-dev.conllu",
)
ENTITIES = "ner/uner-en-ewt/en_ewt-ud-dev.iob2"
TAGGER = "dslim/distilbert-NER"
SMALL, FOR_TRAINING = 50, 500  # sentences
REPEATS, SECONDS_FOR_REPEATS = 5, 2.5

# As an installed copy runs: from compiled modules, and outside any CI.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GITHUB_"))}
ENVIRONMENT |= {"REGRESS_CACHE_DIR": "cache", "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# A finished prediction or epoch. Trying a patch's settings is not the models' own time.
MODEL_SECONDS = re.compile(r"(?m)^(?!Risk decoding|BCR)(?:.*: ([\d,]+) of \1 inputs|Epoch .*), ([\d.]+) s")

# The lines that floors are made of.
CLICK = "import click"
RECORDS = "import click, msgspec, yaml"
ARRAYS = f"{RECORDS}, numpy"
REPORTS = f"{ARRAYS}, jinja2"
TORCH = "import torch"
OPTIMIZER = "import torch; torch.optim.AdamW([torch.zeros(1)])"  # which imports torch's compiler
TRANSFORMERS = (
    "from transformers import AutoModelForTokenClassification as Network, AutoTokenizer\n"
    "Network.from_pretrained('tagger'), AutoTokenizer.from_pretrained('tagger')"
)
MEMORY = f"import subprocess, sys; subprocess.run([sys.executable, '-c', 'import os; {TORCH}; os._exit(0)'])"
PYTEST = "import pytest; pytest.main(['-p', 'no:regress'])"


def split(*paths: str) -> str:
    return f"for path in {paths}: [line.split() for line in open(path, encoding='utf-8')]"


def hashed(*paths: str) -> str:
    return f"import hashlib\nfor path in {paths}: hashlib.file_digest(open(path, 'rb'), 'sha256')"


class Job(NamedTuple):
    name: str
    command: str
    floor: list[str]
    cached: bool = False  # finds what the job before it predicted
    asked_seconds: float = 0  # of timing the models, which is part of the floor
    sized: bool = True  # depends on the size of the suite


def jobs() -> list[Job]:
    suite, run = split("suite/examples.jsonl"), split("regress-report/run.jsonl")
    gold = [RECORDS, split("gold.conllu")]
    files = [REPORTS, suite, split("old.conllu", "new.conllu")]
    cached = [REPORTS, suite, hashed("1.pt", "2.pt")]
    cold = [*cached, TORCH]
    tagger = [REPORTS, split("entities.iob2"), hashed("tagger/model.safetensors")]
    compare = "regress compare 1.pt 2.pt --suite suite"
    tag = "regress compare entities.iob2 tagger --suite entities.iob2"
    patch = "regress patch 1.pt 2.pt --dev suite -o output/patched.pt --max-nfr 100%"
    api = "python -c \"import regress; regress.compare('{}', '{}', suite='suite', out='regress-report')\""
    load = "python -c \"import regress; regress.load('1.pt').predict([regress.Sentence(('Go',), ('VERB',))])\""
    plugin = "pytest --capture=no --regress --regress-suite=suite --regress-old={} --regress-new={}"
    return [
        Job("`--help`", "regress --help", [CLICK], sized=False),
        Job("`compare --help`", "regress compare --help", [CLICK], sized=False),
        Job("`cache`", "regress cache", [CLICK], cached=True, sized=False),
        Job("`schema`", "regress schema result", [RECORDS], sized=False),
        Job("`demo`", "regress demo", [REPORTS, OPTIMIZER], sized=False),
        Job("`freeze`", "regress freeze gold.conllu -o output", gold),
        Job("`init`", "sh -c 'mkdir output && cd output && regress init ../gold.conllu'", gold),
        Job("`compare`, files", "regress compare old.conllu new.conllu --suite suite", files),
        Job("`compare`, checkpoints", compare, cold),
        Job("`compare`, checkpoints, cached", compare, cached, cached=True),
        Job("`calibrate`, cached", "regress calibrate 1.pt 2.pt --suite suite -o output/checks.yaml", cached, True),
        Job("`report`", "regress report", [REPORTS, run]),
        Job("`waive`", "regress waive {flip} --reason r --owner o --expires 1d --waivers output/w", [ARRAYS, run]),
        Job("`verify`", "regress verify regress-report/result.json 2.pt", [RECORDS, hashed("2.pt")], sized=False),
        Job("`compare`, Hugging Face", tag, [*tagger, TRANSFORMERS]),
        Job("`compare`, Hugging Face, cached", tag, tagger, cached=True),
        Job("`compare`, ranking", f"{compare} 3.pt --cost-seconds 1", cold, asked_seconds=3),
        Job("`compare --costs`", f"{compare} --costs --cost-seconds 1", [*cold, MEMORY, MEMORY], asked_seconds=2),
        Job("`predict`", "regress predict 1.pt --suite suite -o output/1.conllu", [RECORDS, suite, TORCH]),
        Job("`patch`, risk", f"{patch} --method risk", [RECORDS, suite, TORCH]),
        Job("`patch`, BCR", f"{patch} --method bcr --candidates k-best", [RECORDS, suite, TORCH]),
        Job("`train`, one epoch", training("suite", "output/model.pt"), [RECORDS, suite, OPTIMIZER]),
        Job("`ensemble`", "regress ensemble 1.pt 2.pt -o output/model.pt", [TORCH], sized=False),
        Job("`compress --int8`", "regress compress 1.pt --int8 -o output/model.pt", [TORCH], sized=False),
        Job("Python: `load`, one sentence", load, [TORCH], sized=False),
        Job("Python: `compare`, files", api.format("old.conllu", "new.conllu"), files),
        Job("Python: `compare`, checkpoints", api.format("1.pt", "2.pt"), cold),
        Job("pytest, plugin unused", "pytest", [PYTEST], sized=False),
        Job("pytest, files", plugin.format("old.conllu", "new.conllu"), [PYTEST, *files]),
        Job("pytest, checkpoints", plugin.format("1.pt", "2.pt"), [PYTEST, *cold]),
    ]


def training(data: str, output: str, epochs: int = 1) -> str:
    return f"regress train --arch biaffine --train {data} --dev ../dev.conllu --epochs {epochs} -o {output}"


def execute(command: list[str]) -> tuple[float, str]:
    """The seconds that it took, and its standard error."""
    seconds, done = timed(subprocess.run, command, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:  # 1 is a verdict
        raise click.ClickException(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return seconds, done.stderr


def measure(job: Job, flip: str) -> tuple[float, float]:
    """The job's time and its floor, each the least of as many rounds as fit in a few seconds."""
    floor = "\n".join(["import gc, os; gc.disable()", *job.floor, "os._exit(0)"])
    times: list[float] = []
    floors = []
    while len(times) < REPEATS and sum(times) < SECONDS_FOR_REPEATS:
        for leftover in ["output", *([] if job.cached else ["cache"])]:
            shutil.rmtree(leftover, ignore_errors=True)
        seconds, printed = execute(shlex.split(job.command.format(flip=flip)))
        models_own = sum(float(found[2]) for found in MODEL_SECONDS.finditer(printed)) + job.asked_seconds
        times.append(seconds)
        floors.append(execute([sys.executable, "-c", floor])[0] + models_own)
    return min(times), min(floors)


def sentences(path: Path) -> list[str]:
    blocks = path.read_text(encoding="utf-8").strip().split("\n\n")
    return [re.sub(r"(?m)^# sent_id = ", f"# sent_id = {path.stem}-", block) + "\n\n" for block in blocks]


def spread(items: list[str], count: int) -> list[str]:
    return items[:: len(items) // count][:count]


def prepare(trees: list[str], entities: list[str], tagger: str) -> None:
    """Fill the working folder with a suite, three parsers, two parsers' outputs and their comparison."""
    Path("gold.conllu").write_text("".join(trees), encoding="utf-8")
    Path("entities.iob2").write_text("".join(entities), encoding="utf-8")
    Path("test_nothing.py").write_text("def test_nothing(): pass\n")
    Path("tagger").symlink_to(tagger)
    for seed in (1, 2, 3):
        if not Path(f"../{seed}.pt").exists():
            execute(shlex.split(f"{training('../train.conllu', f'../{seed}.pt', epochs=4)} --seed {seed}"))
        Path(f"{seed}.pt").symlink_to(f"../{seed}.pt")
    for command in (
        "regress freeze gold.conllu -o suite",
        "regress predict 1.pt --suite suite -o old.conllu",
        "regress predict 2.pt --suite suite -o new.conllu",
        "regress compare 1.pt 2.pt --suite suite",
    ):
        execute(shlex.split(command))


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--size", "sizes", multiple=True, type=click.Choice(["small", "large"]), default=["small", "large"])
@click.option("--only", default="", metavar="TEXT", help="Only the jobs with this in their name.")
def main(data: Path, sizes: tuple[str, ...], only: str) -> None:
    trees, entities = [tree for name in TREEBANKS for tree in sentences(data / name)], sentences(data / ENTITIES)
    tagger = snapshot_download(TAGGER, allow_patterns=["*.json", "*.txt", "*.safetensors"], ignore_patterns="*/*")
    chosen = [job for job in jobs() if only in job.name]
    cells = {job.name: dict.fromkeys(sizes, " | | ") for job in chosen}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("train.conllu").write_text("".join(spread(trees[1:], FOR_TRAINING)), encoding="utf-8")
        Path("dev.conllu").write_text("".join(trees[-SMALL:]), encoding="utf-8")
        for size in sizes:
            Path(size).mkdir()
            with chdir(size):
                prepare(*(spread(each, SMALL) if size == "small" else each for each in (trees, entities)), tagger)
                flip = read_run(Path("regress-report")).broken("uas")[0]
                for job in chosen:
                    if job.sized or size == sizes[0]:
                        seconds, floor = measure(job, flip)
                        cells[job.name][size] = f"{seconds:.2f} | {floor:.2f} | {seconds / floor:.1f}"
                        click.echo(f"{job.name}, {size}: {cells[job.name][size]}", err=True)
    print(f"Small is {SMALL} sentences. Large is {len(trees):,}, or {len(entities):,} for Hugging Face.\n")
    print("| Job |" + "".join(f" {size.title()} | Floor | Ratio |" for size in sizes))
    print("|:--" + "|--:" * 3 * len(sizes) + "|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row.values())} |")


if __name__ == "__main__":
    main()
