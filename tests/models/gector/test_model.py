import math
from itertools import product

import pytest
import torch
from msgspec.structs import replace

import regress
from regress.errors import RegressError
from regress.models.gector.config import Conventions, Thresholds
from regress.models.gector.correcting import Option, Reading, correct
from regress.models.gector.tags import DELETE, KEEP, TagSet
from tests.models import correctors, tiny
from tests.models.checkpoints import saved

TEXTS = tiny.texts(16)
SENTENCES = [tuple(text.split()) for text in TEXTS]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gector")
    return saved(correctors.corrector(folder), folder / "model.pt")


def plain_round(model, words):
    """One sentence, through the encoder's own forward pass."""
    encoded = tiny.tokenizer()(list(words), is_split_into_words=True, return_tensors="pt")
    states = model.encoder.pretrained.network(encoded.input_ids).last_hidden_state[0]
    firsts = [0, *(encoded.word_ids().index(word) for word in range(len(words)))]
    return model.tag_set.apply(words, [model.config.tags[tag] for tag in model.tag_head(states[firsts]).argmax(dim=1)])


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "deberta-v2", "xlnet"])
@torch.no_grad()
def test_a_batch_is_corrected_as_plain_code_corrects_each_sentence(tmp_path, family):
    model = correctors.corrector(tmp_path, family, conventions=Conventions(rounds=2))
    expected = [" ".join(plain_round(model, plain_round(model, words))) for words in SENTENCES[:8]]
    assert model.predict_batch(SENTENCES[:8])[0] == expected
    assert expected != TEXTS[:8]


def test_only_changed_sentences_are_read_again_and_a_cycle_ends():
    edits, asked = {"x": DELETE, "p": "$REPLACE_q", "q": "$REPLACE_p"}, []

    def read(sentences, _):
        asked.append(["".join(words) for words in sentences])
        return [Reading([Option(1, edits.get(words[0], KEEP), 0.9, 0.1)], 1.0) for words in sentences]

    found = correct(read, [("a",), ("x", "x", "b"), ("p",)], TagSet(), Thresholds(), Conventions())
    assert [one.words for one in found] == [("a",), ("b",), ("p",)]
    assert asked == [["a", "xxb", "p"], ["xb", "q"], ["b"]]


def test_no_word_of_a_long_or_odd_sentence_is_lost(tmp_path):
    model = correctors.corrector(tmp_path, keep_bias=100.0)
    odd = [("cats",) * 3 * tiny.POSITIONS, (), ("\u200b", "<s>", "cat")]
    assert model.predict_batch(odd)[0] == [" ".join(words) for words in odd]
    assert model.encoder.cut(odd[0]).positions == list(range(len(odd[0]) + 1))


def test_the_options_replace_the_thresholds(path):
    assert regress.load(path).predict(TEXTS) != TEXTS
    assert regress.load(path, keep_confidence=1).predict(TEXTS) == TEXTS
    assert regress.load(path, min_error_probability=1).predict(TEXTS) == TEXTS


def test_scores_are_those_of_all_the_tags_that_write_an_output(tmp_path):
    model = correctors.corrector(tmp_path)
    with torch.no_grad():
        chances = model([("dog",)]).tags.softmax(dim=-1)
    chances[:, 0] = chances[:, [0, 2]].amax(dim=1)
    chances[:, 2] = 0
    chances /= chances.sum(dim=1, keepdim=True)
    for output in ["a dogs", "the cat", "dog is", ""]:
        ways = [
            (chances[0, first] * chances[1, second]).item()
            for (first, start), (second, tag) in product(enumerate(correctors.TAGS), repeat=2)
            if start in (KEEP, *correctors.SPELLED[:4])
            and model.tag_set.apply(("dog",), [start, tag]) == tuple(output.split())
        ]
        assert min(ways) * 0.999 <= math.exp(model.score([("dog",)], [[output]])[0][0]) <= sum(ways) * 1.001
    assert math.exp(model.score([("dog",)], [["a dogs"]])[0][0]) == pytest.approx(
        (chances[0, 4] * sum(chances[1, correctors.TAGS.index(f"$INFLECT_{form}")] for form in ("NNS", "VBZ"))).item()
    )


def test_several_rounds_of_edits_have_a_score_and_an_unknown_word_has_none(path):
    [[several, unknown]] = regress.load(path).score(["dog sat mat"], [["Dog is a cat the mats", "dog sat tree"]])
    assert unknown == -math.inf
    assert -math.inf < several < 0


def test_under_its_thresholds_a_round_chooses_the_tags_with_the_best_score(tmp_path):
    model = correctors.corrector(tmp_path, conventions=Conventions(rounds=1))
    careless = model.predict_batch(SENTENCES)[0]
    model.config = replace(model.config, thresholds=Thresholds(keep_confidence=1.0))
    assert all(kept >= edited for kept, edited in model.score(SENTENCES, list(zip(TEXTS, careless, strict=True))))


def test_the_k_best_hold_the_prediction_and_have_the_scores_of_score(path):
    model = regress.load(path)
    found = model.propose(TEXTS, "k-best", count=6)
    assert max(map(len, found)) == 6
    scores = model.score(TEXTS, [[output for output, _ in own] for own in found])
    for prediction, own, expected in zip(model.predict(TEXTS), found, scores, strict=True):
        assert prediction in dict(own)
        assert [score for _, score in own] == pytest.approx(sorted(expected, reverse=True), abs=1e-3)


def test_dropout_samples_vary_and_do_not_depend_on_the_batch(path):
    model = regress.load(path)
    together = model.propose(TEXTS[:5], "dropout", p=0.2, count=4)
    alone = [model.propose([text], "dropout", p=0.2, count=4)[0] for text in TEXTS[:5]]
    assert [set(dict(own)) for own in together] == [set(dict(own)) for own in alone]
    assert max(map(len, together)) > 1
    with pytest.raises(RegressError, match="Choose from: k-best, dropout"):
        model.propose(TEXTS, "beam")


def test_packed_rows_give_the_gradients_of_padded_ones(tmp_path, monkeypatch):
    model = correctors.corrector(tmp_path)

    def gradients():
        loss = model(SENTENCES).tags.logsumexp(dim=1).mean()
        return torch.cat([one.flatten() for one in torch.autograd.grad(loss, list(model.encoder.parameters()))])

    packed = gradients()
    monkeypatch.setattr("regress.models.gector.encoder.can_pack", lambda config: False)
    torch.testing.assert_close(packed, gradients(), atol=1e-4, rtol=1e-3)
