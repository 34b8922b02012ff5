import io
from itertools import pairwise
from random import Random

import pytest
from udtools import udeval

import regress
from regress.errors import RegressError
from regress.tasks import TASKS
from regress.tasks.data import Tree
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from regress.tasks.trees import Forest, is_tree
from tests.generated import RELATIONS, conllu_sentence, random_heads
from tests.helpers import LENIENT, case_files, counts, write

GOLD = "# sent_id = a\n" + conllu_sentence(["Dogs", "bark", "."], [2, 0, 2], ["nsubj", "root", "punct"])
GOLD += "# sent_id = b\n" + conllu_sentence(["Nice", "color"], [2, 0], ["amod", "root"])


def compare(new, gold=GOLD, **options):
    gold_path, checks = write("gold.conllu", gold), write("checks.yaml", LENIENT)
    return regress.compare(gold_path, write("new.conllu", new), suite=gold_path, checks=checks, **options)


def segmented(random, text, cuts):
    """The text cut into tokens and sentences, keeping most of `cuts`. Some tokens are made multiword."""
    points = sorted({cut for cut in cuts if random.random() < 0.9} | {random.randrange(1, len(text)), 0, len(text)})
    tokens = [text[start:end] for start, end in pairwise(points)]
    blocks = []
    while tokens:
        size = random.randint(1, 5)
        forms, ranges = [], []
        for token in tokens[:size]:
            members = (
                random.choices([token, "a", "B", "b"], k=random.randint(2, 3)) if random.random() < 0.2 else [token]
            )
            if members[1:]:
                ranges.append((len(forms) + 1, len(forms) + len(members), token))
            forms += members
        blocks.append(
            conllu_sentence(
                forms, random_heads(random, len(forms)), random.choices(RELATIONS[:2], k=len(forms)), ranges
            )
        )
        tokens = tokens[size:]
    return "".join(blocks)


@pytest.mark.parametrize("seed", range(60))
def test_official_scores_equal_udeval_on_any_segmentation(seed):
    random = Random(seed)
    text = "".join(random.choices("abcdefg", k=150))
    cuts = random.sample(range(1, len(text)), 60)
    gold, system = segmented(random, text, cuts), segmented(random, text, cuts)
    official = udeval.evaluate(*(udeval.load_conllu(io.StringIO(side), "file", {}) for side in (gold, system)))
    scores = compare(system, gold).scores
    assert scores["conll18_uas"].new == pytest.approx(official["UAS"].f1)
    assert scores["conll18_las"].new == pytest.approx(official["LAS"].f1)


def test_a_gold_word_with_no_partner_is_wrong():
    joined = conllu_sentence(["Dogs", "bark", ".", "Ni", "ce", "color"], [2, 0, 2, 6, 6, 2], ["nsubj", "root", *"abcd"])
    result = compare(joined)
    assert counts(result.metrics["uas"]) == (4, 4, 2, 2, 0)
    assert counts(result.metrics["ucm"]) == (2, 2, 1, 1, 0)
    assert result.metrics["ucm"].new_invalid == 0
    assert result.scores["conll18_uas"].new == pytest.approx(2 * 3 / (5 + 6))


def test_punctuation_counts_on_request():
    new = GOLD.replace("2\tpunct", "1\tpunct")
    assert counts(compare(new).metrics["uas"]) == (4, 4, 4, 0, 0)
    assert counts(compare(new, punctuation="include").metrics["uas"]) == (5, 5, 4, 1, 0)


def test_calling_words_punctuation_is_an_error_and_not_a_renamed_label():
    sentence = conllu_sentence(["Tea", "and", "jam", "."], [0, 3, 1, 1], ["root", "cc", "conj", "punct"])
    gold = write("gold.conllu", sentence * 5)
    result = regress.compare(write("old.conllu", sentence.replace("\tcc", "\tpunct") * 5), gold, suite=gold)
    assert counts(result.metrics["las"]) == (15, 10, 15, 0, 5)


def test_an_unseen_space_is_no_part_of_a_relation():
    assert compare(GOLD, GOLD.replace("nsubj", "nsubj\xa0")).metrics["las"].new == 1


def test_punctuation_is_found_without_universal_tags():
    for gold in (GOLD.replace("PUNCT", "."), GOLD.replace("PUNCT", "_").replace("\tX\t", "\t_\t")):
        assert compare(gold, gold).metrics["uas"].total == 4


@pytest.mark.parametrize("head", ["_", "99", "-1", "1", "0"])
def test_a_bad_head_is_a_wrong_answer_and_an_invalid_tree(head):
    result = compare(GOLD.replace("2\tnsubj", f"{head}\tnsubj"))
    assert counts(result.metrics["uas"]) == (4, 4, 3, 1, 0)
    assert result.metrics["ucm"].newly_invalid == 1


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (GOLD.replace("color", "colour"), r'new.conllu, line 8: .*"colour" here, "color" in sentence b'),
        (GOLD[: GOLD.index("# sent_id = b")], "ends after 1 of the suite's 2"),
        (GOLD + conllu_sentence(["More"], [0], ["root"]), "line 10: .*the suite has ended"),
        (GOLD.replace("\t", " "), "line 2: the line has 1 tab-separated columns"),
        (GOLD.replace("\n\n# sent_id = b", ""), "line 5: expected word 4"),
        (GOLD.replace("bark\t_\t", "bark\t"), "line 3: the line has 9 tab-separated columns, not 10"),
    ],
)
def test_broken_predictions_are_refused_with_their_line(new, message):
    with pytest.raises(RegressError, match=message):
        compare(new)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (GOLD.replace("2\tamod", "_\tamod"), 'line 7: the head of "Nice"'),
        (GOLD.replace("0\troot", "1\troot", 1), "line 1: .*cycle"),
        (GOLD.replace("sent_id = b", "sent_id = a"), 'line 6: the id "a" is repeated'),
    ],
)
def test_broken_gold_is_refused_with_its_line(gold, message):
    with pytest.raises(RegressError, match=message):
        load_suite(write("gold.conllu", gold))


def test_eight_columns_with_changed_words_need_match_position():
    rows = [line.split("\t")[:8] for line in GOLD.lower().split("\n") if not line.startswith("#")]
    new = "\n".join("\t".join(row) for row in rows)
    with pytest.raises(RegressError, match="--match position"):
        compare(new)
    assert counts(compare(new, match="position").metrics["las"]) == (4, 4, 4, 0, 0)
    with pytest.raises(RegressError, match="covers 2 words, but example a has 3"):
        compare(new.replace("3\t.\t_\tpunct\t_\t_\t2\tpunct\n", ""), match="position")


def test_sentences_with_the_suites_ids_may_come_in_another_order():
    first, second = GOLD.split("\n\n")[:2]
    assert counts(compare(f"{second}\n\n{first}\n\n").metrics["lcm"]) == (2, 2, 2, 0, 0)


def test_comments_become_metadata():
    gold = "# newdoc id = d1\n# Genre = news\n# tags = Must Pass, short\n" + GOLD
    first, second = load_suite(write("gold.conllu", gold)).examples
    assert first.meta == {"genre": "news", "tag": ("must-pass", "short"), "document": "d1"}
    assert (second.id, second.meta) == ("b", {"document": "d1"})


def test_multiword_tokens_are_written_back():
    suite = load_suite(case_files("dep_lines_that_are_not_words")[0])
    predictions = TASKS["dependency"].read_predictions(suite.path, suite, ReadOptions())
    assert "2-3\tal\t_" in "".join(TASKS["dependency"].write_predictions(suite, predictions))


def test_detached_words_are_those_whose_heads_never_reach_the_root():
    random = Random(0)
    trees = [[random.randint(-1, size) for _ in range(size)] for size in random.choices(range(1, 9), k=300)]
    trees.append(list(range(40)))

    def reaches_root(heads, word):
        for _ in heads:
            word = heads[word - 1] if word > 0 else word
        return word == 0

    expected = [not reaches_root(heads, word) for heads in trees for word in range(1, len(heads) + 1)]
    assert Forest([Tree(tuple(heads), ()) for heads in trees]).detached().tolist() == expected
    for heads in trees:
        assert is_tree(heads) == (heads.count(0) == 1 and all(reaches_root(heads, n + 1) for n in range(len(heads))))
