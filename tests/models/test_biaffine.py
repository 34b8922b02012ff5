import random

import pytest
import torch
from msgspec.structs import replace

from regress.errors import RegressError
from regress.models.parsers.biaffine import BiaffineParser
from regress.models.parsers.dependency_parser import ROOT_BAND, distance_bands
from regress.models.parsers.lstm_encoder import BiLstmLayer, _mirror
from regress.tasks.data import Sentence, Tree
from regress.training.presets import PRESETS
from tests.decoding.test_mst import all_trees, is_single_root_tree, tree_score
from tests.models.parsers import SENTENCES, TREES, random_parser


def test_every_output_is_a_labelled_single_root_tree():
    trees, confidences = random_parser().predict_batch(SENTENCES)
    assert [len(tree.labels) for tree in trees] == [len(sentence.words) for sentence in SENTENCES]
    assert all(is_single_root_tree(tree.heads) for tree in trees)
    assert {label for tree in trees for label in tree.labels} == {"root", "nsubj", "obl:tmod"}
    assert all(0 <= confidence <= 1 for confidence in confidences)


def test_the_output_is_the_best_tree_and_the_confidence_is_its_probability():
    parser, sentence = random_parser(), next(sentence for sentence in SENTENCES if len(sentence.words) == 5)
    [tree], [confidence] = parser.predict_batch([sentence])
    arcs = parser.arc_scores(*parser.encoder([sentence]))[0].detach().numpy()
    assert tree.heads == tuple(all_trees(5)[tree_score(arcs, all_trees(5)).argmax()])
    assert confidence == pytest.approx((-5 * parser.loss([sentence], [tree])).exp().item(), rel=1e-4)


def test_an_output_does_not_depend_on_its_neighbours_or_its_padding():
    parser = random_parser()
    trees, confidences = parser.predict_batch(SENTENCES)
    alone = [parser.predict_batch([sentence]) for sentence in SENTENCES]
    assert trees == [tree for [tree], _ in alone]
    assert confidences == pytest.approx([confidence for _, [confidence] in alone], rel=1e-3)


def test_a_layer_equals_torchs_bidirectional_lstm_on_packed_sentences():
    layer, reference = BiLstmLayer(5, 4), torch.nn.LSTM(5, 4, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": weights for name, weights in layer.leftward.state_dict().items()}
    reference.load_state_dict(layer.rightward.state_dict() | leftward)
    states, lengths = torch.randn(3, 7, 5), torch.tensor([7, 4, 1])
    is_real = torch.arange(7) < lengths[:, None]
    packed, _ = reference(torch.nn.utils.rnn.pack_padded_sequence(states, lengths, batch_first=True))
    expected, _ = torch.nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
    torch.testing.assert_close(layer(states, _mirror(is_real))[is_real], expected[is_real])


def test_distance_bands_tell_the_side_and_widen_with_distance():
    bands = distance_bands(120, torch.device("cpu"))[60]
    assert bands[0] == ROOT_BAND
    assert (bands[54:68] - bands[60]).tolist() == [-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 6]
    assert bands[1:].unique().tolist() == list(range(ROOT_BAND))


@pytest.mark.parametrize(
    "changed",
    [Sentence(("cat", "Zzz"), ("X", "VERB")), Sentence(("Cat", "Zzz"), ("NOUN", "VERB"))],
    ids=["tag", "spelling"],
)
def test_tags_and_spellings_are_read(changed):
    states, _ = random_parser().encoder([Sentence(("cat", "Zzz"), ("NOUN", "VERB")), changed])
    assert not torch.allclose(states[0], states[1], atol=1e-3)


def test_odd_sentences_are_parsed():
    words = ("", "日本語", "a b", "x" * 10_000, "\0")
    long = random.Random(0).choices(["cat", "saw", "the"], k=1000)
    sentences = [Sentence(words, ("NO SUCH TAG",) * 5), Sentence(tuple(long), ("NOUN",) * 1000)]
    assert all(is_single_root_tree(tree.heads) for tree in random_parser().predict_batch(sentences)[0])


def test_a_sentence_of_no_words_has_an_empty_tree():
    assert random_parser().predict_batch([Sentence(())]) == ([Tree((), ())], [1.0])


@pytest.mark.parametrize(("upos", "message"), [((), "no tags"), (("_", "_"), "no tags"), (("NOUN",), "1 tags")])
def test_a_parser_trained_with_tags_refuses_input_without_them(upos, message):
    with pytest.raises(RegressError, match=f'trained with UPOS tags, and "cats sleep" has {message}'):
        random_parser().predict_batch([SENTENCES[0], Sentence(("cats", "sleep"), upos)])


def test_a_parser_trained_without_tags_ignores_them():
    untagged = [replace(sentence, upos=()) for sentence in SENTENCES]
    parser = random_parser(untagged)
    assert parser.predict_batch(SENTENCES) == parser.predict_batch(untagged)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("name", ["encoder.layers.0.leftward.weight_hh_l0", "arc_form.bias", "label_form.bias"])
def test_scores_that_are_not_numbers_give_an_error_and_no_tree(name, value):
    parser = random_parser()
    parser.get_parameter(name).data.fill_(value)
    with pytest.raises(RegressError, match="not finite"):
        parser.predict_batch(SENTENCES)


def test_dropout_is_on_in_training_alone():
    parser = random_parser()
    assert parser.loss(SENTENCES, TREES) == parser.loss(SENTENCES, TREES)
    assert parser.train().loss(SENTENCES, TREES) != parser.loss(SENTENCES, TREES)


def test_every_parameter_learns():
    parser = random_parser().train()
    parser.loss(SENTENCES, TREES).backward()
    assert [name for name, parameter in parser.named_parameters() if not parameter.grad.any()] == []


def test_no_tensor_is_made_on_the_default_device():
    """On a GPU, such a tensor would be left on the CPU."""
    parser = random_parser()
    expected = parser.predict_batch(SENTENCES)
    with torch.device("meta"):
        assert parser.predict_batch(SENTENCES) == expected
        assert parser.train().loss(SENTENCES, TREES).isfinite()


def test_the_loss_stays_on_the_models_device_and_reads_nothing_back():
    """A tensor on `meta` has no values, so any read that would stall a GPU fails here."""
    assert random_parser().to("meta").train().loss(SENTENCES[:2], TREES[:2]).is_meta


@pytest.mark.parametrize("name", PRESETS["biaffine"])
def test_each_preset_builds_a_parser(name):
    parser = BiaffineParser.for_data(PRESETS["biaffine"][name].sizes, SENTENCES, TREES).eval()
    assert is_single_root_tree(parser.predict_batch(SENTENCES[:1])[0][0].heads)
