"""Sources of every kind, through `predict_all`, `regress predict` and `regress.load`."""

import json
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import huggingface_hub
import pytest
import torch

import regress
from regress import files
from regress.cli import run as run_command
from regress.errors import RegressError
from regress.running import predicting, workers
from regress.running.options import ModelOptions
from regress.running.sources import fingerprint
from regress.tasks.data import Sentence
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from tests.models import parsers, tiny
from tests.models.checkpoints import saved

TEXTS = tiny.texts(12)


@pytest.fixture
def suite(make_suite):
    return make_suite("classification", TEXTS, tiny.LABELS * 4)


@pytest.fixture
def folder():
    return tiny.save(tiny.network("classifier"), Path("model"))


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for the hub, whose one repository is the folder `model`. Gives the list of what was asked for."""
    asked = []

    def model_info(repository, revision):
        asked.append((repository, revision))
        if repository != "team/model":
            raise ConnectionError("the hub is out of reach")

    monkeypatch.setattr(huggingface_hub, "is_offline_mode", lambda: False)
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda repository, **settings: "model")
    return asked


def test_prediction_files_import_no_heavy_library(suite):
    Path("old.txt").write_text("neutral\n" * len(TEXTS))
    code = (
        "import sys; from regress.cli import run; "
        "assert run('predict old.txt --suite gold.jsonl -o out.jsonl'.split()) == 0; "
        "assert not {'torch', 'transformers', 'rich', 'huggingface_hub'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["new.pt", "new", "out/new.pt", "model/checkpoint-5", "./team/model", "a/b/c"])
def test_a_mistyped_path_stops_the_run_before_any_model_or_download(name, suite, folder, hub, run, monkeypatch):
    monkeypatch.delattr(predicting, "predict")

    with pytest.raises(RegressError, match="there is no such file"):
        run(suite, folder, name)
    assert not hub


def test_a_hub_name_may_carry_a_revision(suite, folder, hub, run):
    (outputs, source), (local_outputs, local) = run(suite, "team/model@v2", folder)

    assert hub == [("team/model", "v2")]
    assert (outputs, source.hash, source.name) == (local_outputs, local.hash, "team/model@v2")


def test_an_earlier_download_does_not_stand_in_for_a_hub_that_is_out_of_reach(suite, folder, hub, run):
    with pytest.raises(RegressError, match=r"no such file or folder, and the Hugging Face hub.*out of reach"):
        run(suite, "team/other")


def test_a_fingerprint_covers_the_model_and_its_base_but_not_a_trainers_files(suite, folder, run):
    torch.save(tiny.network("classifier").state_dict(), "new.pt")
    options = ModelOptions(base="model")
    before = [fingerprint(source, options) for source in (folder, "new.pt")]
    assert before == [source.hash for _, source in run(suite, folder, "new.pt", base="model")]
    assert fingerprint("new.pt", ModelOptions()) == files.hash_file(Path("new.pt")) != before[1]
    assert fingerprint(shutil.copy("new.pt", "renamed.pt"), options) == before[1]

    for name in ("README.md", "optimizer.pt", "trainer_state.json"):
        (folder / name).write_text("{}")
    assert [fingerprint(source, options) for source in (folder, "new.pt")] == before
    (folder / "added_tokens.json").write_text("{}")
    assert not {fingerprint(source, options) for source in (folder, "new.pt")} & set(before)


def test_an_adapters_fingerprint_covers_its_bases_weights(folder):
    Path("lora").mkdir()
    Path("lora/adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "model"}))
    before = fingerprint("lora", ModelOptions())

    tiny.save(tiny.network("classifier", seed=1), folder)
    assert fingerprint("lora", ModelOptions()) != before


def test_shards_in_a_subfolder_count_in_the_fingerprint(folder):
    (folder / "shards").mkdir()
    shard = (folder / "model.safetensors").rename(folder / "shards" / "1.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"a": "shards/1.safetensors"}}))
    before = fingerprint(folder, ModelOptions())

    shard.write_bytes(b"other")
    assert fingerprint(folder, ModelOptions()) != before


def test_one_model_is_in_memory_at_a_time(suite, folder, run, monkeypatch):
    open_model, networks = workers.open_model, []

    def watch(*arguments):
        assert not any(network() for network in networks)
        model = open_model(*arguments)
        networks.append(weakref.ref(model.encoder.network))
        return model

    monkeypatch.setattr(workers, "open_model", watch)
    run(suite, folder, folder, cache=False)
    assert len(networks) == 2


def test_a_model_for_another_task_is_refused(suite, run):
    with pytest.raises(RegressError, match="does tagging, and the task is classification"):
        run(suite, tiny.save(tiny.network("tagger"), Path("tagger")))


def test_truncation_is_counted_and_said_also_on_a_hit(make_suite, folder, run):
    long = " ".join(TEXTS)
    suite = make_suite("classification", ["the cat", long, long], tiny.LABELS)

    for _, source in run(suite, folder, folder):
        assert source.truncated == 2
        assert source.notes[0].startswith("2 of 3 examples were truncated")


@pytest.mark.parametrize(
    ("gold", "reason"),
    [("the {cat}", 'turns "{cat}" into ""'), ("the\ncat", "line breaks"), ("the cat sat on it", "takes 5 tokens")],
)
def test_gold_that_a_generator_cannot_write_is_refused_also_on_a_hit(gold, reason, make_suite, run):
    folder = tiny.save(tiny.writer("t5"), Path("writer"))
    run(make_suite("text", TEXTS[:2], ["the", "a"]), folder, max_new_tokens=4)
    suite = make_suite("text", TEXTS[:2], [["<?>", "the cat"], gold])

    for _ in range(2):
        with pytest.raises(RegressError, match=f"1 of 2 examples.*{reason}"):
            run(suite, folder, max_new_tokens=4)
    [(_, source)] = run(suite, folder, max_new_tokens=4, allow_unwritable=True)
    assert source.cached
    assert any("cannot write" in note for note in source.notes)


def test_a_generator_is_given_a_semantic_suites_words(run):
    Path("gold.tsv").write_text("the cat\tthe cat\t[IN:A the [SL:B cat ] ]\n")
    network = tiny.writer("t5")
    suite = load_suite("gold.tsv", ReadOptions(task="semantic"))

    [(outputs, _)] = run(suite, tiny.save(network, Path("writer")), max_new_tokens=9, allow_unwritable=True)
    assert outputs == tiny.plain_texts(network, ["the cat"], max_new_tokens=9)


def test_a_checkpoint_gives_the_same_trees_at_any_batch_size(run):
    parser = parsers.random_parser()
    saved(parser, "parser.pt")
    lines = [
        "".join(
            f"{n}\t{word}\t_\t{tag}\t_\t_\t{n - 1}\tdep\t_\t_\n"
            for n, (word, tag) in enumerate(zip(s.words, s.upos, strict=True), 1)
        )
        for s in parsers.SENTENCES
    ]
    Path("gold.conllu").write_text("\n".join(lines) + "\n")
    expected = [parser.predict_batch([sentence])[0][0] for sentence in parsers.SENTENCES]

    sides = [("parser.pt", {"batch_tokens": size}) for size in (1, 40, None, None)]
    assert [outputs for outputs, _ in run(load_suite("gold.conllu"), *sides)] == [expected] * 4
    assert regress.load("parser.pt").predict(parsers.SENTENCES) == expected


def test_a_parser_without_tags_takes_texts_and_lists_of_words():
    saved(parsers.random_parser([Sentence(s.words) for s in parsers.SENTENCES]), "parser.pt")

    trees = regress.load("parser.pt").predict(["the cat saw", ["the", "cat", "saw"], Sentence(("the", "cat", "saw"))])
    assert len(trees[0].heads) == 3
    assert trees == trees[:1] * 3


def test_load_explains_a_wrong_call(folder):
    with pytest.raises(RegressError, match="Did you mean `device`"):
        regress.load(folder, devise="cpu")
    with pytest.raises(RegressError, match="precision"):
        regress.load(folder, precision="int4")
    with pytest.raises(RegressError, match="list of inputs"):
        regress.load(folder).predict("the cat")
    assert regress.load(folder).predict([]) == []


def test_the_predict_command_writes_what_the_model_gives(suite, folder, run, capsys):
    assert (
        run_command(["predict", "model", "--suite", "gold.jsonl", "-o", "out.jsonl", "--label-map", "neutral=negative"])
        == 0
    )

    (from_file, _), (from_model, _) = run(suite, "out.jsonl", (folder, {"label_map": {"neutral": "negative"}}))
    assert from_file == from_model
    assert "Wrote 12 predictions to out.jsonl" in capsys.readouterr().out
    assert run_command(["predict", "model", "--suite", "gold.jsonl", "-o", "gold.jsonl"]) == 2


def test_there_is_a_flag_for_each_option_and_none_has_a_default():
    from regress.cli.predict import command

    given = command.make_context("predict", ["model", "-o", "out"]).params
    assert [name for name in ModelOptions.__struct_fields__ if given[name] not in (None, {}, ())] == []
