"""Classification and text, from tables as people save them."""

from pathlib import Path
from random import Random

import pytest
from sklearn.metrics import f1_score

import regress
from regress.errors import RegressError
from regress.tasks.data import Predictions
from regress.tasks.options import ReadOptions
from regress.tasks.predictions import write_predictions
from regress.tasks.suite import load_suite
from tests.helpers import LENIENT, counts, json_lines, write

CSV = 'id,text,label,domain\na,"fine, thanks",pos,chat\nb,"the 8"" pan; bad",neg,shop\nc,NA,NA,\n'
ROWS = [
    ("a", "fine, thanks", "pos", {"domain": "chat"}),
    ("b", 'the 8" pan; bad', "neg", {"domain": "shop"}),
    ("c", "NA", "NA", {}),
]


def rows_of(name, text, **options):
    return [
        (one.id, one.input, one.gold, one.meta)
        for one in load_suite(write(name, text), ReadOptions(**options)).examples
    ]


def compare(name, new, gold=CSV, gold_name="gold.csv", old="pos\nneg\nNA\n", **options):
    checks = write("checks.yaml", LENIENT)
    return regress.compare(
        write("old.txt", old), write(name, new), suite=write(gold_name, gold), checks=checks, **options
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gold.csv", CSV),
        ("gold.csv", 'id;text;label;domain\na;fine, thanks;pos;chat\nb;"the 8"" pan; bad";neg;shop\nc;NA;NA;\n'),
        ("gold.csv", CSV.replace("id,text,label,domain", ' ID , Text,"LABEL" ,Domain '.replace('" ,', '",'))),
        ("gold.csv", "Gold labels, second round\n\n" + CSV),
        ("gold.csv", "text,,,\n,,,\n" + CSV),
        ("gold.csv", "sep=,\n" + CSV),
        ("gold.csv", CSV.replace("\nb,", "\n,,,\n\nb,") + ",,,\n"),
        ("gold.csv", CSV.replace("\n", ",,\n")),
        ("gold.csv", CSV.replace(",pos,", ", pos ,")),
        ("gold.txt", CSV),
        (
            "gold.tsv",
            'id\tsentence\tclass\tdomain\na\tfine, thanks\tpos\tchat\nb\tthe 8" pan; bad\tneg\tshop\nc\tNA\tNA\n',
        ),
        (
            "gold.jsonl",
            json_lines({"ID": key, "text": text, "Label": label, **meta} for key, text, label, meta in ROWS),
        ),
    ],
)
def test_tables_as_saved(name, text):
    assert rows_of(name, text) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("gold.csv", "text,label\nfine, thanks,pos\n", "line 2: the row has 3 cells"),
        ("gold.csv", 'text,label\n"open,pos\nx,neg\n', "line 2: the quoting is broken"),
        ("gold.csv", 'text,label\nok,pos\n"never again,neg\nlate,pos\nsmall at 8",neg\n', "line 3: a quote mark"),
        ("gold.csv", "text,label\nfine,\n", "line 2: `label` is empty"),
        ("gold.csv", "text,label,Label\na,b,c\n", "two columns are called `label`"),
        ("gold.csv", "text,class,category\na,b,c\n", "both `class` and `category`"),
        ("gold.csv", "text,label\na,b\ntext,label\nc,d\n", "line 3: the header is repeated"),
        ("gold.csv", "id,text,label\n1,a,b\n1,c,d\n", 'line 3: the id "1" is repeated'),
        ("gold.csv", "text,label\n", "no examples"),
        ("gold.csv", "", "no examples"),
        ("gold.tsv", "good\tpos\nbad\tneg\n", "found no header"),
        ("gold.jsonl", '{"text": "a", "label": "b"}\n{"text": "a", "lab', "line 2: this is not valid JSON"),
        ("gold.jsonl", '{"text": "a", "label": "b"}\n{"label": "b"}', "line 2: the record has no text"),
        ("gold.jsonl", '{"text": "\\ud83d", "label": "b"}', "line 1: this is not valid JSON"),
        ("gold.jsonl", '{"text": "a", "label": "b", "x": ' + "[" * 200 + "]" * 200 + "}", "nested deeper"),
        ("gold.jsonl", '{"text": "a", "label": ["b", "c"]}', "one label"),
    ],
    ids=range(16),
)
def test_ambiguous_tables_are_refused(name, text, message):
    with pytest.raises(RegressError, match=message):
        rows_of(name, text, task="classification")


def test_text_that_is_not_utf8_is_refused_with_its_line():
    Path("gold.csv").write_bytes("text,label\na,b\ncafé,b\n".encode("latin-1"))
    with pytest.raises(RegressError, match="line 3: this is not UTF-8"):
        load_suite("gold.csv")


def test_columns_are_chosen_by_name_or_number():
    assert rows_of("a.csv", "Body,Stars,label\nx,5,y\n", columns={"text": "body", "label": "Stars"})[0][1:] == (
        "x",
        "5",
        {"label": "y"},
    )
    assert rows_of("a.tsv", "1\tgood\n2\tbad\n", columns={"text": "2", "label": "1"})[0][1:3] == ("good", "1")
    with pytest.raises(RegressError, match="no column `star`.\nDid you mean `stars`"):
        rows_of("a.csv", "text,stars,label\nx,5,y\n", columns={"label": "star"})


def test_both_texts_of_a_pair_are_the_input():
    assert rows_of("a.tsv", "premise\thypothesis\tlabel\nx\ty\tz\n")[0][1] == ("x", "y")


def test_ids_come_from_the_input_and_survive_insertions():
    before = rows_of("a.csv", "text,label\nx,1\ny,0\ny,0\n")
    after = rows_of("a.csv", "text,label\nz,1\nx,1\ny,0\ny,0\n")
    assert before == after[1:]
    assert len({row[0] for row in after}) == 4


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("new.txt", "pos\npos\nNA"),
        ("new.txt", "Prediction\npos\npos\nNA\n"),
        ("new.csv", "prediction\npos\npos\nNA\n"),
        ("new.csv", "id,label,pred\nc,NA,NA\nb,neg,pos\na,pos,pos\n"),
        ("new.tsv", "pos\npos\nNA\n"),
        (
            "new.jsonl",
            json_lines([{"id": "c", "label": "NA"}, {"id": "b", "label": None}, {"id": "a", "label": "pos"}]),
        ),
        ("new.jsonl", '{"pred": "pos"}\n{"pred": NaN}\n{"pred": "NA"}\n'),
    ],
)
def test_predictions_as_saved(name, new):
    assert counts(compare(name, new).metrics["accuracy"]) == (3, 3, 2, 1, 0)


@pytest.mark.parametrize(
    ("name", "new", "message"),
    [
        ("new.txt", "pos\nNA\n\n", "2 outputs for the suite's 3"),
        ("new.csv", "id,label\na,pos\nb,neg\nb,neg\n", 'line 4: the id "b" is repeated'),
        ("new.csv", "id,label\na,pos\nb,neg\n", 'none for "c"'),
        ("new.csv", "id,label\na,pos\nb,neg\nd,NA\n", 'line 4: the suite has no example "d"'),
        ("new.csv", "id,label\na,pos\n,neg\nc,NA\n", "line 3: this record has no id"),
        ("new.csv", "id,label,bert\na,pos,neg\nb,neg,neg\nc,NA,neg\n", "the outputs may be in `bert`"),
        ("new.csv", "text,label\nfine thanks,pos\nx,neg\nNA,NA\n", 'line 2: .*"fine" here, "fine," in example a'),
        ("new.csv", "", "0 outputs"),
    ],
)
def test_predictions_that_cannot_be_paired_are_refused(name, new, message):
    with pytest.raises(RegressError, match=message):
        compare(name, new)


@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_serve_as_ids_when_gold_has_none(first):
    new = json_lines({"id": first + place, "label": label} for place, label in ((2, 1.0), (0, 1), (1, "0")))
    result = compare("new.jsonl", new, gold="text,label\nx,1\ny,0\nz,0\n", old="1\n0\n0\n")
    assert counts(result.metrics["accuracy"]) == (3, 3, 2, 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_macro_f1_equals_scikit_learn(seed):
    random = Random(seed)
    gold, new = random.choices("abcd", k=50), random.choices("abce", k=50)
    gold_text = "text,label\n" + "".join(f"t{n},{label}\n" for n, label in enumerate(gold))
    result = compare("new.txt", "\n".join(new), gold=gold_text, old="\n".join(gold))
    assert result.scores["macro_f1"].new == pytest.approx(f1_score(gold, new, average="macro"))


def test_text_matches_any_reference():
    gold = "question,answer,answer_2\nq1,café,coffee\nq2,Two,\nq3,{},\nq4,x,\n"
    result = compare("new.txt", "cafe\u0301 \ntwo\n{}\n\n", gold=gold, old="coffee\nTwo\nno\nx\n")
    assert counts(result.metrics["em"]) == (4, 3, 2, 2, 1)
    assert {pattern.new for pattern in result.patterns} == {"(other case, spacing or punctuation)", "(invalid output)"}


def test_a_file_that_fits_two_tasks_asks_which():
    with pytest.raises(RegressError, match="Give --task"):
        rows_of("gold.csv", "text,target\na,b\n")


def test_outputs_that_a_format_cannot_hold_are_not_written_to_it():
    suite = load_suite(write("gold.csv", "input,reference\nq,a\n"))
    for name, output in (("out.csv", "=1+1"), ("out.tsv", "a\tb"), ("out.txt", "a\nb")):
        with pytest.raises(RegressError, match="jsonl"):
            write_predictions(Path(name), suite, Predictions([output]))
        assert not Path(name).exists()


def test_a_tab_separated_file_with_a_quoted_header_has_quoted_cells():
    assert rows_of("gold.tsv", '"text"\t"label"\n"an 8"" pan"\t"pos"\n')[0][1:3] == ('an 8" pan', "pos")


@pytest.mark.parametrize("stray", ["Pos", "pos.", "ｐｏｓ"])
def test_a_misspelt_gold_label_is_refused_rather_than_wrong_for_both_models(stray):
    with pytest.raises(RegressError, match="If gold is misspelt"):
        compare("new.txt", "pos\nneg\nneg\n", gold=f"text,label\na,pos\nb,neg\nc,{stray}\n", old="pos\nneg\npos\n")


def test_a_written_out_list_with_half_a_surrogate_pair_is_one_text():
    cell = r"['\ud800']"
    assert load_suite(write("gold.tsv", f"input\tanswers\nq\t{cell}\n")).examples[0].gold == (cell,)
