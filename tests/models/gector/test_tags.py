import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress.models.gector.alignment import derive_rounds, derive_tags
from regress.models.gector.tags import DELETE, KEEP, TagSet

EVERY_TAG = TagSet()
WORDS = ["a", "b", "A", "ab", "a-b", "-", "go", "went", "goes", "Go", "child", "children", "$KEEP", "$DELETE", "é", "ß"]
sentences = st.lists(st.sampled_from(WORDS) | st.text("ab-_$İ", min_size=1, max_size=3), max_size=12).map(tuple)


def replay(source, rounds, tag_set):
    for words, tags in rounds:
        assert words == source
        source = tag_set.apply(source, tags)
    return source


@settings(max_examples=150, deadline=None, derandomize=True)
@given(sentences, sentences, sentences)
def test_the_derived_tags_give_back_any_target(source, target, shared):
    for one, other in [(source, target), (source + shared + target, target + shared + source)]:
        assert replay(one, derive_rounds(one, other, EVERY_TAG), EVERY_TAG) == other


@settings(max_examples=80, deadline=None, derandomize=True)
@given(sentences, st.data())
def test_what_a_limited_set_writes_is_derived_within_that_set(source, data):
    names = [KEEP, DELETE, "$APPEND_a", "$REPLACE_b", "$TRANSFORM_CASE_UPPER", "$INFLECT_VBZ"]
    limited, size = TagSet(names), len(source) + 1
    target = limited.apply(source, data.draw(st.lists(st.sampled_from(names), min_size=size, max_size=size)))
    rounds = derive_rounds(source, target, limited)
    assert replay(source, rounds, limited) == target
    assert {tag for _, tags in rounds for tag in tags} <= set(names)


@pytest.mark.parametrize(
    ("source", "target", "edits"),
    [
        ("he go home", "He goes home", {1: "$TRANSFORM_CASE_CAPITAL", 2: "$INFLECT_VBZ"}),
        ("she eat", "she ate", {2: "$INFLECT_VBD"}),
        ("has ate", "has eaten", {2: "$INFLECT_VBN"}),
        ("two child", "two children", {2: "$INFLECT_NNS"}),
        ("one Mice", "one Mouse", {2: "$INFLECT_NN"}),
        ("some thing well known", "something well-known", {1: "$MERGE_SPACE", 3: "$MERGE_HYPHEN"}),
        ("long-run", "long run", {1: "$TRANSFORM_SPLIT_HYPHEN"}),
        ("cats the sleep", "The cats sleep", {0: "$APPEND_The", 2: DELETE}),
        ("in recieve it", "in the receive it", {1: "$APPEND_the", 2: "$REPLACE_receive"}),
        ("go school", "go to the school", {1: "$APPEND_to"}),
    ],
)
def test_each_kind_of_edit_gets_its_tag(source, target, edits):
    tags = derive_tags(tuple(source.split()), tuple(target.split()), EVERY_TAG)
    assert {position: tag for position, tag in enumerate(tags) if tag != KEEP} == edits


def test_a_word_that_no_tag_spells_cannot_be_written():
    assert derive_rounds(("a",), ("a", "b"), TagSet([KEEP, DELETE, "$APPEND_a"])) is None


def test_the_published_tags_mean_what_they_meant_in_training():
    tag_set = TagSet([], {"go_VB_VBD": "went"})
    tags = [DELETE, "$TRANSFORM_AGREEMENT_PLURAL", "$TRANSFORM_VERB_VB_VBD", "$TRANSFORM_VERB_VB_VBD", "$MERGE_SPACE"]
    assert tag_set.apply(("child", "go", "eat", "end"), tags) == ("childs", "went", "eat", "end")
