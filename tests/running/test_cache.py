"""A model never runs twice, and never has another's predictions."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from regress.cli import run as run_command
from regress.errors import RegressError
from regress.running import cache, workers
from tests.models import tiny

TEXTS = tiny.texts(12)
FACTORY = """
import os

def load(path):
    def predict(texts):
        with open("log", "a") as log:
            print(*texts, sep="\\n", file=log)
        if os.environ.get("DIE_AT") in texts:
            os._exit(9)
        return [str(len(text) % 2) for text in texts]
    return predict

load.fingerprint = "1"
"""


@pytest.fixture
def suite(make_suite):
    return make_suite("classification", TEXTS, tiny.LABELS * 4)


@pytest.fixture
def folder():
    return tiny.save(tiny.network("classifier"), Path("model"))


def start(*arguments, after="", **environment):
    """The command in a process of its own."""
    code = f"import sys; from regress.cli import run; code = run(sys.argv[1:]); {after or 'pass'}; sys.exit(code)"
    flags = ["--suite", "gold.jsonl", "--task", "classification"]
    return subprocess.Popen([sys.executable, "-c", code, *arguments, *flags], env=os.environ | environment)


def edit_json(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))


def test_a_hit_follows_the_content_and_not_the_name(suite, folder, run):
    [(outputs, source)] = run(suite, folder)
    [(again, copy)] = run(suite, shutil.copytree(folder, "elsewhere"))

    assert (source.cached, copy.cached) == (False, True)
    assert (again, copy.hash, copy.device, copy.precision) == (outputs, source.hash, source.device, "fp32")


def test_other_weights_under_the_same_name_size_and_date_are_a_miss(suite, folder, run):
    run(suite, folder)
    before = (folder / "model.safetensors").stat()
    network = tiny.network("classifier", seed=1)
    tiny.save(network, folder)
    os.utime(folder / "model.safetensors", ns=(before.st_atime_ns, before.st_mtime_ns))

    [(outputs, source)] = run(suite, folder)
    assert (outputs, source.cached) == (tiny.plain_labels(network, TEXTS), False)


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        ("config.json", lambda config: config.update(layer_norm_eps=0.5)),
        ("tokenizer.json", lambda tokenizer: tokenizer["normalizer"].update(lowercase=True)),
    ],
)
def test_a_changed_config_or_tokenizer_is_a_miss_also_in_a_base(file, edit, suite, folder, run):
    torch.save(tiny.network("classifier").state_dict(), "new.pt")
    run(suite, folder, "new.pt", base="model")
    edit_json(folder / file, edit)

    assert [source.cached for _, source in run(suite, folder, "new.pt", base="model")] == [False, False]


def test_every_setting_that_can_change_an_output_is_in_the_key(make_suite, run, monkeypatch):
    suite, folder = make_suite("text", TEXTS[:2], ["the", "a"]), tiny.save(tiny.writer("t5"), Path("model"))
    changes = [
        *({}, {"prompt": "it : {input}"}, {"max_new_tokens": 3}, {"max_length": 5}, {"stop": "dog"}),
        *({"generation": {"num_beams": 2}}, {"precision": "bf16"}, {"batch_tokens": 1}, {"chat": False}),
    ]

    def is_hit(change):
        return run(suite, folder, **({"max_new_tokens": 2} | change))[0][1].cached

    assert not any(map(is_hit, changes))
    assert all(map(is_hit, changes))
    with monkeypatch.context() as patch:
        patch.setattr("regress.running.environment.expected_device", lambda name: "cuda (Some GPU)")
        assert not is_hit({})
    monkeypatch.setattr("regress.running.environment.library_versions", lambda: {"torch": "1.0"})
    assert not is_hit({})


def test_new_inputs_are_a_miss_but_new_gold_and_a_label_map_are_not(suite, folder, make_suite, run):
    [(outputs, _)] = run(suite, folder)
    mapping = {label: label.upper() + "!" for label in tiny.LABELS}

    [(renamed, source)] = run(
        make_suite("classification", TEXTS, list(mapping.values()) * 4), folder, label_map=mapping
    )
    assert (renamed, source.cached) == ([mapping[label] for label in outputs], True)
    assert not run(make_suite("classification", ["the", *TEXTS[1:]], tiny.LABELS * 4), folder)[0][1].cached


def test_a_hit_imports_no_model_library(suite, folder, run):
    torch.save(tiny.network("classifier").state_dict(), "new.pt")
    run(suite, folder, "new.pt", base="model")

    check = "assert not {'torch', 'transformers'} & sys.modules.keys()"
    assert start("predict", "model", "-o", "old.jsonl", after=check).wait() == 0
    assert start("predict", "new.pt", "--base", "model", "-o", "new.jsonl", after=check).wait() == 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_without_a_gpu_is_refused_even_on_a_hit(suite, folder, run):
    run(suite, folder)
    with pytest.raises(RegressError, match="no CUDA GPU"):
        run(suite, folder, device="cuda")


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:-9], lambda content: b"", lambda content: content.replace(b"tive", b"tral")],
    ids=["cut", "empty", "edited"],
)
def test_a_damaged_entry_is_recomputed_and_repaired(damage, suite, folder, run):
    [(expected, _)] = run(suite, folder)
    for file in cache.cache_files():
        file.write_bytes(damage(file.read_bytes()))

    assert [(outputs, source.cached) for outputs, source in run(suite, folder, folder)] == [
        (expected, False),
        (expected, True),
    ]


def test_a_model_that_is_written_to_while_it_runs_is_refused_and_not_cached(suite, folder, run, monkeypatch):
    open_model = workers.open_model

    def overwrite_first(*arguments):
        tiny.save(tiny.network("classifier", seed=1), folder)
        return open_model(*arguments)

    monkeypatch.setattr(workers, "open_model", overwrite_first)
    with pytest.raises(RegressError, match="written to while"):
        run(suite, folder)
    assert not cache.cache_files()


def test_no_cache_neither_reads_nor_writes(suite, folder, run):
    run(suite, folder, cache=False)
    assert not cache.cache_files()
    run(suite, folder)
    assert not run(suite, folder, cache=False)[0][1].cached


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(suite, folder, run, capsys):
    Path("cache").write_text("a file in the folder's place")

    assert len(run(suite, folder)[0][0]) == len(TEXTS)
    assert capsys.readouterr().err.count("will not be cached") == 1


def test_a_killed_run_resumes_at_its_last_finished_batch(suite):
    Path("mine.py").write_text(FACTORY)
    command = ["predict", "anything", "--factory", "mine:load", "--batch-tokens", "30", "-o", "out.txt"]
    assert start(*command, DIE_AT=min(TEXTS, key=len)).wait() == 9
    first = Path("log").read_text().splitlines()
    assert start(*command).wait() == 0

    second = Path("log").read_text().splitlines()[len(first) :]
    assert min(TEXTS, key=len) in second
    assert len(second) < len(TEXTS) / 2
    assert Path("out.txt").read_text().split() == [str(len(text) % 2) for text in TEXTS]
    assert sorted(file.suffix for file in cache.cache_files()) == [".answers", ".profile"]


def test_runs_at_the_same_time_share_the_cache(make_suite):
    texts = tiny.texts(300)
    make_suite("classification", texts, "01" * 150)
    Path("mine.py").write_text(FACTORY)
    command = ["predict", "anything", "--factory", "mine:load", "--batch-tokens", "1", "-o"]

    assert [process.wait() for process in [start(*command, f"{name}.txt") for name in "abc"]] == [0, 0, 0]
    assert all(Path(f"{name}.txt").read_text().split() == [str(len(text) % 2) for text in texts] for name in "abc")


def test_the_command_shows_the_cache_and_clears_only_its_own_files(suite, folder, run, capsys):
    run(suite, folder)
    (cache.cache_folder() / "notes.txt").write_text("mine")

    assert run_command(["cache"]) == 0
    assert "1 finished and 0 unfinished" in capsys.readouterr().out
    assert run_command(["cache", "clear"]) == 0
    assert [file.name for file in cache.cache_folder().iterdir()] == ["notes.txt"]
