import shutil

import onnx
import pytest
import torch
from onnxruntime import InferenceSession
from onnxruntime.quantization import quantize_dynamic

import regress
from regress.errors import RegressError
from regress.running.options import ModelOptions
from regress.running.sources import fingerprint
from tests.models import tiny

TEXTS = tiny.texts()
NAMES = ["input_ids", "attention_mask", "token_type_ids"]
pytestmark = pytest.mark.filterwarnings("ignore")  # the exporter's


def export(network, path, dynamic=True):
    example = tiny.tokenizer()(["the cat sat", "a"], padding=True, return_tensors="pt")
    axes = {name: {0: "batch", 1: "length"} for name in NAMES} if dynamic else None
    inputs = tuple(example[name] for name in NAMES)
    torch.onnx.export(
        network, inputs, path, input_names=NAMES, output_names=["logits"], dynamic_axes=axes, dynamo=False
    )
    return path


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    """The network, the folder that it was saved in, and its export, which lies elsewhere."""
    folder, network = tmp_path_factory.mktemp("onnx"), tiny.network("tagger")
    return network, tiny.save(network, folder / "base"), export(network, folder / "tagger.onnx")


def test_a_tagger_takes_its_labels_and_tokenizer_from_the_base(tagger):
    network, base, path = tagger

    assert regress.load(path, base=base).predict(TEXTS) == tiny.plain_tags(network, TEXTS)
    with pytest.raises(RegressError, match="--base NAME_OR_DIR"):
        regress.load(path)


def test_its_threads_rest_while_another_model_is_timed(tagger, monkeypatch):
    def session(path, settings, **rest):
        stops.append(settings.get_session_config_entry("session.force_spinning_stop"))
        return InferenceSession(path, settings, **rest)

    stops, (_, base, path) = [], tagger
    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    regress.load(path, base=base)
    assert stops == ["1"]


def test_a_folder_with_an_export_needs_no_base(tmp_path):
    network = tiny.network("classifier")
    export(network, tiny.save(network, tmp_path) / "model.onnx")
    (tmp_path / "model.safetensors").unlink()
    model = regress.load(tmp_path)

    expected = tiny.plain_probabilities(network, TEXTS).amax(dim=-1).tolist()
    assert model._model.profile.kind == "onnx"
    assert tiny.confidences(model, TEXTS) == pytest.approx(expected, abs=1e-5)


def test_dynamic_int8_runs_one_row_at_a_time(tagger, tmp_path):
    _, base, path = tagger
    quantize_dynamic(path, tmp_path / "int8.onnx")
    session = InferenceSession(tmp_path / "int8.onnx")
    model = regress.load(tmp_path / "int8.onnx", base=base)

    sentences = [tiny.WORDS[start : start + length] for start in range(10) for length in (2, 5, 9)]
    encoded = [tiny.tokenizer()(" ".join(words), return_tensors="np") for words in sentences]
    alone = [session.run(None, dict(fields))[0][0, 1:-1].argmax(axis=-1) for fields in encoded]
    assert model._model.one_at_a_time
    assert model.predict(sentences) == [tuple(tiny.TAGS[index] for index in row) for row in alone]


def test_weights_beside_the_export_count_in_its_hash(tagger, tmp_path):
    _, base, path = tagger
    onnx.save(onnx.load(path), tmp_path / "big.onnx", save_as_external_data=True, location="weights.data")
    options = ModelOptions(base=str(base))
    before = fingerprint(tmp_path / "big.onnx", options)

    (tmp_path / "weights.data").write_bytes((tmp_path / "weights.data").read_bytes()[::-1])
    assert fingerprint(tmp_path / "big.onnx", options) != before


def test_what_cannot_run_is_refused_with_the_reason(tagger, tmp_path):
    network, base, path = tagger
    shutil.copy(base / "config.json", tmp_path / "broken.onnx")
    three_labels = tiny.save(tiny.network("classifier"), tmp_path / "other")

    with pytest.raises(RegressError, match="not a whole ONNX file"):
        regress.load(tmp_path / "broken.onnx", base=base)
    with pytest.raises(RegressError, match="dynamic batch and length axes"):
        regress.load(export(network, tmp_path / "fixed.onnx", dynamic=False), base=base)
    with pytest.raises(RegressError, match=r"5 scores at a time.*3 labels"):
        regress.load(path, base=three_labels)
    with pytest.raises(RegressError, match="cannot change how this kind of model"):
        regress.load(path, base=base, precision="fp16")
