"""A user's own model, from Python or through `--factory`."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from regress.errors import RegressError
from regress.tasks.suite import load_suite

DOCS = Path(__file__).parents[2] / "docs" / "models.md"
TEXTS = ["a cat", "the dog", "a cat", "no"]
KEYWORD = """
from pathlib import Path

def load(path):
    keyword = Path(path).read_text()
    return lambda texts: [int(keyword in text) for text in texts]
"""


@pytest.fixture
def suite(make_suite):
    return make_suite("classification", TEXTS, "1010")


@pytest.fixture
def module(monkeypatch):
    """Writes `mine.py`, to be imported afresh."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(code):
        sys.modules.pop("mine", None)
        Path("mine.py").write_text(code)

    yield write
    sys.modules.pop("mine", None)


def model(predict):
    return SimpleNamespace(predict=predict)


def test_the_documented_factory_wraps_a_real_parser(module, run):
    udpipe = pytest.importorskip("ufal.udpipe")
    rows = "1 {0} _ DET _ _ 2 det _ _\n2 {1} _ NOUN _ _ 3 nsubj _ _\n3 {2} _ VERB _ _ 0 root _ _\n\n".replace(" ", "\t")
    gold = "".join(rows.format(a, b, c) for a in ("the", "a") for b in ("cat", "dog", "owl") for c in ("sat", "ran"))
    Path("gold.conllu").write_text(gold)
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(gold * 5)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    trained = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), "none", "none", "iterations=5")
    Path("tiny.udpipe").write_bytes(trained)
    module(re.search(r"```python\n(# my_parser\.py.*?)```", DOCS.read_text(), re.DOTALL)[1])
    suite = load_suite("gold.conllu")

    (trees, source), (again, cached) = run(suite, "tiny.udpipe", "tiny.udpipe", factory="mine:load")
    assert trees == again == [example.gold for example in suite.examples]
    assert (source.kind, source.cached, cached.cached) == ("factory", False, True)


def test_a_factory_is_given_each_side_but_no_prediction_file(suite, module, run):
    module(KEYWORD)
    Path("cat.txt").write_text("cat")
    Path("dog.model").write_text("dog")
    Path("outputs.txt").write_text("0\n0\n0\n1\n")

    results = run(suite, "cat.txt", "dog.model", "outputs.txt", factory="mine:load")
    assert [("".join(outputs), source.kind) for outputs, source in results] == [
        ("1010", "factory"),
        ("0100", "factory"),
        ("0001", "predictions"),
    ]


def test_a_factory_is_cached_only_under_its_fingerprint_its_code_and_its_file(suite, module, run):
    def is_hit():
        return run(suite, "keyword", factory="mine:load")[0][1].cached

    Path("keyword").write_text("cat")
    module(KEYWORD)
    assert [is_hit(), is_hit()] == [False, False]
    module(KEYWORD + "load.fingerprint = lambda path: Path('version').read_text()")
    Path("version").write_text("1")
    assert [is_hit(), is_hit()] == [False, True]
    Path("version").write_text("2")
    assert not is_hit()
    Path("keyword").write_text("dog")
    assert not is_hit()
    module(Path("mine.py").read_text().replace(" in text)", " not in text)"))
    assert not is_hit()


def test_a_factory_that_asks_for_the_device_gets_it(suite, module, run):
    module("def load(name, device):\n    return lambda texts: [f'{name} {device}'] * len(texts)")

    [(outputs, source)] = run(suite, "some_pipeline", factory="mine:load", device="cpu")
    assert (outputs[0], source.device, source.hash) == ("some_pipeline cpu", "cpu", None)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("mine", "", "module:callable"),
        ("nowhere:load", "", "No module named 'nowhere'"),
        ("mine:load", "", "no attribute 'load'"),
        ("mine:load", "def load(path):\n    return 3", "no `predict`"),
        ("mine:load", "def load(path):\n    raise KeyError('oops')", r"mine\.py, line 2: KeyError"),
        ("mine:load", "import sys\nload = lambda path: lambda texts: sys.exit(0)", "SystemExit"),
    ],
)
def test_a_broken_factory_gives_one_message(name, code, message, suite, module, run):
    module(code)
    with pytest.raises(RegressError, match=message):
        run(suite, "anything", factory=name)


def test_an_object_sees_each_distinct_input_once_and_may_answer_in_arrays(suite, run):
    seen = []

    def predict(texts):
        seen.extend(texts)
        return np.array(["cat" in text for text in texts], int)

    [(outputs, source)] = run(suite, model(predict))
    assert (outputs, sorted(seen), source.hash) == (list("1010"), sorted(set(TEXTS)), None)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        (model(lambda inputs: []), "0 outputs for 1 inputs"),
        (model(lambda inputs: [["O"]]), "covers 1 words, not 2"),
        (model(lambda inputs: [[float("nan")] * 2]), "not one for the tagging task"),
        (model(lambda inputs: [None]), "not one for the tagging task"),
        (model(lambda inputs: [["\ud800", "O"]]), "not one for the tagging task"),
        (object(), "no `predict` method"),
    ],
)
def test_outputs_that_do_not_fit_are_refused(side, message, make_suite, run):
    with pytest.raises(RegressError, match=message):
        run(make_suite("tagging", [["Ann", "ran"]], [["B-PER", "O"]]), side)


def sizes_of(network):
    """A model whose output for each input is the size of the batch that it ran in."""
    return model(lambda texts: [len(network(torch.ones(len(texts), 2)))] * len(texts))


def test_a_network_left_in_training_mode_is_refused(suite, run):
    network = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Dropout())

    with pytest.raises(RegressError, match=r"\.eval\(\)"):
        run(suite, sizes_of(network))
    assert run(suite, sizes_of(network.eval()))[0][0] == list("3333")


@pytest.mark.filterwarnings("ignore")
def test_dynamic_int8_inside_a_users_model_runs_one_row_at_a_time(suite, run):
    network = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(2, 2)))

    [(outputs, source)] = run(suite, sizes_of(network))
    assert outputs == list("1111")
    assert "one input at a time" in source.notes[0]
