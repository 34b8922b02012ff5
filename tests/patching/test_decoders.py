import math
import random
from itertools import product

import numpy as np
import pytest

from regress.models.candidates import Proposal
from regress.models.factory import UsersModel
from regress.models.parsers.biaffine import BiaffineParser
from regress.models.protocols import Profile
from regress.patching import bcr, risk
from regress.patching.differences import MOST_GROUPS, differences
from regress.patching.members import Member, Members
from regress.patching.risk_arcs import ArcEvidence
from regress.patching.risk_labels import _transitions, best_sequences
from regress.patching.settings import Risk
from regress.tasks.data import NO_HEAD, Sentence, Tree
from tests.models import tiny
from tests.models.checkpoints import saved
from tests.models.parsers import SENTENCES, SIZES, TREES, data_for, random_model
from tests.patching.pairs import OPTIONS, member, members, outputs, predicting_only

TASKS = {"biaffine": "dependency", "stackptr": "dependency", "seq2seq": "semantic"}
FAMILY_PAIRS = [*((arch, arch) for arch in TASKS), ("biaffine", "stackptr"), ("stackptr", "biaffine")]
SHORT = [sentence for sentence in SENTENCES if len(sentence.words) <= 5]
SAMPLES = Proposal("dropout", count=6, p=0.3)


def own_pair(old, new):
    return members(saved(random_model(old, 1), "old.pt"), saved(random_model(new, 2), "new.pt"), TASKS[new])


def short_inputs(arch):
    return [item for item in data_for(arch)[0] if len(getattr(item, "words", item)) <= (4 if arch == "seq2seq" else 8)]


def labellers(tmp_path, head, old_labels=(), new_labels=(), added=()):
    old = tiny.save(tiny.network(head, seed=1, labels=old_labels), tmp_path / "old")
    new = tiny.save(tiny.network(head, seed=2, labels=new_labels), tmp_path / "new")
    return members(old, new, "tagging" if head == "tagger" else "classification", added)


def every_tree(sentence):
    size = len(sentence.words)
    trees = (Tree(heads, ("x",) * size) for heads in product(range(size + 1), repeat=size))
    return [tree.heads for tree in trees if BiaffineParser.is_valid(sentence, tree)]


@pytest.mark.parametrize("setting", [Risk(0.5, 0, 0), Risk(0.7, 1, 0), Risk(0.9, 4, 0), Risk(0.7, 1), Risk(0.5, 0)])
def test_the_risk_tree_is_the_best_of_all_trees(setting):
    pair = own_pair("biaffine", "biaffine")
    found = risk.gather(pair, SHORT).decode(setting)
    for sentence, tree, old in zip(SHORT, found, outputs(pair.old, SHORT), strict=True):
        alone = ArcEvidence(pair, [sentence])
        arcs = (setting.weight * alone.new_arcs + (1 - setting.weight) * alone.old_arcs)[0, 1:].softmax(-1).tolist()

        def chances(heads, arcs=arcs):
            return [own[head] for own, head in zip(arcs, heads, strict=True)]

        def by_arc(heads, old=old):
            return np.dot(chances(heads), 1 + setting.penalty * np.equal(heads, old.heads))

        def worth(heads, old=old):
            whole = math.prod(chances(heads)) * (1 + setting.penalty * (heads == old.heads))
            return by_arc(heads) + setting.tree_worth * whole

        trees = every_tree(sentence)
        rivals = [max(trees, key=by_arc), old.heads, max(trees, key=lambda heads: math.prod(chances(heads)))]
        assert worth(tree.heads) == pytest.approx(max(map(worth, rivals)), abs=1e-4)


def test_the_evidence_for_the_old_tree_is_its_score():
    pair = own_pair("biaffine", "biaffine")
    evidence, trees = ArcEvidence(pair, SENTENCES), outputs(pair.old, SENTENCES)
    by_word = evidence.old_arcs.gather(2, evidence.old_heads[..., None])[..., 0] * evidence.is_word
    assert np.allclose(by_word.sum(1, keepdim=True), pair.old.score(SENTENCES, [[tree] for tree in trees]), atol=1e-3)


def test_old_heads_that_make_no_tree_still_give_one():
    pair = own_pair("biaffine", "biaffine")

    def broken(inputs):
        return [Tree((NO_HEAD, *[99] * (len(item.words) - 1)), ("x",) * len(item.words)) for item in inputs]

    pair = Members(pair.new, [Member(UsersModel(broken, Profile(kind="factory")), OPTIONS, "dependency")], frozenset())
    assert all(map(BiaffineParser.is_valid, SENTENCES, risk.gather(pair, SENTENCES).decode(Risk(1, 50))))


@pytest.mark.parametrize(("old", "new"), FAMILY_PAIRS)
def test_risk_gives_valid_outputs_and_ends_at_the_old_model(old, new):
    pair, inputs = own_pair(old, new), short_inputs(new)
    for each in (pair, predicting_only(pair)):
        evidence = risk.gather(each, inputs)
        assert evidence.decode(Risk(0.6, 1e30)) == outputs(pair.old, inputs) != outputs(pair.new, inputs)
        for penalty in (0, 1, 5):
            assert all(map(pair.new.offers.is_valid, inputs, evidence.decode(Risk(0.6, penalty))))


@pytest.mark.parametrize("head", ["classifier", "tagger"])
def test_labels_run_from_the_new_model_to_the_old(tmp_path, head):
    pair = labellers(tmp_path, head)
    inputs = [tuple(text.split()) if head == "tagger" else text for text in tiny.texts()]
    for each in (pair, predicting_only(pair)):
        evidence = risk.gather(each, inputs)
        assert evidence.decode(Risk(1, 0)) == outputs(pair.new, inputs)
        assert evidence.decode(Risk(0.5, 1e9)) == outputs(pair.old, inputs) != outputs(pair.new, inputs)


def test_a_classifier_takes_the_label_that_is_worth_most(tmp_path):
    pair, texts = labellers(tmp_path, "classifier", old_labels=tiny.LABELS[::-1]), tiny.texts()
    new, old = (np.array(each.score(texts, [tiny.LABELS] * len(texts))) for each in pair.everyone)
    worth = np.exp(0.7 * new + 0.3 * old) * (1 + 0.5 * (old == old.max(axis=1, keepdims=True)))
    assert risk.gather(pair, texts).decode(Risk(0.7, 0.5)) == [tiny.LABELS[best] for best in worth.argmax(axis=1)]


@pytest.mark.parametrize("tags", [tiny.TAGS, ("O", "B-X", "I-X", "E-X", "S-X"), ("O", "B-X", "I-X", "L-X", "U-X")])
def test_viterbi_finds_the_best_valid_tags(tags):
    chance, allowed, edge = np.random.default_rng(0), _transitions(tags), len(tags)
    sizes = np.array([3, 0, 1, 4, 2, 4])
    values, given = chance.random((sizes.sum(), edge)), chance.integers(-1, edge, sizes.sum())
    found = best_sequences(values, sizes, allowed, [given])
    for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
        rows = range(start, start + size)

        def steps(path):
            return list(zip((edge, *path), (*path, edge), strict=True))

        valid = [
            path
            for path in product(range(edge), repeat=size)
            if all(allowed[step] or step == own for step, own in zip(steps(path), steps(given[rows]), strict=True))
        ]
        assert tuple(found[rows]) == max(valid, key=lambda path, rows=rows: values[rows, path].sum())


def test_which_tags_may_follow_each_other():
    def may(tags, *sequence):
        places = [len(tags), *map(tags.index, sequence), len(tags)]
        return _transitions(tags)[places[:-1], places[1:]].all()

    assert may(tiny.TAGS, "B-PER", "I-PER", "B-LOC")
    assert not any(may(tiny.TAGS, *wrong) for wrong in [["I-PER"], ["O", "I-PER"], ["B-LOC", "I-PER"]])
    bioes = ("O", "B-X", "I-X", "E-X", "S-X")
    assert may(bioes, "B-X", "I-X", "E-X", "S-X")
    assert not any(may(bioes, *wrong) for wrong in [["B-X"], ["B-X", "O"], ["S-X", "E-X"]])
    assert _transitions(("NOUN", "B", "VERB")) is _transitions(("O", "I-X")) is None


@pytest.mark.parametrize(("old", "new"), FAMILY_PAIRS)
def test_bcr_takes_the_candidate_that_the_earlier_models_find_likeliest(old, new):
    pair, inputs = own_pair(old, new), data_for(new)[0]
    older = member(saved(random_model(old, 3), "older.pt"), TASKS[new], weight=3.0)
    pools = bcr.find_pools(pair, inputs, SAMPLES)
    assert all(len(set(pool)) == len(pool) for pool in pools)
    by_old, by_older = ([np.array(own) for own in each.score(inputs, pools)] for each in (pair.old, older))
    alone = bcr.rerank(pair, inputs, pools)
    assert alone == [pool[own.argmax()] for pool, own in zip(pools, by_old, strict=True)]
    together = bcr.rerank(Members(pair.new, [pair.old, older], frozenset()), inputs, pools)
    assert together == [pool[(a + 3 * b).argmax()] for pool, a, b in zip(pools, by_old, by_older, strict=True)]
    assert alone != together or new == "seq2seq"  # random ones agree that a short tree is likeliest


@pytest.mark.parametrize("new", ["biaffine", "stackptr"])
def test_a_relation_that_the_update_added_is_kept(new):
    trees = [Tree(tree.heads, tuple(label.replace("nsubj", "obj") for label in tree.labels)) for tree in TREES]
    old = saved(BiaffineParser.for_data(SIZES, SENTENCES, trees).eval(), "old.pt")
    pair = members(old, saved(random_model(new), "new.pt"), "dependency", added=["nsubj"])
    own = outputs(pair.new, SENTENCES)
    kept = [index for index, tree in enumerate(own) if "nsubj" in tree.labels]
    assert kept
    for found in (
        risk.gather(pair, SENTENCES).decode(Risk(0.5, 1e6)),
        risk.gather(predicting_only(pair), SENTENCES).decode(Risk(1, 1e6)),
        bcr.rerank(pair, SENTENCES, bcr.find_pools(pair, SENTENCES, SAMPLES)),
    ):
        assert [found[index] for index in kept] == [own[index] for index in kept]


@pytest.mark.parametrize("added", [[], ["neutral"]])
def test_a_class_that_the_old_model_lacks_is_kept(tmp_path, added):
    pair, texts = labellers(tmp_path, "classifier", ("negative", "positive"), added=added), tiny.texts(60)
    is_neutral = [label == "neutral" for label in outputs(pair.new, texts)]
    assert 0 < sum(is_neutral) < len(texts)
    pools = bcr.find_pools(pair, texts, Proposal("k-best"))
    for found in (risk.gather(pair, texts).decode(Risk(0.5, 1e6)), bcr.rerank(pair, texts, pools)):
        assert [label == "neutral" for label in found] == is_neutral


def test_each_group_of_arcs_can_go_either_way():
    chance, sentence = random.Random(0), Sentence(tuple("abcde"))
    trees = every_tree(sentence)
    for _ in range(300):
        old, new = (Tree(chance.choice(trees), tuple(chance.choices("xy", k=5))) for _ in range(2))
        found = differences("dependency", sentence, old, new)
        groups = range(found.count)
        assert found.reverted([]) == new
        assert all(found.reverted([group]) not in (None, new) for group in groups)
        assert found.reverted(groups) == old


def test_corrections_are_reverted_one_by_one_unless_they_are_very_many():
    found = differences("gec", (), "She go to the school .", "She goes to school .")
    assert [found.reverted(groups) for groups in ([0], [1], [0, 1])] == [
        "She go to school .",
        "She goes to the school .",
        "She go to the school .",
    ]
    assert differences("gec", (), "a b " * (MOST_GROUPS + 1), "a c " * (MOST_GROUPS + 1)).count == 1


def test_candidates_switch_where_the_odds_cross_the_penalty():
    pair, (inputs, _) = own_pair("seq2seq", "seq2seq"), data_for("seq2seq")
    both = list(zip(outputs(pair.new, inputs), outputs(pair.old, inputs), strict=True))
    odds = 0.8 * np.array(pair.new.score(inputs, both)) + 0.2 * np.array(pair.old.score(inputs, both))
    lead = odds[:, 0] - odds[:, 1]
    threshold = np.sort(lead)[-3:-1].mean()
    found = risk.gather(pair, inputs).decode(Risk(0.8, math.expm1(threshold)))
    assert found == [own[int(ahead < threshold)] for own, ahead in zip(both, lead, strict=True)]
