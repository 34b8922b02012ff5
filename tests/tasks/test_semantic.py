import pytest

import regress
from regress.errors import RegressError
from regress.tasks.suite import load_suite
from tests.helpers import LENIENT, counts, write

TREES = [
    "[IN:GO take me to [SL:PLACE [IN:FIND [SL:KIND lunch ] ] ] ]",
    "[IN:PLAY play [SL:GENRE jazz ] ]",
    "[IN:UNSUPPORTED_X sing ]",
    "[IN:STOP stop ]",
]


def lines(trees):
    return "".join(f"{tree}\n" for tree in trees)


def compare(new, suite="gold.txt"):
    gold = write("gold.txt", lines(TREES))
    return regress.compare(gold, write("new.txt", lines(new)), suite=suite, checks=write("checks.yaml", LENIENT))


def test_a_chain_is_one_unit_but_each_node_counts_for_f1():
    result = compare(["[IN:GO take me to [SL:PLACE lunch ] ]", *TREES[1:]])
    assert counts(result.metrics["span_em"]) == (6, 6, 5, 1, 0)
    assert (result.scores["precision"].new, result.scores["recall"].new) == (1, 6 / 8)


@pytest.mark.parametrize(
    "tree",
    [
        "",
        "play jazz",
        "[IN:PLAY play [SL:GENRE jazz ] ] ]",
        "[IN:PLAY play [SL:GENRE jazz ]",
        "[IN:PLAY play [IN:GENRE jazz ] ]",
        "[SL:PLAY play [IN:GENRE jazz ] ]",
        "[IN:PLAY play [GENRE jazz ] ]",
        "[IN:PLAY play [SL:GENRE jazz]]",
        "[IN:PLAY play [SL:GENRE Jazz ] ]",
        "[IN:PLAY play ] [IN:PLAY jazz ]",
        "[IN:A [SL:B " * 5_000 + "play jazz" + " ]" * 10_000,
    ],
    ids=range(11),
)
def test_a_malformed_output_is_wrong_in_every_unit(tree):
    result = compare([TREES[0], tree, *TREES[2:]])
    assert counts(result.metrics["span_em"]) == (6, 6, 4, 2, 0)
    assert result.metrics["em"].newly_invalid == 1
    assert result.scores["precision"].new == 1


def test_malformed_gold_is_refused():
    with pytest.raises(RegressError, match="line 2: the gold tree is malformed: a bracket is not closed"):
        load_suite(write("gold.txt", lines([TREES[0], TREES[1][:-1]])))


def test_outputs_in_another_order_are_refused():
    with pytest.raises(RegressError, match="line 2: this is the output for example number 3"):
        compare([TREES[0], *TREES[2:], ""])


def test_a_suite_frozen_without_some_rows_takes_outputs_with_or_without_them(cli):
    assert cli("freeze", write("gold.txt", lines(TREES)), "-o", "suite", "--exclude", "IN:UNSUPPORTED*")[0] == 0
    for new in (TREES, TREES[:2] + TREES[3:]):
        assert counts(compare(new, "suite").metrics["em"]) == (3, 3, 3, 0, 0)
    code, printed = cli("freeze", "gold.txt", "-o", "other", "--exclude", "IN:UNSUPORTED*")
    assert code == 2
    assert "no label matches" in printed


def test_a_repeated_utterance_that_differs_is_refused():
    rows = [
        f"{text}\t{tree}" for text, tree in zip(["take me to lunch", "play rock", "sing", "stop"], TREES, strict=True)
    ]
    with pytest.raises(RegressError, match='line 2: .*"rock" here'):
        compare(rows)


def test_a_tree_that_a_spreadsheet_put_in_quotes_is_read_without_them():
    [example] = load_suite(write("gold.tsv", 'say it\tsay it\t"[IN:SAY say "" it ]"\n')).examples
    assert example.gold == '[IN:SAY say " it ]'
