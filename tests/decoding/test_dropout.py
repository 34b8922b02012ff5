import pytest
import torch
from torch.nn import functional

from regress.decoding.dropout import thinned
from regress.errors import RegressError
from regress.models.candidates import Proposal

PROPOSAL = Proposal("dropout", 4, p=0.25)


@pytest.mark.parametrize("drop", [torch.nn.Dropout(0.0).eval(), lambda states: functional.dropout(states, 0.9, False)])
def test_any_dropout_runs_at_the_asked_rate_with_a_mask_for_each_sample_and_call(drop):
    with thinned(PROPOSAL, 8):
        first, second = drop(torch.ones(8, 3, 2000)), drop(torch.ones(8, 3, 2000))
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert first[:4].equal(first[4:])
    assert len(torch.cat([first, second]).unique(dim=0)) == 8
    assert drop(torch.ones(8, 9)).all()


def test_fused_attention_is_thinned_as_attention_written_out_is():
    queries, keys, values = torch.randn(3, 4, 2, 7, 4)
    with thinned(PROPOSAL, 4):
        fused = functional.scaled_dot_product_attention(queries, key=keys, value=values, dropout_p=0.0)
    with thinned(PROPOSAL, 4):
        written_out = functional.dropout((queries @ keys.mT / 2).softmax(dim=-1), 0.0, training=False) @ values
    torch.testing.assert_close(fused, written_out)
    assert not torch.allclose(fused, functional.scaled_dot_product_attention(queries, keys, values), atol=1e-2)


def test_a_network_without_dropout_is_refused():
    with pytest.raises(RegressError, match="has no dropout"), thinned(PROPOSAL, 4):
        torch.nn.Linear(2, 2)(torch.ones(4, 2))
