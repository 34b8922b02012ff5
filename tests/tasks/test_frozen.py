from pathlib import Path

import pytest

from regress.errors import RegressError
from regress.tasks.suite import load_suite
from tests.generated import conllu_sentence
from tests.helpers import write

GOLD = "id,text,label\na,one,x\nb,two,y\nc,three,x\n"


@pytest.fixture
def examples(cli):
    assert cli("freeze", write("gold.csv", GOLD), "-o", "suite")[0] == 0
    return Path("suite/examples.jsonl")


def test_other_line_ends_are_no_edit(examples):
    for path in Path("suite").iterdir():
        write(path, "\ufeff" + path.read_text().replace("\n", "\r\n"))
    assert load_suite("suite").hash == load_suite("gold.csv").hash


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda lines: [lines[0], lines[1].replace('"y"', '"x"'), lines[2]],
            r"the gold of example b \(line 2\) changed",
        ),
        (lambda lines: [lines[0].replace("one", "1"), *lines[1:]], "the input of example a"),
        (lambda lines: lines[:2], "example c was removed"),
        (lambda lines: [*lines, lines[0]], r"example a \(line 4\) was added"),
        (lambda lines: lines[::-1], "reordered"),
        (lambda lines: [*lines[:2], lines[2][:9]], "line 3: the suite was edited or cut short"),
    ],
)
def test_an_edit_is_refused_and_named(examples, edit, message):
    write(examples, "\n".join(edit(examples.read_text().split("\n")[:3])))
    with pytest.raises(RegressError, match=message):
        load_suite("suite")


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [('"excluded": []', '"excluded": ["b"]', "no longer matches"), ('"format": 1', '"format": 2', "Upgrade regress")],
)
def test_an_edited_manifest_is_refused(examples, before, after, message):
    write("suite/suite.json", Path("suite/suite.json").read_text().replace(before, after))
    with pytest.raises(RegressError, match=message):
        load_suite("suite")


def test_freezing_never_replaces_another_suite(examples, cli):
    before = examples.read_text()
    assert cli("freeze", "gold.csv", "-o", "suite")[0] == 0
    code, printed = cli("freeze", write("gold.csv", GOLD + "d,four,y\n"), "-o", "suite")
    assert (code, examples.read_text()) == (2, before)
    assert "holds another suite" in printed


@pytest.mark.parametrize(
    ("before", "after"), [("[0]", f"[{'9' * 30}]"), ('"id"', '"a":' + "[" * 5_000)], ids=["number", "nesting"]
)
def test_an_edit_that_cannot_be_held_is_refused(cli, before, after):
    assert cli("freeze", write("gold.conllu", conllu_sentence(["Hi"], [0], ["root"])), "-o", "suite")[0] == 0
    path = Path("suite/examples.jsonl")
    with pytest.raises(RegressError, match="the suite was edited"):
        load_suite(write(path, path.read_text().replace(before, after)))
