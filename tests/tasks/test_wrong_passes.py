"""Files that could be misread so as to hide flips. Old is right on all 20 examples, and new on the first 5."""

from pathlib import Path

import pytest

import regress
from regress.errors import RegressError
from regress.tasks import TASKS
from tests.generated import conllu_sentence
from tests.helpers import LENIENT, counts, json_lines, write

NUMBERS = range(20)
QUESTIONS = json_lines({"qid": f"k{n}", "input": f"q{n}", "output": f"a{n}"} for n in NUMBERS)
OLD, NEW = [f"a{n}" for n in NUMBERS], [f"a{n}" if n < 5 else "junk" for n in NUMBERS]
LABELS = ["abc"[n * n % 7 % 3] for n in NUMBERS]
ENTITIES = "".join(f"w{n} O\nBob B-PER\n\n" for n in NUMBERS)


def first_metric(gold, old, new, **options):
    """Each file is a name and a text."""
    result = regress.compare(
        write(*old), write(*new), suite=write(*gold), checks=write("checks.yaml", LENIENT), **options
    )
    return counts(next(iter(result.metrics.values())))


def against_questions(name, old, **options):
    return first_metric(("gold.jsonl", QUESTIONS), (name, old), ("new.txt", "\n".join(NEW)), **options)


def test_a_header_does_not_shift_lines_with_an_empty_output():
    assert against_questions("old.txt", "\n".join(["Prediction", *OLD[:18], "", OLD[19]]))[:2] == (20, 19)


@pytest.mark.parametrize("lines", [["a0", "more", *OLD[1:18], "", "a19"], [*OLD[:3], *OLD[4:], "", ""]])
def test_a_blank_line_does_not_make_up_for_a_lost_or_added_one(lines):
    with pytest.raises(RegressError, match="old.txt, line"):
        against_questions("old.txt", "\n".join(lines))


def test_an_id_under_another_name_pairs_the_rows():
    old = json_lines({"qid": f"k{n}", "prediction": OLD[n]} for n in reversed(NUMBERS))
    assert against_questions("old.jsonl", old) == (20, 20, 5, 15, 0)


def test_rows_out_of_their_own_order_are_not_paired_by_position():
    old = ",prediction\n" + "".join(f"{n},{OLD[n]}\n" for n in reversed(NUMBERS))
    with pytest.raises(RegressError, match="--column id=column_1"):
        against_questions("old.csv", old)


def test_a_mistyped_column_is_not_replaced_by_a_usual_one():
    old = "prediction,int8_prediction\n" + "".join(f"junk,{output}\n" for output in OLD)
    with pytest.raises(RegressError, match="Did you mean `int8_prediction`"):
        against_questions("old.csv", old, columns={"prediction": "int8_pred"})
    assert against_questions("old.csv", old, columns={"prediction": "2"})[:2] == (20, 20)


def test_a_copy_of_gold_is_not_an_output_even_after_gold_was_corrected():
    rows = [{"input": f"q{n}", "output": OLD[n] if n else "before", "model_answer": NEW[n]} for n in NUMBERS]
    with pytest.raises(RegressError, match="may be in `model_answer`"):
        against_questions("old.jsonl", json_lines(rows))


def test_predicted_heads_beat_golds_beside_them():
    gold = ("gold.conllu", conllu_sentence(["a", "b"], [2, 0], ["x", "root"]))
    row = {"head": [2, 0], "deprel": ["x", "root"], "pred_head": [0, 1], "pred_deprel": ["root", "x"]}
    assert first_metric(gold, gold, ("new.jsonl", json_lines([row]))) == (2, 2, 0, 2, 0)


def test_gold_trees_in_the_last_column_are_not_outputs():
    gold = ("gold.txt", "".join(f"[IN:A w{n} ]\n" for n in NUMBERS))
    with pytest.raises(RegressError, match="last column repeats gold"):
        first_metric(gold, gold, ("new.tsv", "".join(f"w{n}\t[IN:B w{n} ]\t[IN:A w{n} ]\n" for n in NUMBERS)))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("conll", "1 Bob NNP B-NP {}\n"),
        ("conll", "token ner pos\nBob {} NNP\n"),
        ("jsonl", '{{"tokens": ["Bob"], "tags": ["NNP"], "ner_tags": ["{}"]}}'),
    ],
)
def test_entities_are_scored_rather_than_the_parts_of_speech_beside_them(name, layout):
    gold = (f"gold.{name}", layout.format("B-PER"))
    assert first_metric(gold, gold, (f"new.{name}", layout.format("O")), task="tagging") == (1, 1, 0, 1, 0)


def test_sentence_ids_pair_files_whose_words_are_not_checked():
    def sentences(order, word):
        return "".join(
            f"# sent_id = s{n}\n" + conllu_sentence([word, word], [[2, 0], [0, 1]][n % 2], "xx") for n in order
        )

    gold, shuffled = ("gold.conllu", sentences([0, 1, 2], "a")), ("old.conllu", sentences([0, 2, 1], "A"))
    assert first_metric(gold, shuffled, gold, match="position")[:2] == (6, 6)
    gold = ("gold.conll", "# id = a\nx B-PER\n\n# id = b\ny O\n")
    assert first_metric(gold, ("old.conll", "# id = b\nO\n\n# id = a\nB-PER\n"), gold)[:2] == (1, 1)


@pytest.mark.parametrize("tag", ["PER", "b-per", "PER-B", "LABEL_1"])
def test_an_old_tagger_in_another_notation_is_no_baseline(tag):
    gold = ("gold.conll", ENTITIES + "none O\n")
    with pytest.raises(RegressError, match="cannot be the baseline"):
        first_metric(gold, ("old.conll", gold[1].replace("B-PER", tag)), gold)


@pytest.mark.parametrize("gold_column", ["id", "qid"])
def test_a_repeated_id_under_another_name_is_refused(gold_column):
    gold = ("gold.csv", f"{gold_column},text,label\na,one,x\nb,two,y\nc,three,y\n")
    with pytest.raises(RegressError, match="line 3: the id .* is repeated"):
        first_metric(gold, ("old.csv", "qid,pred\na,x\na,x\nc,y\n"), gold)


@pytest.mark.parametrize("suffix", ["conllu", "conll"])
def test_sentences_with_the_same_words_pair_by_their_ids(suffix):
    def sentence(name, label):
        rows = conllu_sentence(["Go"], [0], [label]) if suffix == "conllu" else f"Go\tB-{label}\n\n"
        return f"# sent_id = {name}\n{rows}"

    gold = write(f"gold.{suffix}", sentence("a", "x") + sentence("b", "y"))
    new = write(f"new.{suffix}", sentence("b", "x") + sentence("a", "y"))
    assert list(regress.compare(gold, new, suite=gold).metrics.values())[-1].negative_flips == 2


def test_a_parsers_own_numbers_are_not_taken_for_golds_ids():
    text = "".join(f"# sent_id = {{}}\n{conllu_sentence([word], [0], ['root'])}" for word in ("Go", "Stop"))
    gold = ("gold.conllu", text.format(2, 1))
    assert first_metric(gold, ("old.conllu", text.format(1, 2)), gold)[:2] == (2, 2)


def test_a_file_that_is_replaced_while_it_is_read_is_refused(monkeypatch):
    task = type(TASKS["classification"])
    read = task.read_predictions

    def read_and_replace(self, path, *arguments):
        predictions = read(self, path, *arguments)
        path.write_text("other\n")
        return predictions

    monkeypatch.setattr(task, "read_predictions", read_and_replace)
    with pytest.raises(RegressError, match="old.txt: .*written to while it was in use"):
        first_metric(("gold.csv", "text,label\none,x\n"), ("old.txt", "x\n"), ("new.txt", "x\n"))


def test_numbered_classes_are_not_taken_for_ids():
    gold = ("gold.csv", "id,text,label\n0,one,x\n1,two,y\n2,three,y\n3,four,x\n")
    assert first_metric(gold, ("old.csv", "class_id,pred\n0,x\n1,y\n1,y\n0,x\n"), gold)[:2] == (4, 4)


def test_a_parser_that_is_only_bad_has_not_mixed_up_its_labels():
    def parsed(heads, labels):
        return conllu_sentence("abcde", heads, labels) * 10

    gold = ("gold.conllu", parsed([0, 1, 1, 1, 1], ["root", "obj", "det", "det", "det"]))
    old = ("old.conllu", parsed([2, 0, 1, 2, 2], ["root", "det", "obj", "det", "det"]))
    assert first_metric(gold, old, gold)[:2] == (50, 10)


def test_an_old_classifier_that_counts_from_zero_is_no_baseline():
    gold = ("gold.csv", "text,label\n" + "".join(f"t{n},{n % 5 + 1}\n" for n in range(50)))
    with pytest.raises(RegressError, match="with its labels renamed"):
        first_metric(gold, ("old.txt", "1\n" + "".join(f"{n % 5}\n" for n in range(1, 50))), gold)


@pytest.mark.parametrize(
    ("name", "gold", "right"),
    [
        ("gold.jsonl", '{"input": "q", "reference": 2.50}', "2.50"),
        ("gold.csv", "input,answers\nq,\"['b', 'c']\"\n", "c"),
        ("gold.csv", "input,reference,reference.1\nq,b,c\n", "c"),
        ("gold.csv", "input,answer,output_1\nq,b,junk\n", "b"),
        ("gold.tsv", 'input\treference\nq\t"an 8"" pan"\n', 'an 8" pan'),
        ("gold.jsonl", '{"question": "q", "answers": [{"text": "b", "answer_start": 1}]}', "b"),
        ("gold.jsonl", '{"question": "q", "answers": {"text": ["b"], "answer_start": [1]}}', "b"),
    ],
)
def test_references_as_tools_write_them(name, gold, right):
    assert first_metric((name, gold), ("old.txt", right), ("new.txt", "junk")) == (1, 1, 0, 1, 0)


@pytest.mark.parametrize("mark", ["# must-pass", "# tags: must-pass", "# tags = must-pass smoke", "# must_pass = yes"])
def test_a_must_pass_mark_is_never_lost(mark):
    text = conllu_sentence(["a"], [0], ["root"]) + f"{mark}\n" + conllu_sentence(["b"], [0], ["root"])
    gold, wrong = write("gold.conllu", text), write("new.conllu", "dep".join(text.rsplit("root", 1)))
    assert regress.compare(wrong, wrong, suite=gold, checks=write("checks.yaml", LENIENT)).verdict == "fail"


@pytest.mark.parametrize("header", ["text,label,", "text,label,tags"])
def test_an_unquoted_comma_does_not_move_the_label(header):
    gold = ("gold.csv", f"{header}\nfine,pos\nbad,neg\nwell, no,neg\n")
    with pytest.raises(RegressError, match="gold.csv, line 4"):
        first_metric(gold, ("old.txt", "pos\nneg\nneg"), ("new.txt", "pos\nneg\npos"))


@pytest.mark.parametrize(
    "new", ['prediction\n""\n{}', "Results\nprediction\nnone\n{}", "index\tprediction\n0\tnone\n{numbered}"]
)
def test_ordinary_prediction_files_are_accepted(new):
    gold = ("gold.csv", "text,label\n" + "".join(f"t{n},{label}\n" for n, label in enumerate(LABELS)))
    text = new.format("\n".join(LABELS[1:]), numbered="\n".join(f"{n}\t{LABELS[n]}" for n in NUMBERS[1:]))
    name = "new.csv" if '"' in text else "new.txt"
    assert first_metric(gold, gold, (name, text)) == (20, 20, 19, 1, 0)


def test_a_pipe_is_refused_rather_than_read_in_part():
    import os

    os.mkfifo("old.txt")
    with pytest.raises(RegressError, match="pipe"):
        regress.compare(Path("old.txt"), write("new.txt", "\n".join(NEW)), suite=write("gold.jsonl", QUESTIONS))


def test_a_baseline_that_edits_nothing_is_said_to_show_no_flipped_edit():
    gold = write("gold.m2", "S He go\nA 1 2|||R:VERB|||goes|||REQUIRED|||-NONE-|||0\n\nS It rains\n\n")
    idle, right = write("idle.txt", "He go\nIt rains\n"), write("right.txt", "He goes\nIt rains\n")

    assert "`edit` cannot show a flip" in regress.compare(idle, right, suite=gold).notices[0]
    assert regress.compare(right, idle, suite=gold).notices == []
