"""What every family, and an ensemble of each, must do."""

import math
from functools import cache

import pytest
import torch
from msgspec.structs import replace

from regress.errors import RegressError
from regress.models.candidates import Proposal, Proposer, Scorer
from regress.models.parsers.biaffine import arc_log_probabilities
from regress.models.parsers.ensemble import FAMILIES
from regress.running.devices import exact_inference
from regress.tasks.data import Sentence, Tree
from regress.training.combining import ensemble_of
from regress.training.presets import PRESETS
from tests.decoding.test_moves import all_brackets
from tests.decoding.test_mst import all_trees, is_single_root_tree
from tests.models.parsers import SENTENCES, TREES, data_for, random_model

PROPOSALS = {
    "beam": Proposal("beam", 4),
    "top-k": Proposal("top-k", 4, k=3),
    "top-p": Proposal("top-p", 4, p=0.9),
    "k-best": Proposal("k-best", 4),
    "dropout": Proposal("dropout", 4, p=0.3),
}
WAYS = [(arch, method) for arch, family in FAMILIES.items() for method in family.proposes_by]
each_family = pytest.mark.parametrize("arch", FAMILIES)
alone_and_together = pytest.mark.parametrize("members", [1, 2])


@cache
def model_of(arch: str, members: int = 1):
    return random_model(arch) if members == 1 else ensemble_of([random_model(arch, seed) for seed in range(members)])


def inputs_for(arch: str) -> list:
    return [item for item in data_for(arch)[0] if model_of(arch).length(item) < 10]


def outputs_of(found) -> list[list]:
    return [[candidate.output for candidate in own] for own in found]


@alone_and_together
@each_family
def test_a_prediction_is_valid_and_its_confidence_is_its_score(arch, members):
    model, inputs = model_of(arch, members), data_for(arch)[0]
    outputs, confidences = model.predict_batch(inputs)
    assert isinstance(model, Scorer) and isinstance(model, Proposer)
    assert all(map(FAMILIES[arch].is_valid, inputs, outputs))
    scores = model.score(inputs, [[output] for output in outputs])
    assert [score for [score] in scores] == pytest.approx(list(map(math.log, confidences)), abs=1e-3)


@alone_and_together
@pytest.mark.parametrize(("arch", "method"), WAYS)
def test_candidates_are_valid_distinct_sorted_and_scored_as_they_were_found(arch, method, members):
    model, inputs = model_of(arch, members), inputs_for(arch)
    found = model.propose(inputs, PROPOSALS[method])
    assert max(map(len, found)) == 4
    for item, own, outputs, scores in zip(
        inputs, found, outputs_of(found), model.score(inputs, outputs_of(found)), strict=True
    ):
        assert all(FAMILIES[arch].is_valid(item, output) for output in outputs)
        assert len(set(outputs)) == len(outputs) > 0
        assert own == sorted(own, key=lambda candidate: -candidate.score)
        assert method == "dropout" or scores == pytest.approx([candidate.score for candidate in own], abs=1e-3)


@pytest.mark.parametrize(("arch", "method"), WAYS)
def test_candidates_do_not_depend_on_the_batch(arch, method):
    model, inputs = model_of(arch), inputs_for(arch)
    alone = [model.propose([item], PROPOSALS[method])[0] for item in inputs]
    assert outputs_of(model.propose(inputs, PROPOSALS[method])) == outputs_of(alone)


@each_family
def test_dropout_under_a_beam_does_not_depend_on_the_batch_and_is_seeded(arch):
    model, inputs = random_model(arch, **({} if arch == "biaffine" else {"beam": 3})), inputs_for(arch)[:3]
    before, chance = model.predict_batch(inputs), torch.get_rng_state()
    first, other = (outputs_of(model.propose(inputs, Proposal("dropout", 3, p=0.3, seed=seed))) for seed in (0, 1))
    assert first == outputs_of(model.propose([item], Proposal("dropout", 3, p=0.3))[0] for item in inputs) != other
    assert model.predict_batch(inputs) == before
    assert torch.get_rng_state().equal(chance)
    assert not any(module.training for module in model.modules())


@each_family
def test_the_loss_is_the_score_of_gold(arch):
    """The loss takes all steps at once, and `score` one at a time."""
    model, (inputs, golds) = model_of(arch), data_for(arch)
    total = sum(score for [score] in model.score(inputs, [[gold] for gold in golds]))
    assert model.loss(inputs, golds).item() == pytest.approx(-total / sum(len(s.words) for s in SENTENCES), rel=1e-4)


def every_output(arch: str):
    """A model, an input, and every output that the model has for it."""
    if arch == "seq2seq":
        model = random_model(arch)
        model.config = replace(model.config, spare_nodes=0)
        return model, ("a", "cat"), sorted(all_brackets(("a", "cat"), 4))
    model = FAMILIES[arch](replace(model_of(arch).config, labels=("dep",))).eval()
    weights = {name: tensor for name, tensor in model_of(arch).state_dict().items() if "label_form" not in name}
    model.load_state_dict(weights, strict=False)
    return model, SENTENCES[8], [Tree(tuple(heads), ("dep",) * 4) for heads in all_trees(4).tolist()]


@each_family
def test_an_unlimited_search_ranks_every_output_as_score_does(arch):
    model, item, outputs = every_output(arch)
    [scores] = model.score([item], [outputs])
    [found] = model.propose([item], Proposal(model.methods[0], len(outputs) + 5))
    assert dict(found) == pytest.approx(dict(zip(outputs, scores, strict=True)), abs=1e-4)
    total = sum(map(math.exp, scores))
    # The biaffine parser gives the rest to heads that make no tree.
    assert 0 < total < 1 if arch == "biaffine" else total == pytest.approx(1, abs=1e-4)


def test_k_best_gives_the_best_of_every_tree():
    model, item, outputs = every_output("biaffine")
    ranked = sorted(zip(model.score([item], [outputs])[0], range(len(outputs)), strict=True), reverse=True)
    assert outputs_of(model.propose([item], Proposal("k-best", 7))) == [[outputs[place] for _, place in ranked[:7]]]


@pytest.mark.parametrize(("writer", "reader"), [("biaffine", "stackptr"), ("stackptr", "biaffine")])
def test_one_family_scores_the_trees_of_another(writer, reader):
    trees = outputs_of(model_of(writer).propose(SENTENCES, PROPOSALS["dropout"]))
    scores = model_of(reader).score(SENTENCES, trees)
    assert list(map(len, scores)) == list(map(len, trees))
    assert all(-math.inf < score < 0 for own in scores for score in own)


@each_family
def test_an_output_that_the_model_cannot_give_scores_minus_infinity(arch):
    inputs, golds = data_for(arch)
    if arch == "seq2seq":
        text = " ".join(inputs[0])
        too_many_nodes = f"[IN:A {text}{' [SL:X ]' * 20} ]"
        wrong = ["", f"[IN:A {text}", f"[IN:NEW {text} ]", "[IN:A other words ]", f"[SL:X {text} ]", too_many_nodes]
    else:
        wrong = [Tree(heads, TREES[0].labels) for heads in [(0, 3, 2), (0, 0, 1), (0, -1, 1), (0, 1, 4), (0, 1)]]
        wrong.append(Tree(TREES[0].heads, ("root", "new", "nsubj")))
    model = model_of(arch)
    [[gold_score]] = model.score(inputs[:1], [golds[:1]])
    scores = model.score([inputs[0], inputs[1], inputs[0]], [[*wrong, golds[0]], [], wrong])
    assert scores == [[-math.inf] * 6 + [pytest.approx(gold_score, abs=1e-4)], [], [-math.inf] * 6]


@pytest.mark.parametrize(("arch", "method"), WAYS)
def test_an_input_of_no_words_has_an_output(arch, method):
    empty = () if arch == "seq2seq" else Sentence(())
    for batch in ([empty], [empty, inputs_for(arch)[0]]):
        best = model_of(arch).propose(batch, PROPOSALS[method])[0][0].output
        assert FAMILIES[arch].is_valid(empty, best)
        assert model_of(arch).score([empty], [[best]])[0][0] > -math.inf


def test_a_long_sentence_gets_a_tree_from_the_stack():
    [tree], _ = model_of("stackptr").predict_batch([Sentence(("cat", "saw") * 100, ("NOUN", "VERB") * 100)])
    assert is_single_root_tree(tree.heads)


@pytest.mark.parametrize("word", ["]", "[IN:A", "a b", ""])
def test_a_word_that_no_tree_can_hold_is_refused(word):
    with pytest.raises(RegressError, match="No tree can hold"):
        model_of("seq2seq").predict_batch([("the", word)])


def test_gold_with_two_roots_is_refused_by_the_stack():
    with pytest.raises(RegressError, match="not a tree with one root"):
        FAMILIES["stackptr"].for_data(None, SENTENCES[:1], [Tree((0, 0, 1), TREES[0].labels)])


def test_an_ensemble_averages_arc_scores():
    readings = [member.read(SENTENCES[:1]) for member in model_of("biaffine", 2).members()]
    first, second = (reading.parser.arc_scores(reading.states, reading.is_real) for reading in readings)
    torch.testing.assert_close(arc_log_probabilities(readings), ((first + second) / 2).log_softmax(dim=-1))


@each_family
def test_a_method_of_another_family_is_refused(arch):
    with pytest.raises(RegressError, match=r"(?s)cannot propose by.*dropout"):
        model_of(arch).propose(inputs_for(arch), PROPOSALS["beam" if arch == "biaffine" else "k-best"])


@each_family
def test_scores_that_are_not_numbers_give_an_error(arch):
    model, (inputs, golds) = random_model(arch), data_for(arch)
    model.get_parameter("encoder.layers.0.leftward.weight_hh_l0").data.fill_(torch.nan)
    with pytest.raises(RegressError, match="not finite"):
        model.propose(inputs, PROPOSALS[model.methods[0]])
    with pytest.raises(RegressError, match="not finite"):
        model.score(inputs, [[gold] for gold in golds])


@pytest.mark.parametrize(("arch", "method"), WAYS)
def test_no_tensor_is_made_on_the_default_device(arch, method):
    model, inputs = model_of(arch), inputs_for(arch)[:2]
    found = model.propose(inputs, PROPOSALS[method])
    scores = model.score(inputs, outputs_of(found))
    with torch.device("meta"):
        assert model.propose(inputs, PROPOSALS[method]) == found
        assert model.score(inputs, outputs_of(found)) == scores


@each_family
def test_every_parameter_learns_and_the_loss_reads_nothing_back(arch):
    model, (inputs, golds) = random_model(arch).train(), data_for(arch)
    model.loss(inputs, golds).backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.any()] == []
    assert model.to("meta").loss(inputs[:2], golds[:2]).is_meta


@each_family
def test_the_loss_holds_in_mixed_precision(arch, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # its LSTM has bfloat16 on few processors
    model, (inputs, golds) = model_of(arch), data_for(arch)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model.loss(inputs, golds)
    assert mixed.item() == pytest.approx(model.loss(inputs, golds).item(), rel=0.05)


@pytest.mark.parametrize(("arch", "name"), [(arch, name) for arch in ("stackptr", "seq2seq") for name in PRESETS[arch]])
def test_each_preset_builds_a_model(arch, name):
    inputs, golds = data_for(arch)
    model = FAMILIES[arch].for_data(PRESETS[arch][name].sizes, inputs, golds).eval()
    assert model.is_valid(inputs[1], model.predict_batch(inputs[1:2])[0][0])


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("arch", "method"), WAYS)
def test_the_gpu_agrees_with_the_cpu(arch, method):
    with exact_inference():
        on_gpu = random_model(arch).cuda().propose(inputs_for(arch), PROPOSALS[method])
    assert outputs_of(on_gpu) == outputs_of(model_of(arch).propose(inputs_for(arch), PROPOSALS[method]))
