"""Every command that writes, each with what it finds in the working folder."""

import shutil
from pathlib import Path
from unittest import mock

from regress.cli import run
from regress.demo.treebank import treebank
from tests.faults.process import stop_now
from tests.helpers import LENIENT, ROOT, classification, write

STORED = ROOT / "fixtures" / "format-1"
COMPARE = ("compare", "old.txt", "new.txt", "--suite", "gold.jsonl")
WHY = ("--reason", "gold is wrong", "--owner", "us", "--expires", "2999-01-01")
TRAIN = ("train", "--arch", "biaffine", "--train", "train.conllu", "--dev", "dev.conllu", "--epochs", "2", "-o", "m.pt")


def make_it_quick():
    from regress.training.loop import Schedule
    from regress.training.presets import PRESETS, Preset
    from tests.models.parsers import SIZES

    PRESETS["biaffine"]["small"] = Preset(SIZES, Schedule(epochs=2, batch_tokens=150, learning_rate=0.03))
    mock.patch("regress.patching.cost.TIMING_SECONDS", 0.001).start()


def stop_in_second_epoch(how):
    from torch.optim.optimizer import register_optimizer_step_post_hook

    register_optimizer_step_post_hook(lambda *_: Path("m.pt.resume").exists() and stop_now(how))


def freeze():
    classification(kept=400)
    return "freeze", "gold.jsonl", "-o", "suite"


def init():
    classification(kept=5)
    return ("init",)


def predict():
    classification(kept=400)
    write("out.jsonl", "earlier")
    return "predict", "new.txt", "--suite", "gold.jsonl", "-o", "out.jsonl"


def waive():
    classification(kept=8, broken=2)
    assert (run(list(COMPARE)), run(["waive", "e8", *WHY])) == (1, 0)
    return "waive", "e9", *WHY


def train():
    write("train.conllu", treebank("train", {"office": 10}))
    write("dev.conllu", treebank("dev", {"office": 3}))
    write("m.pt", "earlier")
    return TRAIN


def ensemble():
    write("both.pt", "earlier")
    return "ensemble", STORED / "biaffine.pt", STORED / "biaffine.pt", "-o", "both.pt"


def patch():
    write("dev.conllu", treebank("dev", {"travel": 2}))
    shutil.copy(STORED / "patched.pt", "p.pt")
    setting = ("--method", "bcr", "--candidates", "k-best", "--count", "2", "--max-nfr", "100%")
    return "patch", STORED / "biaffine.pt", STORED / "biaffine.pt", "--dev", "dev.conllu", "-o", "p.pt", *setting


def compress():
    from tests.models import tiny

    tiny.save(tiny.network("classifier"), Path("model"))
    return "compress", "model", "--drop-layers", "1", "-o", "smaller"


def compare_after_a_pass():
    """The earlier run has one candidate more, and rules whose name is in each of its reports."""
    classification(kept=8, broken=2)
    earlier = write("earlier.yaml", LENIENT.replace("{", "{name: earlier-rule, "))
    assert run([*COMPARE, "old.txt", "--checks", str(earlier)]) == 0
    for page in Path().rglob("report.html"):
        write(page, "earlier-rule")  # so that removing it makes no room for the next
    return *COMPARE, "--checks", write("later.yaml", "rules: [{name: later-rule, metric: whole.nfr, max: 0}]")


def report_after_a_pass():
    later = compare_after_a_pass()[-1]
    assert run([*COMPARE, "--checks", "earlier.yaml"]) == 0
    return "report", "--checks", later


WRITERS = [freeze, init, predict, waive, train, ensemble, patch, compress]


def files_in(folder=".", hidden=True):
    """The content of each file. Drafts and locks are the hidden ones."""
    files = {str(path.relative_to(folder)): path for path in Path(folder).rglob("*") if path.is_file()}
    return {
        name: path.read_bytes() for name, path in files.items() if hidden or not (".partial" in name or ".lock" in name)
    }


def restore(files, folder="."):
    for path in Path(folder).iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)


def assert_whole(found, before, after):
    """Each file is as it was or as it should become, and none has gone."""
    assert before.keys() <= found.keys()
    for name, content in found.items():
        assert content in (before.get(name), after.get(name)) or name.endswith(".resume"), name
    in_new_folder = {name for name in after if name.startswith("smaller/")}
    assert in_new_folder <= found.keys() or in_new_folder.isdisjoint(found)


def runs_in(files):
    """Which of the two runs of `compare_after_a_pass` the reports are from."""
    reports = [content for name, content in files.items() if name.startswith("regress-report/")]
    return {run for run in ("earlier", "later") for content in reports if f"{run}-rule".encode() in content}
