"""Time dependency parsing, file to trees, beside supar 1.1.4 with a network of the same size.

    pip install dill nltk && pip install --no-deps supar==1.1.4
    python benchmarks/parser_speed.py --data UD_English-EWT --models parser-models

Both parsers are trained first, unless `--models` already holds them. An untrained supar would be timed unfairly: it
runs its slow tree decoder only on sentences whose best heads are not a tree, which would then be all of them.
"""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import click
import torch
from timing import timed

from regress.cli import cli
from regress.tasks import TASKS
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.training.presets import PRESETS, Preset
from regress.training.train import train

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # supar's checkpoints are pickles; this script writes its own
SUPAR_PROGRAM = "import supar; supar.Parser.load({!r}).predict({!r}, pred={!r}, tree=True, verbose=False)"

Jobs = dict[str, Callable[[], object]]


def train_supar(preset: Preset, train_path: Path, dev_path: Path, output: Path, epochs: int) -> None:
    from supar import BiaffineDependencyParser

    sizes, encoder, schedule = preset.sizes, preset.sizes.encoder, preset.schedule
    network = {
        "encoder": "lstm",
        "feat": ["tag", "char"],
        "embed": None,
        "n_embed": encoder.word,
        "n_pretrained": encoder.word,
        "n_feat_embed": (encoder.tag + encoder.spelling) // 2,  # supar has one width for tags and spellings
        "n_char_embed": encoder.character,
        "n_char_hidden": encoder.spelling // 2,  # for each direction
        "fix_len": encoder.longest_spelling,
        "n_lstm_hidden": encoder.hidden,
        "n_lstm_layers": encoder.layers,
        "n_arc_mlp": sizes.arc,
        "n_rel_mlp": sizes.label,
        "embed_dropout": encoder.dropout,
        "encoder_dropout": encoder.dropout,
        "mlp_dropout": sizes.dropout,
    }
    optimizer = {"lr": schedule.learning_rate, "mu": 0.9, "nu": 0.9, "eps": 1e-12, "weight_decay": 0}
    torch.manual_seed(1)
    parser = BiaffineDependencyParser.build(str(output), build=True, train=str(train_path), **network)
    files = {"train": str(train_path), "dev": str(dev_path), "test": str(dev_path)}
    decay = {"decay": 0.6, "decay_steps": 250}
    parser.train(**files, **optimizer, **decay, epochs=epochs, batch_size=schedule.batch_tokens, checkpoint=False)


def count_parameters(name: str, path: Path) -> int:
    weights = torch.load(path, weights_only=False)["weights" if name == "regress" else "state_dict"]
    return sum(tensor.numel() for tensor in weights.values())


def jobs_to_time(models: dict[str, Path], data: Path, outputs: dict[str, Path], device: str) -> dict[str, Jobs]:
    """What each library's users run to load a model, read a file, parse it and write the trees."""
    arguments = ["predict", str(models["regress"]), "--suite", str(data), "-o", str(outputs["regress"])]
    arguments += ["--no-cache", "--device", device]
    program = SUPAR_PROGRAM.format(str(models["supar"]), str(data), str(outputs["supar"]))
    process = partial(subprocess.run, check=True, capture_output=True)
    return {
        "File to trees": {
            "regress": partial(cli.main, arguments, standalone_mode=False),
            "supar": partial(exec, program, {}),
        },
        "With Python's start and imports": {
            "regress": partial(process, [Path(sys.executable).with_name("regress"), *arguments]),
            "supar": partial(process, [sys.executable, "-c", program]),
        },
    }


def median_seconds(jobs: Jobs, repeats: int) -> dict[str, float]:
    """The jobs take turns, so that a slow spell of the machine falls on both. The first turn only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + repeats):
        for name, job in jobs.items():
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                seconds[name].append(timed(job)[0])
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def find_split(data: Path, split: str) -> Path:
    found = list(data.glob(f"*{split}.conllu"))
    if len(found) != 1:
        raise click.BadParameter(f"{data} must hold exactly one *{split}.conllu.", param_hint="--data")
    return found[0]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True, help="A UD treebank's folder.")
@click.option(
    "--models", type=click.Path(path_type=Path), required=True, help="Where regress.pt and supar.pt are kept."
)
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
def main(data: Path, models: Path, repeats: int) -> None:
    train_path, dev_path, test_path = (find_split(data, split) for split in ("train", "dev", "test"))
    preset, paths = PRESETS["biaffine"]["small"], {name: models / f"{name}.pt" for name in ("regress", "supar")}
    if not paths["regress"].exists():
        train("biaffine", preset, train_path, dev_path, paths["regress"], seed=1)
    if not paths["supar"].exists():
        train_supar(preset, train_path, dev_path, paths["supar"], preset.schedule.epochs)

    suite, task = load_suite(test_path), TASKS["dependency"]
    device = "cuda" if torch.cuda.is_available() else "cpu"  # as supar chooses
    print(f"{len(suite.examples):,} sentences on {device} with {torch.get_num_threads()} thread(s)")
    print(f"torch {torch.__version__}, supar {version('supar')}, median of {repeats}\n")
    with tempfile.TemporaryDirectory() as folder:
        outputs = {name: Path(folder, f"{name}.conllu") for name in paths}
        for title, jobs in jobs_to_time(paths, test_path, outputs, device).items():
            seconds = median_seconds(jobs, repeats)
            ours, theirs = seconds["regress"], seconds["supar"]
            print(f"{title}: regress {ours:.2f} s, supar {theirs:.2f} s, {theirs / ours:.2f} times the speed")
        for name, output in outputs.items():
            correct = task.judge(suite, task.read_predictions(output, suite, ReadOptions()).outputs).correct
            print(f"{name}: {count_parameters(name, paths[name]):,} parameters, UAS {correct['uas'].mean():.2%}")


if __name__ == "__main__":
    main()
