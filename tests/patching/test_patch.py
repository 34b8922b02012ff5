import shutil
from pathlib import Path

import pytest
import torch

import regress
from regress.errors import RegressError
from regress.patching import crew, trials
from regress.running.cache import cache_files
from regress.tasks import TASKS
from regress.tasks.data import Example, Predictions
from tests.helpers import LENIENT, json_lines, write
from tests.models import tiny
from tests.models.checkpoints import saved
from tests.models.parsers import SENTENCES, random_model

TEXTS = tiny.texts(90, longest=6)
DEV, UNSEEN = TEXTS[:60], TEXTS[60:]
NO_FLIPS = {"method": "risk", "max_nfr": "0%"}
FACTORY = """
import regress
def load(path):
    return regress.load(path)
"""


@pytest.fixture(autouse=True)
def few_settings(monkeypatch):
    monkeypatch.setattr(trials, "WEIGHTS", (0.5,))
    monkeypatch.setattr(trials, "PENALTIES", (0, 0.5, 1e30))


def gold_between(old, new, inputs):
    """The new model is right on two inputs in three, and the old one on the third."""
    both = zip(old.predict(inputs), new.predict(inputs), strict=True)
    return [own[bool(number % 3)] for number, own in enumerate(both)]


def classifiers(old_labels=(), new_labels=(), to_gold=lambda label: label):
    """Writes `old`, `new` and `dev.jsonl`."""
    for name, seed in (("old", 1), ("new", 2)):
        tiny.save(tiny.network("classifier", seed=seed), Path(name))
    labels = gold_between(regress.load("old"), regress.load("new"), DEV)
    write("dev.jsonl", json_lines({"text": a, "label": to_gold(b)} for a, b in zip(DEV, labels, strict=True)))
    for name, seed, names in (("old", 1, old_labels), ("new", 2, new_labels)):
        tiny.save(tiny.network("classifier", seed=seed, labels=names), Path(name))


def patch(old="old", new="new", dev="dev.jsonl", **options):
    return regress.patch(old, new, dev=dev, output="patched.pt", **options)


def parsers(old="biaffine", new="biaffine"):
    paths = saved(random_model(old, 1), "old.pt"), saved(random_model(new, 2), "new.pt")
    trees = gold_between(*map(regress.load, paths), SENTENCES)
    examples = [Example(f"s{number}", *pair) for number, pair in enumerate(zip(SENTENCES, trees, strict=True))]
    dev = TASKS["dependency"].suite(examples, Path("dev.conllu"))
    return *paths, write(dev.path, "".join(TASKS["dependency"].write_predictions(dev, Predictions(trees))))


@pytest.mark.parametrize("options", [NO_FLIPS, {"method": "bcr", "count": 3, "p": 0.2}])
@pytest.mark.parametrize("new", ["biaffine", "stackptr"])
def test_a_patch_stands_alone_and_gives_what_was_tuned(new, options):
    old, new, dev = parsers(new=new)
    record = patch(old, new, dev, **options)
    tuned = regress.compare(old, regress.load("patched.pt"), suite=dev, checks=write("checks.yaml", LENIENT)).metrics[
        "uas"
    ]
    assert (tuned.new, tuned.nfr) == (record.chosen.accuracy, record.chosen.nfr)
    assert record.cost.size == Path("patched.pt").stat().st_size > record.cost.new_size == new.stat().st_size

    first = Path("patched.pt").read_bytes()
    patch(old, new, dev, cache=False, **options)
    assert Path("patched.pt").read_bytes() == first
    old.unlink(), new.unlink()
    assert torch.load("patched.pt", weights_only=True)["arch"] == "patched"
    served = regress.load("patched.pt")
    assert served.predict(SENTENCES) == [served.predict([sentence])[0] for sentence in SENTENCES]


def test_tuning_that_was_stopped_goes_on_and_is_reused_only_for_the_same_models(monkeypatch):
    old, new, dev = parsers()
    options = {"max_nfr": "50%", "count": 3, "p": 0.2, "batch_tokens": 1, "analysis": True}
    expected = patch(old, new, dev, cache=False, **options)
    run, done = crew._run, []

    def run_and_count(held, item):
        if len(done) == stop_at:
            raise KeyboardInterrupt
        done.append(item)
        return run(held, item)

    monkeypatch.setattr(crew, "_run", run_and_count)
    stop_at = 11
    with pytest.raises(KeyboardInterrupt):
        patch(old, new, dev, **options)
    stop_at = None
    for _ in range(2):
        record = patch(old, new, dev, **options)
        assert (record.tried, record.analysis) == (expected.tried, expected.analysis)
    assert len(done) == len(cache_files()) > 11  # each ran once

    saved(random_model("biaffine", 3), new)
    done.clear()
    assert patch(old, new, dev, method="risk", max_nfr="50%", batch_tokens=1).new != expected.new
    assert done


@pytest.mark.filterwarnings("ignore:.*were cut to fit")
@pytest.mark.parametrize("method", ["risk", "bcr"])
@pytest.mark.parametrize("task", ["classification", "tagging", "text", "gec"])
def test_hugging_face_models_are_patched(task, method):
    options = {} if task in ("classification", "tagging") else {"max_new_tokens": 6, "allow_unwritable": True}
    for name, seed in (("old", 1), ("new", 2)):
        head = {"classification": "classifier", "tagging": "tagger"}.get(task)
        tiny.save(tiny.network(head, seed=seed) if head else tiny.writer("bart", seed=seed), Path(name))
    old, new = (regress.load(name, task=task, **options) for name in ("old", "new"))
    texts, dev = DEV if head else DEV[:12], "dev.jsonl"
    rows = list(zip(texts, gold_between(old, new, texts), strict=True))
    if task == "gec":
        dev = write("dev.src", "".join(f"{text}\n" for text in texts))
        options["dev_references"] = [write("dev.ref", "".join(f"{gold or text}\n" for text, gold in rows))]
    else:
        keys = {"classification": ("text", "label"), "tagging": ("tokens", "tags"), "text": ("input", "reference")}
        rows = [(text.split() if task == "tagging" else text, gold or text) for text, gold in rows]
        write(dev, json_lines(dict(zip(keys[task], row, strict=True)) for row in rows))

    goal = {"min_accuracy": "0%"} if method == "risk" else {"count": 3, "p": 0.2}
    record = patch(dev=dev, task=task, method=method, **goal, **options)
    assert record.chosen.method == method
    assert method == "bcr" or record.chosen.nfr < record.new.nfr
    shutil.rmtree("old"), shutil.rmtree("new")
    served = regress.load("patched.pt")
    assert served.predict(UNSEEN[:3]) == [served.predict([text])[0] for text in UNSEEN[:3]]


def test_the_patch_speaks_the_new_models_labels():
    classifiers()
    plain, expected = patch(max_nfr="15%", method="risk"), regress.load("patched.pt").predict(UNSEEN)
    names = ["LABEL_0", "LABEL_1", "LABEL_2"]
    classifiers(names, [label.upper() for label in tiny.LABELS])
    old_options = {"label_map": dict(zip(names, tiny.LABELS, strict=True))}
    assert patch(max_nfr="15%", method="risk", old_options=old_options).tried == plain.tried
    assert regress.load("patched.pt").predict(UNSEEN) == [label.upper() for label in expected]


def test_gold_may_number_the_labels():
    classifiers(to_gold=tiny.LABELS.index)
    record = patch(**NO_FLIPS)
    result = regress.compare("patched.pt", "old", suite="dev.jsonl")
    assert (result.metrics["accuracy"].old, result.metrics["accuracy"].pfr) == (record.chosen.accuracy, 0)


def test_a_state_dict_takes_its_base_along():
    classifiers()
    torch.save(tiny.network("classifier", seed=2).state_dict(), "new.pt")
    patch(new="new.pt", base="new", **NO_FLIPS)
    Path("patched.pt").rename("of-weights.pt")
    patch(**NO_FLIPS)
    shutil.rmtree("old"), shutil.rmtree("new")
    assert regress.load("of-weights.pt").predict(UNSEEN) == regress.load("patched.pt").predict(UNSEEN)


def test_a_patch_can_be_the_old_model_of_the_next():
    classifiers()
    patch(**NO_FLIPS)
    Path("patched.pt").rename("shipped.pt")
    record = patch(old="shipped.pt", max_nfr="0%")
    assert record.chosen.nfr == 0
    assert any("BCR was not tried" in notice for notice in record.notices)
    assert regress.load("patched.pt").predict(UNSEEN) == regress.load("shipped.pt").predict(UNSEEN)


def test_a_factory_in_a_patch_runs_only_when_it_is_named(monkeypatch, tmp_path):
    old, new, dev = parsers()
    monkeypatch.syspath_prepend(tmp_path)
    write("wrapping.py", FACTORY)
    wrapped = {"factory": "wrapping:load"}
    with pytest.raises(RegressError, match="it can only predict"):
        patch(old, new, dev, method="bcr", old_options=wrapped)
    with pytest.raises(RegressError, match="needs the new model's scores"):
        patch(old, new, dev, new_options=wrapped)
    record = patch(old, new, dev, old_options=wrapped, **NO_FLIPS)
    assert record.chosen.nfr == 0 < record.new.nfr

    old.rename("moved.pt")
    with pytest.raises(RegressError, match="--factory wrapping:load"):
        regress.load("patched.pt")
    assert regress.compare("patched.pt", "moved.pt", suite=dev, old_options=wrapped).metrics["uas"].pfr == 0


def test_a_reranker_takes_the_place_of_an_old_model_that_is_gone():
    classifiers()
    write("old.txt", "\n".join(regress.load("old").predict(DEV)) + "\n")
    with pytest.raises(RegressError, match="file of predictions"):
        patch("old.txt")
    record = patch("old.txt", method="bcr", candidates="k-best", rerankers="old=2", analysis=True)
    assert record.chosen.nfr == 0
    by_old, fewest_flips, most_accurate = record.analysis.rerankers
    assert (by_old.accuracy, fewest_flips.nfr, most_accurate.accuracy) == (record.old.accuracy, 0, 1)
    assert record.analysis.by_count[1].nfr == record.new.nfr


def test_a_patch_is_never_judged_on_what_it_was_tuned_on():
    classifiers()
    patch(**NO_FLIPS)
    for _ in ("run", "cached"):
        with pytest.raises(RegressError, match="tuned on 60 of the suite's 60"):
            regress.compare("old", "patched.pt", suite="dev.jsonl")
    texts = [DEV[0], *UNSEEN]
    rows = zip(texts, regress.load("old").predict(texts), strict=True)
    suite = write("test.jsonl", json_lines({"text": text, "label": label} for text, label in rows))
    assert "New: It was tuned on 1 of these 31 examples." in regress.compare("old", "patched.pt", suite=suite).notices


def test_options_that_the_patch_was_not_tuned_with_are_refused():
    classifiers()
    patch(max_length=9, **NO_FLIPS)
    assert regress.load("patched.pt", max_length=9, base="no/such/folder").predict(["cat"])
    with pytest.raises(RegressError, match="its `max_length` is 9"):
        regress.load("patched.pt", max_length=5)


def test_only_what_the_models_need_is_stored_or_counted():
    classifiers()
    plain = patch(**NO_FLIPS).cost
    for name in ("train.jsonl", "dump.json", "model.gguf", "model.fp16.safetensors", "pytorch_model.bin"):
        write(f"new/{name}", "private" * 1000)
    Path("elsewhere").mkdir()
    cluttered = patch(vocabulary="elsewhere", **NO_FLIPS).cost
    assert (cluttered.size, cluttered.new_size) == (plain.size, plain.new_size)


def test_case_is_matched_for_a_label_that_dev_lacks():
    classifiers([label.upper() for label in tiny.LABELS], to_gold=lambda label: label.replace("neutral", "negative"))
    patch(method="bcr", candidates="k-best")
    assert regress.load("patched.pt").predict(TEXTS) == [label.lower() for label in regress.load("old").predict(TEXTS)]


@pytest.mark.parametrize(
    ("family", "settings"), [("xlnet", {}), ("deberta-v2", {"relative_attention": True, "pos_att_type": ["c2p"]})]
)
def test_samples_do_not_depend_on_the_batch_in_any_layout(family, settings):
    model = regress.load(tiny.save(tiny.network("tagger", family, **settings), Path("model")))

    def samples(texts):
        return [[output for output, _ in own] for own in model.propose(texts, "dropout", count=4, p=0.3)]

    assert samples(DEV[:20]) == [samples([text])[0] for text in DEV[:20]]


def test_an_input_that_is_cut_is_counted():
    classifiers()
    patch(**NO_FLIPS)
    with pytest.warns(UserWarning, match="1 of 2 inputs"):
        regress.load("patched.pt").predict(["cat", "cat " * tiny.POSITIONS])


def test_the_command_says_why_it_writes_nothing(cli):
    old, new, dev = parsers()
    arguments = ["--dev", dev, "-o", "patched.pt", "--method", "risk"]
    code, printed = cli("patch", old, new, *arguments, "--keep-gain", "900%")
    assert (code, "No setting meets the goal" in printed, "penalty 0.5" in printed) == (1, True, True)
    code, printed = cli("patch", old, old, *arguments)
    assert (code, "The update has no gain" in printed) == (1, True)
    for wrong, message in [
        (["--suite", dev], "are in the suite"),
        (["--metric", "uass"], "Did you mean `uas`"),
        (["-o", new], "would overwrite this model"),
        (["-o", dev], "is not a patch"),
    ]:
        code, printed = cli("patch", old, new, *arguments, *wrong)
        assert (code, message in printed) == (2, True)
    assert not Path("patched.pt").exists()
    code, printed = cli("patch", old, new, *arguments, "--max-nfr", "0")
    assert (code, "Wrote patched.pt" in printed, "MB on disk" in " ".join(printed.split())) == (0, True, True)


def _flip_a_byte(payload):
    next(iter(payload["files"].values()))[2000] ^= 1


def _escape(payload):
    for table in (payload["files"], payload["config"]["hashes"]):
        table["../escaped"] = table.pop(next(iter(table)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (_flip_a_byte, "not the ones that it was built with"),
        (_escape, "outside it"),
        (lambda payload: payload["config"].pop("setting"), "damaged"),
        (lambda payload: payload.update(regress_format=2), "Upgrade"),
    ],
)
def test_a_damaged_patch_is_refused(damage, message):
    patch(*parsers(), **NO_FLIPS)
    payload = torch.load("patched.pt", weights_only=True)
    damage(payload)
    torch.save(payload, "patched.pt")
    with pytest.raises(RegressError, match=message):
        regress.load("patched.pt")
