"""Labels are matched by name. A guess at their order is made only where it is safe."""

from pathlib import Path

import pytest
import torch

from regress.errors import RegressError
from tests.models import tiny

TEXTS = tiny.texts(80)
NAMES = ("NEGATIVE", "POSITIVE")
NUMBER = {"NEGATIVE": "0", "POSITIVE": "1"}


def classifier(labels=NAMES, reverse=False):
    """It gives each label to half of the texts. With `reverse`, the same function with its rows the other way round."""
    network = tiny.network("classifier", labels=labels)
    margins = tiny.plain_probabilities(network, TEXTS).log().diff().flatten().sort().values
    network.classifier.bias.data[1] -= margins[39:41].mean()
    for parameter in network.classifier.parameters() if reverse else ():
        parameter.data = parameter.data.flip(0)
    return network


@pytest.fixture(scope="module")
def names():
    return tiny.plain_labels(classifier(), TEXTS)


@pytest.fixture
def numbered(names, make_suite):
    return make_suite("classification", TEXTS, [NUMBER[name] for name in names])


@pytest.fixture
def old():
    return tiny.save(classifier(), Path("old"))


@pytest.fixture
def reordered():
    return tiny.save(classifier(NAMES[::-1], reverse=True), Path("reordered"))


def test_labels_in_another_order_and_case_match_by_name(names, old, reordered, make_suite, run):
    gold = [name.lower() for name in names]

    assert [outputs for outputs, _ in run(make_suite("classification", TEXTS, gold), old, reordered)] == [gold, gold]


def test_integer_gold_indexes_a_shared_id2label(numbered, old, run):
    for outputs, source in run(numbered, old, old):
        assert outputs == [example.gold for example in numbered.examples]
        assert "0 is NEGATIVE, 1 is POSITIVE" in source.notes[0]


def test_integer_gold_with_two_orders_needs_a_map(numbered, old, reordered, run):
    with pytest.raises(RegressError, match="--label-map"):
        run(numbered, old, reordered)

    gold = [example.gold for example in numbered.examples]
    assert [outputs for outputs, _ in run(numbered, old, reordered, label_map=NUMBER)] == [gold, gold]


def test_a_baseline_whose_shared_order_is_not_golds_is_refused(numbered, reordered, run):
    with pytest.raises(RegressError, match="another order"):
        run(numbered, reordered, reordered)


def test_a_baseline_whose_order_is_not_its_bases_is_refused(names, old, make_suite, run):
    torch.save(classifier(reverse=True).state_dict(), "old.pt")

    with pytest.raises(RegressError, match="another order"):
        run(make_suite("classification", TEXTS, names), "old.pt", old, base="old")


def test_a_baseline_that_counts_from_one_where_gold_counts_from_zero_is_refused(numbered, run):
    with pytest.raises(RegressError, match="another order"):
        run(numbered, tiny.save(classifier(["1", "2"]), Path("old")))


def test_a_new_model_with_its_labels_mixed_up_is_judged_as_it_is(numbered, old, run):
    _, (outputs, _) = run(numbered, old, tiny.save(classifier(reverse=True), Path("new")))

    assert not any(output == example.gold for output, example in zip(outputs, numbered.examples, strict=True))


def test_a_baseline_that_is_merely_poor_is_not_taken_for_a_permuted_one(old, make_suite, run):
    [(outputs, _)] = run(make_suite("classification", TEXTS, ["0"] * 78 + ["1"] * 2), old)

    assert outputs.count("1") == 40


def test_meaningless_names_need_a_map(names, make_suite, run):
    suite, folder = (
        make_suite("classification", TEXTS, names),
        tiny.save(classifier(["LABEL_0", "LABEL_1"]), Path("new")),
    )

    with pytest.raises(RegressError, match="LABEL_0, LABEL_1; gold has NEGATIVE, POSITIVE"):
        run(suite, folder)
    assert run(suite, folder, label_map={"LABEL_0": "NEGATIVE", "LABEL_1": "POSITIVE"})[0][0] == names


def test_a_tagger_that_shares_only_o_with_gold_needs_a_map(make_suite, run):
    network = tiny.network("tagger", seed=1)
    suite = make_suite("tagging", [["the", "cat", "sat"]], [["O", "B-person", "B-city"]])
    folder = tiny.save(network, Path("tagger"))

    with pytest.raises(RegressError, match="--label-map"):
        run(suite, folder)
    [(outputs, source)] = run(suite, folder, label_map={"PER": "person"})
    assert outputs == [tuple(tag.replace("PER", "person") for tag in tiny.plain_tags(network, ["the cat sat"])[0])]
    assert source.notes == ["It has no label for gold's city."]


def test_a_map_renames_a_prediction_file_too(numbered, names, run):
    Path("old.txt").write_text("\n".join(names) + "\n")

    assert run(numbered, "old.txt", label_map=NUMBER)[0][0] == [example.gold for example in numbered.examples]
