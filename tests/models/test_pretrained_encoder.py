import pytest
import torch

from regress.errors import InputError
from regress.models.pretrained_encoder import PretrainedEncoder
from regress.training.pretrained import fetch_encoder
from tests.models import tiny

SENTENCES = [("the", "cats", "sat"), ("dog",), ("a", "\u200b", "bigly", "</s>", "mat")]


def encoder_from(folder, family="bert", depth=1.0):
    network = tiny.network("seq2seq" if family in ("t5", "bart") else "masked", family)
    fetched = fetch_encoder(str(tiny.save(network, folder)), depth)
    encoder = PretrainedEncoder(fetched.source)
    encoder.network.load_state_dict(fetched.weights)
    return encoder.eval(), network


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra", "deberta-v2", "t5", "bart"])
def test_a_word_is_the_mean_of_its_pieces_in_any_batch(family, tmp_path):
    encoder, network = encoder_from(tmp_path, family)
    plain = network.get_encoder() if network.config.is_encoder_decoder else network.base_model
    ids = tiny.tokenizer(family)("the cats sat", return_tensors="pt").input_ids
    [pieces] = torch.stack(plain(input_ids=ids, output_hidden_states=True).hidden_states[1:]).mean(dim=0)
    expected = torch.stack([pieces[places].mean(dim=0) for places in ([0, 5], [1], [2, 3], [4])]).tanh()
    torch.testing.assert_close(encoder(SENTENCES)[0, :4], expected, atol=1e-4, rtol=0)
    assert str(tmp_path) not in encoder.source.network


def test_a_sentence_too_long_for_the_network_is_read_in_windows(tmp_path):
    encoder, _ = encoder_from(tmp_path, "roberta")
    room = encoder.source.limit - 2
    long = tuple(tiny.WORDS * 3)
    together = encoder([SENTENCES[0], long])
    torch.testing.assert_close(together[1, room + 1 :], encoder([long[room:]])[0, 1:], atol=1e-4, rtol=0)
    torch.testing.assert_close(together[0, :4], encoder(SENTENCES[:1])[0], atol=1e-4, rtol=0)


def test_remembered_vectors_are_the_computed_ones_and_cost_no_second_pass(tmp_path):
    encoder, _ = encoder_from(tmp_path)
    expected, passes = encoder(SENTENCES), []
    with encoder.remembering(SENTENCES), encoder.network.register_forward_hook(lambda *_: passes.append(1)):
        torch.testing.assert_close(encoder.train()(SENTENCES), expected, atol=1e-4, rtol=0)
    assert not passes


def test_depth_keeps_the_lowest_layers(tmp_path):
    encoder, network = encoder_from(tmp_path, depth=0.5)
    [kept] = encoder.network.encoder.layer
    assert kept.output.dense.weight.equal(network.bert.encoder.layer[0].output.dense.weight)


def test_an_encoder_with_missing_weights_is_refused(tmp_path):
    network = tiny.network("masked")
    network.config.num_hidden_layers += 1
    with pytest.raises(InputError, match="randomly initialised"):
        fetch_encoder(str(tiny.save(network, tmp_path)), 1.0)
