"""`score` and `propose` through `regress.load`, for Hugging Face models above all."""

import math
from itertools import product

import pytest
import torch

import regress
from regress.errors import RegressError
from tests.models import parsers, tiny
from tests.models.checkpoints import saved

TEXTS = tiny.texts(4, longest=5)
SETTINGS = {"beam": {}, "top-k": {"k": 3}, "top-p": {"p": 0.8}, "dropout": {"p": 0.3}}


def outputs_of(found) -> list[list]:
    return [[candidate.output for candidate in own] for own in found]


@pytest.fixture(scope="module", params=["t5", "bart", "llama"])
def writer(request, tmp_path_factory):
    network = tiny.writer(request.param)
    folder = tiny.save(network, tmp_path_factory.mktemp("writer"))
    return network, regress.load(folder, device="cpu", prompt="{input}", max_new_tokens=5)


@torch.no_grad()
def plain_score(network, prompt: str, tokens: list[int]) -> float:
    given = tiny.tokenizer(network.config.model_type)(prompt).input_ids
    if network.config.is_encoder_decoder:
        logits = network(input_ids=torch.tensor([given]), labels=torch.tensor([tokens])).logits[0]
    else:
        logits = network(input_ids=torch.tensor([given + tokens])).logits[0, len(given) - 1 : -1]
    return logits.log_softmax(dim=1)[range(len(tokens)), tokens].sum().item()


def test_a_text_scores_as_in_one_plain_forward_pass(writer):
    network, model = writer
    texts = ["the cats", "", "big dog sat"]
    for prompt, scores in zip(TEXTS, model.score(TEXTS, [texts] * len(TEXTS)), strict=True):
        for text, score in zip(texts, scores, strict=True):
            ids = [*tiny.tokenizer("llama")(text).input_ids, tiny.END]
            spellings = [ids, [tiny.START, *ids]] if network.config.is_encoder_decoder else [ids]
            assert score == pytest.approx(max(plain_score(network, prompt, own) for own in spellings), abs=1e-3)


def test_a_text_that_cannot_be_written_scores_minus_infinity(writer):
    assert writer[1].score(TEXTS[:2], [["zebra", "a a a a a a a"], []]) == [[-math.inf] * 2, []]


@pytest.mark.filterwarnings("ignore:.*were cut to fit")
def test_a_beam_of_one_is_the_prediction(writer):
    assert outputs_of(writer[1].propose(TEXTS, "beam", count=1)) == [[text] for text in writer[1].predict(TEXTS)]


@pytest.mark.parametrize("method", SETTINGS)
def test_a_writers_candidates_agree_with_score_in_any_batch(writer, method):
    _, model = writer
    found = model.propose(TEXTS, method, count=4, **SETTINGS[method])
    alone = [model.propose([text], method, count=4, **SETTINGS[method])[0] for text in TEXTS]
    assert outputs_of(found) == outputs_of(alone)
    assert max(map(len, found)) > 1
    if method != "dropout":
        pairs = zip(sum(found, []), sum(model.score(TEXTS, outputs_of(found)), []), strict=True)  # noqa: RUF017
        # A random network also writes what its tokenizer never would, such as a text that starts within a word.
        written = [(candidate.score, score) for candidate, score in pairs if score > -math.inf]
        assert written and all(one == pytest.approx(other, abs=1e-3) for one, other in written)


def test_a_stop_text_ends_what_is_scored(tmp_path):
    network = tiny.writer("llama")
    model = regress.load(tiny.save(network, tmp_path), device="cpu", prompt="{input}", stop=" . :")
    endings = [[tiny.END], [tiny.PIECES.index("."), tiny.PIECES.index(":")]]
    best = max(plain_score(network, "the cat", [tiny.PIECES.index("sat"), *ending]) for ending in endings)
    assert model.score(["the cat"], [["sat", "sat . : on"]]) == [[pytest.approx(best, abs=1e-3), -math.inf]]


def test_a_classifier_ranks_and_scores_its_labels_under_golds_names(tmp_path):
    network = tiny.network("classifier")
    model = regress.load(tiny.save(network, tmp_path), device="cpu", label_map={"neutral": "meh"})
    names, expected = ["negative", "meh", "positive"], tiny.plain_probabilities(network, TEXTS).log()
    scores = model.score(TEXTS, [[*names, "other"]] * len(TEXTS))
    assert scores == [pytest.approx([*row, -math.inf], abs=1e-4) for row in expected.tolist()]
    ranked = [[names[label] for label in row] for row in expected.argsort(descending=True).tolist()]
    assert outputs_of(model.propose(TEXTS, "k-best")) == ranked


def test_a_taggers_k_best_are_the_best_of_all_sequences(tmp_path):
    model = regress.load(tiny.save(tiny.network("tagger"), tmp_path), device="cpu")
    words, every = ["the", "\u200b", "cats", "sat"], list(product(tiny.TAGS, repeat=4))
    [scores] = model.score([words], [every])
    assert sum(map(math.exp, scores)) == pytest.approx(1, abs=1e-4)
    best = [tags for _, tags in sorted(zip(scores, every, strict=True), reverse=True)[:8]]
    assert outputs_of(model.propose([words, []], "k-best", count=8)) == [best, [()]]
    assert best[:1] == model.predict([words])


@pytest.mark.parametrize(("head", "family"), [("classifier", "distilbert"), ("tagger", "bert"), ("tagger", "convbert")])
def test_a_labellers_dropout_samples_vary_and_do_not_depend_on_the_batch(head, family, tmp_path):
    model = regress.load(tiny.save(tiny.network(head, family), tmp_path), device="cpu")
    found = outputs_of(model.propose(TEXTS, "dropout", p=0.5))
    assert found == [outputs_of(model.propose([text], "dropout", p=0.5))[0] for text in TEXTS]
    assert max(map(len, found)) > 1
    assert outputs_of(model.propose(TEXTS, "dropout", p=1e-9)) == [[output] for output in model.predict(TEXTS)]


@pytest.fixture
def seq2seq(tmp_path):
    saved(parsers.random_model("seq2seq"), tmp_path / "model.pt")
    return regress.load(tmp_path / "model.pt", device="cpu", batch_tokens=8)


def test_a_checkpoint_takes_texts_in_any_order_of_length(seq2seq):
    texts = ["cat", "the cat saw a cat", "a cat"]
    best = outputs_of(seq2seq.propose(texts, "beam", count=1))
    assert best == [[tree] for tree in seq2seq.predict([text.split() for text in texts])]
    assert all(score > -math.inf for [score] in seq2seq.score(texts, best))
    assert seq2seq.score([], []) == seq2seq.propose([], "beam") == []


@pytest.mark.parametrize(("outputs", "message"), [(["[IN:A cat ]"], "a list of outputs"), ([[], []], "2 lists")])
def test_outputs_of_the_wrong_shape_are_refused(seq2seq, outputs, message):
    with pytest.raises(RegressError, match=message):
        seq2seq.score(["cat"], outputs)


def test_a_model_that_only_predicts_says_so():
    class Echo:
        def predict(self, inputs):
            return inputs

    with pytest.raises(RegressError, match="can only predict"):
        regress.load(Echo()).score(["a"], [["a"]])
