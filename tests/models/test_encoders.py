"""Classifiers and taggers predict what plain transformers code does, one example at a time."""

import pytest
import torch

import regress
from regress.errors import RegressError
from regress.models.huggingface import fast_linear
from regress.models.labellers.model import Row, _windows
from regress.models.labellers.packed_bert import FAMILIES, PackedBert
from regress.models.labellers.padded_encoder import PaddedEncoder
from tests.models import tiny

TEXTS = tiny.texts()


def encoder_of(model):
    return model._model.encoder


@pytest.mark.parametrize("family", [*sorted(FAMILIES), "deberta-v2", "convbert", "xlnet", "gpt2", "llama", "bart"])
def test_a_classifier_matches_plain_code(family, tmp_path):
    network = tiny.network("classifier", family, seed=1)
    model = regress.load(tiny.save(network, tmp_path))

    assert model.predict(TEXTS) == tiny.plain_labels(network, TEXTS)
    expected = tiny.plain_probabilities(network, TEXTS).amax(dim=-1).tolist()
    assert tiny.confidences(model, TEXTS) == pytest.approx(expected, abs=1e-5)
    assert isinstance(encoder_of(model), PackedBert if family in FAMILIES else PaddedEncoder)


@pytest.mark.parametrize("family", [*sorted(FAMILIES), "deberta-v2", "convbert", "gpt2"])
def test_a_tagger_matches_plain_code(family, tmp_path):
    network = tiny.network("tagger", family, seed=1)
    model = regress.load(tiny.save(network, tmp_path))

    expected = tiny.plain_tags(network, TEXTS)
    assert len({tag for tags in expected for tag in tags}) > 1
    assert model.predict(TEXTS) == model.predict([text.split() for text in TEXTS]) == expected
    assert isinstance(encoder_of(model), PackedBert if family in FAMILIES else PaddedEncoder)


def test_pairs_keep_their_type_ids_and_may_be_mixed_with_single_texts(tmp_path):
    network = tiny.network("classifier", seed=1)
    inputs = [*zip(TEXTS[:12], TEXTS[12:], strict=True), "the cat", ""]

    expected = tiny.plain_probabilities(network, inputs).amax(dim=-1).tolist()
    assert tiny.confidences(regress.load(tiny.save(network, tmp_path)), inputs) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "deberta-v2", "gpt2"])
def test_a_tokenizer_saved_with_left_padding_changes_nothing(family, tmp_path):
    network = tiny.network("tagger", family, seed=1)
    model = regress.load(tiny.save(network, tmp_path, padding_side="left"))

    assert model.predict(TEXTS) == tiny.plain_tags(network, TEXTS)


@pytest.mark.parametrize(("family", "is_harmless"), [("deberta-v2", True), ("xlnet", False), ("convbert", False)])
def test_padding_is_used_only_where_it_is_harmless(family, is_harmless, tmp_path):
    model = regress.load(tiny.save(tiny.network("classifier", family), tmp_path))

    assert encoder_of(model).may_pad is is_harmless


def test_a_decoder_with_no_padding_token_still_classifies(tmp_path):
    network = tiny.network("classifier", "gpt2", pad_token_id=None)

    assert regress.load(tiny.save(network, tmp_path)).predict(TEXTS) == tiny.plain_labels(network, TEXTS)


def test_a_text_may_spell_out_the_padding_token(tmp_path):
    network = tiny.network("tagger", "roberta")
    inputs = [f"the <pad> {text}" for text in TEXTS]

    assert regress.load(tiny.save(network, tmp_path)).predict(inputs) == tiny.plain_tags(network, inputs)


def test_a_fast_path_that_disagrees_is_not_used(tmp_path, monkeypatch):
    network = tiny.network("tagger")
    monkeypatch.setattr(PackedBert, "_finish", staticmethod(lambda layer, states, context: states))
    model = regress.load(tiny.save(network, tmp_path))

    assert isinstance(encoder_of(model), PaddedEncoder)
    assert model.predict(TEXTS) == tiny.plain_tags(network, TEXTS)


def test_onednn_layers_change_no_prediction(tmp_path, monkeypatch):
    if not fast_linear._operators_work():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    network = tiny.network("tagger")
    model = regress.load(tiny.save(network, tmp_path))

    assert model.predict(TEXTS) == tiny.plain_tags(network, TEXTS)
    assert "packed" in vars(encoder_of(model).layers[0].widen)


@pytest.mark.parametrize(("family", "limit"), [("bert", tiny.POSITIONS), ("roberta", tiny.POSITIONS - 1)])
def test_a_long_text_is_cut_at_the_last_position_and_not_in_silence(family, limit, tmp_path):
    network = tiny.network("classifier", family, seed=1)
    inputs = [" ".join(TEXTS[start:]) for start in range(6)] + TEXTS

    model = regress.load(tiny.save(network, tmp_path))

    with pytest.warns(UserWarning, match="6 of 30"):
        model.predict(inputs)
    expected = tiny.plain_probabilities(network, inputs, truncation=True, max_length=limit).amax(dim=-1).tolist()
    assert tiny.confidences(model, inputs) == pytest.approx(expected, abs=1e-5)


def test_a_long_sentence_is_tagged_to_its_end(tmp_path):
    network = tiny.network("tagger")
    words = (tiny.WORDS * 7)[:130]
    [tags] = regress.load(tiny.save(network, tmp_path)).predict([words])

    width = tiny.POSITIONS - 2
    first, last = tiny.plain_tags(network, [" ".join(words[:width]), " ".join(words[-width:])])
    assert len(tags) == len(words)
    assert (tags[:20], tags[-5:]) == (first[:20], last[-5:])


@pytest.mark.parametrize("limit", [3, 4, 9, 20])
@pytest.mark.parametrize("pieces_a_word", [1, 3, 25])
def test_windows_pick_each_word_once_and_in_order(limit, pieces_a_word):
    word_ids = [None, *(piece // pieces_a_word for piece in range(75)), None]
    picks = list(range(1, 76, pieces_a_word))
    windows = _windows(Row(list(range(77)), None, picks), word_ids, limit)

    assert [window.ids[pick] for window in windows for pick in window.picks] == picks
    assert all(len(window.ids) == limit and (window.ids[0], window.ids[-1]) == (0, 76) for window in windows)


def test_a_word_with_no_piece_does_not_shift_the_tags(tmp_path):
    network = tiny.network("tagger")
    model = regress.load(tiny.save(network, tmp_path))
    inputs = [["\u200b", *text.split(), "\u00ad"] for text in TEXTS]

    assert model.predict(inputs) == [("O", *tags, "O") for tags in tiny.plain_tags(network, TEXTS)]
    assert model.predict([["\u200b"]]) == [("O",)]


@pytest.mark.parametrize("head", ["classifier", "tagger"])
def test_nan_is_not_taken_for_the_first_label(head, tmp_path):
    network = tiny.network(head)
    network.bert.embeddings.word_embeddings.weight.data[tiny.PIECES.index("dog")] = torch.nan
    model = regress.load(tiny.save(network, tmp_path))

    with pytest.raises(RegressError, match="NaN"):
        model.predict(["the cat", "the dog"])


@pytest.mark.parametrize("settings", [{"labels": ["score"]}, {"problem_type": "multi_label_classification"}])
def test_a_head_that_does_not_choose_one_label_is_refused(settings, tmp_path):
    with pytest.raises(RegressError, match="one label out of several"):
        regress.load(tiny.save(tiny.network("classifier", **settings), tmp_path))


def test_precision_is_that_of_the_weights_unless_it_is_asked_for(tmp_path):
    full = tiny.save(tiny.network("tagger"), tmp_path / "full")
    half = tiny.save(tiny.network("tagger").bfloat16(), tmp_path / "half")
    models = [regress.load(full), regress.load(half), regress.load(full, precision="bf16")]

    assert [model._model.profile.precision for model in models] == ["fp32", "bf16", "bf16"]
    assert models[1].predict(TEXTS) == models[2].predict(TEXTS)
