import json
from pathlib import Path

import onnxruntime
import pytest
import torch
import transformers
from safetensors import SafetensorError

import regress
from regress.demo.treebank import treebank
from regress.models import int8_weights
from regress.models.checkpoint import read_weights
from regress.tasks.suite import load_suite
from regress.training.loop import Schedule
from regress.training.presets import PRESETS, Preset
from tests.helpers import json_lines, write
from tests.models import correctors, tiny
from tests.models.checkpoints import saved
from tests.models.parsers import FAMILY_SIZES, data_for, random_model

TEXTS = tiny.texts(40)


def zeros(matrix):
    return (matrix == 0).float().mean().item()


@pytest.mark.parametrize("family", ["bert", "distilbert", "deberta-v2", "longformer", "flaubert"])
def test_transformers_loads_the_lower_layers_as_they_were(cli, family):
    network = tiny.network("classifier", family)
    code, printed = cli("compress", tiny.save(network, Path("big")), "--drop-layers", 1, "-o", "small")
    assert code == 0
    assert "not retrained" in printed
    small, report = transformers.AutoModelForSequenceClassification.from_pretrained("small", output_loading_info=True)
    assert small.config.num_hidden_layers == 1
    assert not any(report.values())
    assert all(weight.equal(network.state_dict()[name]) for name, weight in small.state_dict().items())
    assert regress.load("small").predict(TEXTS) == tiny.plain_labels(small, TEXTS)
    assert sorted(path.name for path in Path().iterdir()) == ["big", "small"]


@pytest.mark.parametrize("head", ["classifier", "tagger"])
def test_an_encoder_is_retrained_and_its_pruned_weights_stay_zero(cli, monkeypatch, head):
    monkeypatch.setattr(
        "regress.training.compress_labeller.SCHEDULE", Schedule(epochs=6, batch_tokens=100, learning_rate=0.01)
    )
    if head == "tagger":
        lines = ("".join(f"{word}\t{'B-PER' if 'cat' in word else 'O'}\n" for word in text.split()) for text in TEXTS)
        data = write("data.conll", "\n".join(lines))
    else:
        rows = [{"text": text, "label": "POSITIVE" if len(text.split()) > 5 else "NEGATIVE"} for text in TEXTS]
        data = write("data.jsonl", json_lines(rows))
    tiny.save(tiny.network(head), Path("big"))
    Path("small").mkdir()  # as a pipeline often does
    code, printed = cli("compress", "big", "--sparsity", "25%", "--train", data, "--dev", data, "-o", "small")
    assert code == 0
    assert "sparsity alone saves no time" in printed
    layers = transformers.AutoModel.from_pretrained("small").encoder
    assert {zeros(matrix) for matrix in layers.parameters() if matrix.dim() == 2} == {0.25}
    metric = regress.compare("big", "small", suite=data).metrics["sentence" if head == "tagger" else "accuracy"]
    assert metric.new > max(0.8, metric.old)
    assert f"{metric.new:.2%}" in printed


@pytest.mark.parametrize("family", ["longformer", "flaubert"])
def test_a_corrector_keeps_the_lower_layers_of_any_encoder(cli, family):
    big = correctors.corrector(Path("encoder"), family)
    assert cli("compress", saved(big, "big.pt"), "--drop-layers", 1, "-o", "small.pt")[0] == 0
    small = regress.load("small.pt", device="cpu")._model.model
    assert small.encoder.pretrained.network.config.num_hidden_layers == 1
    assert all(weight.equal(big.state_dict()[name]) for name, weight in small.state_dict().items())


def test_a_model_in_half_precision_stays_so(cli):
    tiny.save(tiny.network("classifier").bfloat16(), Path("big"))
    assert cli("compress", "big", "--drop-layers", 1, "-o", "small")[0] == 0
    assert regress.load("small")._model.profile.precision == "bf16"


def test_a_state_dict_on_a_base_with_no_head_is_told_its_task(cli):
    network = tiny.network("tagger")
    torch.save(network.state_dict(), "weights.pt")
    compress = ["compress", "weights.pt", "--base", tiny.save(tiny.network("masked"), Path("base")), "--sparsity", "1%"]
    assert "Pass `--task tagging`" in cli(*compress, "-o", "small")[1]
    assert cli(*compress, "--task", "tagging", "-o", "small")[0] == 0
    small = transformers.AutoModelForTokenClassification.from_pretrained("small")
    assert small.classifier.weight.equal(network.classifier.weight)


def test_pruning_takes_the_smallest_weights_and_leaves_the_source_alone(cli):
    network = tiny.network("tagger")
    source = (tiny.save(network, Path("big")) / "model.safetensors").read_bytes()
    assert cli("compress", "big", "--sparsity", "50%", "-o", "small")[0] == 0
    assert Path("big/model.safetensors").read_bytes() == source
    before = network.bert.encoder.layer[0].output.dense.weight
    after = transformers.AutoModel.from_pretrained("small").encoder.layer[0].output.dense.weight
    assert after.equal(before * (before.abs() > before.abs().median()))


@pytest.mark.parametrize(("head", "family"), [("tagger", "bert"), ("classifier", "distilbert")])
def test_int8_of_an_encoder_runs_in_onnx_runtime_and_here(cli, head, family):
    network = tiny.network(head, family)
    assert cli("compress", tiny.save(network, Path("big")), "--int8", "-o", "small")[0] == 0
    encoded = transformers.AutoTokenizer.from_pretrained("small")(TEXTS[:5], padding=True, return_tensors="pt")
    [logits] = onnxruntime.InferenceSession("small/model.onnx").run(None, {k: v.numpy() for k, v in encoded.items()})
    plain = network(**encoded).logits.detach()
    assert 0 < (plain - torch.from_numpy(logits)).abs().mean() < 0.1 * plain.abs().mean()
    assert len(regress.load("small").predict(TEXTS)) == len(TEXTS)
    assert json.loads(Path("small/config.json").read_text())["id2label"]["1"] == network.config.id2label[1]


def test_int8_of_a_decoder_that_has_no_padding_token(cli):
    network = tiny.network("classifier", "gpt2", pad_token_id=None)
    assert cli("compress", tiny.save(network, Path("big")), "--int8", "-o", "small")[0] == 0
    same = map(str.__eq__, regress.load("small").predict(TEXTS), tiny.plain_labels(network, TEXTS))
    assert sum(same) > 0.9 * len(TEXTS)


def test_an_export_that_suits_only_its_example_is_refused(cli, monkeypatch):
    def forward(self, input_ids, plain=transformers.BertForSequenceClassification.forward, **fields):
        output = plain(self, input_ids, **fields)
        output.logits = output.logits + int(input_ids.shape[1] > 30)  # tracing keeps the example's answer
        return output

    tiny.save(tiny.network("classifier"), Path("big"))
    monkeypatch.setattr(transformers.BertForSequenceClassification, "forward", forward)
    code, printed = cli("compress", "big", "--int8", "-o", "small")
    assert (code, "gives other scores" in printed, Path("small").exists()) == (2, True, False)


def test_a_full_disk_is_blamed_on_the_output(cli, monkeypatch):
    def fill_the_disk(*arguments):
        raise SafetensorError("I/O error: No space left on device (os error 28)")

    tiny.save(tiny.network("classifier"), Path("big"))
    monkeypatch.setattr(transformers.PreTrainedModel, "save_pretrained", fill_the_disk)
    printed = cli("compress", "big", "--sparsity", "5%", "-o", "small")[1]
    assert "small: cannot be written (SafetensorError: I/O error: No space" in printed
    assert [path.name for path in Path().iterdir()] == ["big"]


@pytest.mark.parametrize("has_kernel", [True, False])
def test_int8_of_a_corrector_is_close_and_does_not_depend_on_the_batch(cli, monkeypatch, has_kernel):
    if not has_kernel:
        monkeypatch.setattr(int8_weights, "_kernel_works", lambda: False)
    big = correctors.corrector(Path("encoder"))
    assert cli("compress", saved(big, Path("big.pt")), "--int8", "-o", "small.pt")[0] == 0
    staged = regress.load("small.pt", device="cpu")._model
    assert staged.profile.precision == "int8"
    assert all(one.dtype == torch.int8 for one in read_weights(Path("small.pt"))["weights"].values() if one.dim() == 2)
    sentences = [tuple(text.split()) for text in TEXTS[:8]]
    with torch.no_grad():
        plain, together = big(sentences).tags, staged.model(sentences).tags
        alone = torch.cat([staged.model([words]).tags for words in sentences])
    assert 0 < (together - plain).abs().mean() < 0.05 * plain.abs().mean()
    assert (together - alone).abs().median() < 1e-5
    assert "already quantized" in cli("compress", "small.pt", "--int8", "-o", "smaller.pt")[1]
    assert "only parsers in fp32" in cli("ensemble", "big.pt", "big.pt", "-o", "both.pt")[1]


@pytest.mark.parametrize("arch", FAMILY_SIZES)
def test_a_parser_loses_its_top_lstm_layer_and_is_stored_in_int8(cli, arch):
    path, inputs = saved(random_model(arch), Path("big.pt")), data_for(arch)[0]
    assert cli("compress", path, "--drop-layers", 1, "--sparsity", "50%", "--int8", "-o", "small.pt")[0] == 0
    small = regress.load("small.pt")
    assert len(small._model.model.encoder.layers) == len(random_model(arch).encoder.layers) - 1
    assert zeros(small._model.model.encoder.layers[0].leftward.weight_hh_l0) >= 0.5
    assert all(map(random_model(arch).is_valid, inputs, small.predict(inputs)))


def test_a_parser_is_retrained_only_on_labels_that_it_has(cli, monkeypatch):
    sizes, data = FAMILY_SIZES["biaffine"], write("data.conllu", treebank("train", {"office": 60}))
    monkeypatch.setitem(
        PRESETS["biaffine"], "small", Preset(sizes, Schedule(epochs=4, batch_tokens=60, learning_rate=0.03))
    )
    suite = load_suite(data)
    model = type(random_model("biaffine")).for_data(sizes, suite.inputs, [example.gold for example in suite.examples])
    retrain = ["compress", saved(model, Path("big.pt")), "--sparsity", "50%", "--train", data, "--dev", data]
    assert cli(*retrain, "-o", "small.pt")[0] == 0
    small = read_weights(Path("small.pt"))
    assert small["training"]["dev_scores"]["las"] > 0.6
    assert zeros(small["weights"]["encoder.layers.0.rightward.weight_ih_l0"]) == 0.5
    write(data, data.read_text().replace("\tnsubj\t", "\tsubject\t"))
    assert "no label for subject" in cli(*retrain, "-o", "other.pt")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("big -o new", "Say how to compress it"),
        ("big -o new --sparsity 0.5", "such as 50%"),
        ("big -o new --sparsity 100%", "to 99.9%"),
        ("big -o new --drop-layers 2", "would leave none"),
        ("big -o new --int8 --train data.jsonl", "needs both --train and --dev"),
        ("big -o big --int8", "already exists"),
        ("big -o new --drop-layers 1 --train data.jsonl --dev data.jsonl", "no label for spam"),
        ("writer -o new --int8", "only unquantized sequence and token classifiers"),
        ("data.jsonl -o new --int8", "cannot be compressed"),
    ],
)
def test_a_wrong_request_is_explained_and_leaves_nothing(cli, arguments, message):
    tiny.save(tiny.network("classifier"), Path("big"))
    tiny.save(tiny.writer("gpt2"), Path("writer"))
    write("data.jsonl", json_lines([{"text": "the cat", "label": "spam"}]))
    code, printed = cli("compress", *arguments.split())
    assert code == 2
    assert message in printed
    assert sorted(path.name for path in Path().iterdir()) == ["big", "data.jsonl", "writer"]
