from random import Random

import pytest
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.metrics.sequence_labeling import get_entities

import regress
from regress.errors import RegressError
from regress.tasks.spans import overlap_test
from regress.tasks.suite import load_suite
from regress.tasks.tagging import entities
from tests.generated import random_tags
from tests.helpers import LENIENT, counts, json_lines, write

GOLD = "Ada B-PER\nLovelace I-PER\nleft O\n\nTo O\nRome B-LOC\n"


def compare(new, gold=GOLD, old=None, name="new.conll", **options):
    gold_path, checks = write("gold.conll", gold), write("checks.yaml", LENIENT)
    return regress.compare(write("old.conll", old or gold), write(name, new), suite=gold_path, checks=checks, **options)


def columns(sentences):
    return "".join("".join(f"w {tag}\n" for tag in tags) + "\n" for tags in sentences)


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
@pytest.mark.parametrize("seed", range(5))
def test_entities_and_scores_equal_seqeval(prefixes, seed):
    random = Random(seed)
    gold = [random_tags(random, random.randint(1, 9), prefixes) for _ in range(100)]
    new = [[random.choice(pair) for pair in zip(tags, random_tags(random, 9, prefixes), strict=False)] for tags in gold]
    for tags in gold + new:
        assert entities(tuple(tags)) == [(start, end + 1, kind) for kind, start, end in get_entities(tags)]
    scores = compare(columns(new), columns(gold)).scores
    for name, peer in (("precision", precision_score), ("recall", recall_score), ("f1", f1_score)):
        assert scores[name].new == pytest.approx(peer(gold, new))


@pytest.mark.parametrize("tags", [("E-PER", "S-LOC"), ("L-PER", "U-LOC"), ("I-PER", "I-LOC")])
def test_schemes_agree(tags):
    assert counts(compare(GOLD.replace("I-PER", tags[0]).replace("B-LOC", tags[1])).metrics["sentence"]) == (
        2,
        2,
        2,
        0,
        0,
    )


def test_plain_tags_are_scored_by_token():
    gold = "The DET\ndog NOUN\nruns VERB\n\nS X\n"
    result = compare(gold.replace("VERB", "NOUN"), gold)
    assert list(result.metrics) == ["token", "sentence"]
    assert counts(result.metrics["token"]) == (4, 4, 3, 1, 0)


def test_a_spurious_entity_is_counted_apart_from_flips():
    metric = compare(GOLD.replace("left O", "left B-LOC")).metrics["span"]
    assert (metric.negative_flips, metric.spurious, metric.spurious_rate) == (0, 1, 0.5)
    assert (
        compare(GOLD.replace("left O", "left B-LOC"), old=GOLD.replace("left O", "left B-LOC")).metrics["span"].spurious
        == 0
    )


def test_a_malformed_tag_is_wrong_in_an_output_and_refused_in_gold():
    assert compare(GOLD.replace("B-LOC", "LOC")).metrics["sentence"].newly_invalid == 1
    with pytest.raises(RegressError, match='line 3: the tag "o"'):
        compare(GOLD, GOLD.replace("left O", "left o"), task="tagging")


def test_universal_ner_layout():
    gold = "# sent_id = a\n# text = # Rome\n1\t#\tO\t-\t-\n2\tRome\tB-LOC\t-\tx\n"
    [example] = load_suite(write("gold.iob2", gold)).examples
    assert (example.id, example.input, example.gold) == ("a", ("#", "Rome"), ("O", "B-LOC"))


def test_tokens_may_hold_spaces_between_tabs_or_be_unusual_spaces():
    assert load_suite(write("a.conll", "New York\tB-LOC\nis\tO\n")).examples[0].input == ("New York", "is")
    assert load_suite(write("b.conll", "a O\n\u00a0 O\nb  B-X\n")).examples[0].input == ("a", "\u00a0", "b")


def test_a_header_row_is_not_a_token():
    assert load_suite(write("gold.tsv", "Token\tTag\n" + GOLD.replace(" ", "\t"))).examples[0].input[0] == "Ada"


def test_gold_copied_beside_the_outputs_is_not_taken_for_them():
    new = "Ada B-PER B-PER\nLovelace O I-PER\nleft O O\n\nTo O O\nRome O B-LOC\n"
    with pytest.raises(RegressError, match="--column prediction=NUMBER"):
        compare(new)
    assert counts(compare(new, columns={"prediction": "2"}).metrics["span"])[3] == 2
    gold_then_output = "Ada B-PER B-PER\nLovelace I-PER I-PER\nleft O O\n\nTo O O\nRome B-LOC O\n"
    assert counts(compare(gold_then_output).metrics["span"])[3] == 1


def test_json_lines_with_too_few_tags_are_refused():
    rows = [
        {"tokens": ["Ada", "Lovelace", "left"], "tags": ["B-PER", "I-PER"]},
        {"tokens": ["To", "Rome"], "tags": None},
    ]
    with pytest.raises(RegressError, match="new.jsonl, line 1: the output covers 2 words"):
        compare(json_lines(rows), name="new.jsonl")
    rows[0]["tags"].append("O")
    assert compare(json_lines(rows), name="new.jsonl").metrics["sentence"].new_invalid == 1


def test_numbers_for_tags_are_refused():
    with pytest.raises(RegressError, match="the tags are numbers"):
        load_suite(write("gold.jsonl", json_lines([{"tokens": ["a", "b"], "ner_tags": [0, 3]}])))


def test_a_file_without_sentence_breaks_is_refused():
    with pytest.raises(RegressError, match="limit of 10,000 words"):
        load_suite(write("gold.conll", "a O\nb B-X\n" * 6_000))


def test_overlaps_are_those_that_trying_each_span_finds():
    random = Random(0)
    for _ in range(300):
        span, *others = ((*sorted(random.choices(range(7), k=2)), random.choice("AB")) for _ in range(4))
        expected = any(label == span[2] and start < span[1] and span[0] < end for start, end, label in others)
        assert overlap_test(others)(span) == expected
