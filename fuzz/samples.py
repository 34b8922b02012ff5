"""A small gold file and a prediction file in each form that is read."""

import csv
import io
from random import Random

from tests.generated import conllu_sentence, gold_file
from tests.helpers import json_lines

SIZE = 4
TOKENS = [["Ann", "met", "Bo", "."], ["Go", "home"], ["In", "Oslo", ",", "rain"], ["Hi"]]
TAGS = [["B-PER", "O", "B-PER", "O"], ["O", "O"], ["O", "B-LOC", "O", "O"], ["O"]]
TEXTS = [" ".join(words) for words in TOKENS]
TREES = [f"[IN:SAY [SL:WHAT {text} ] ]" for text in TEXTS]
LABELS = ["yes", "no", "1", "no"]
CORRECTED = [f"{text} !" for text in TEXTS]
HEADS = [list(range(len(words))) for words in TOKENS]
RELATIONS = [["root", *["flat:name"] * (len(words) - 1)] for words in TOKENS]
IDS = [f"s{number}" for number in range(SIZE)]

# What means something in one of the formats.
WORDS = [
    *("B-PER", "I-", "O", "-DOCSTART-", "# sent_id = s0", "# tags = must-pass", "# newdoc id = d", "1-2", "2.1", "\t_"),
    *("[IN:A", "[SL:B", "]", "[IN:", "S", "A", "|||", "||", "-NONE-", "noop", "UNK", "s1", "\n\n", ";", '""'),
    *(
        "id",
        "label",
        "prediction",
        "text",
        "confidence",
        '"id":',
        "NaN",
        "['a']",
        "['\\ud800']",
        '"\\ud800"',
        "answers",
    ),
]


def _tables(name, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    as_csv = io.StringIO()
    csv.writer(as_csv, lineterminator="\n").writerows([columns, *(row.values() for row in rows)])
    as_tsv = "".join("\t".join(map(str, row)) + "\n" for row in [columns, *(row.values() for row in rows)])
    return [(f"{name}.jsonl", json_lines(rows)), (f"{name}.csv", as_csv.getvalue()), (f"{name}.tsv", as_tsv)]


def _json(name, **columns):
    return _tables(name, **columns)[0]


def _lines(name, lines):
    return name, "".join(f"{line}\n" for line in lines)


def _conll(name, row, comment="# sent_id = {}\n"):
    blocks = (
        comment.format(key) + "".join(row.format(n, *pair) + "\n" for n, pair in enumerate(zip(*both, strict=True), 1))
        for key, *both in zip(IDS, TOKENS, TAGS, strict=True)
    )
    return _lines(name, blocks)


def _conllu(name):
    tokens = [[(1, 2, "Annmet")], [], [], []]
    sentences = map(conllu_sentence, TOKENS, HEADS, RELATIONS, tokens)
    return name, "".join(f"# sent_id = {key}\n# topic = a\n{text}" for key, text in zip(IDS, sentences, strict=True))


def _m2(name):
    edit = "A {0} {0}|||M|||!|||REQUIRED|||-NONE-|||0"
    return _lines(name, (f"S {' '.join(words)}\n{edit.format(len(words))}\n" for words in TOKENS))


# By task. The first is the suite that the predictions are for.
GOLD = {
    "dependency": [_conllu("gold.conllu")],
    "semantic": [
        *_tables("gold", id=IDS, utterance=TEXTS, semantic_parse=TREES),
        _lines("gold.txt", TREES),
    ],
    "tagging": [
        _conll("gold.iob2", "{0}\t{1}\t{2}\t-\t-"),
        _conll("gold.conll", "{1} NN {2}", ""),
        _json("gold", tokens=TOKENS, tags=TAGS, metadata=[{"topic": ["a", 1]}] * SIZE),
    ],
    "gec": [*_tables("gold", id=IDS, source=TEXTS, correction=CORRECTED), _m2("gold.m2")],
    "classification": [
        *_tables("gold", id=IDS, text=TEXTS, label=LABELS, tags=["a;b"] * SIZE),
        *_tables("gold", premise=TEXTS, hypothesis=CORRECTED, label=LABELS),
    ],
    "text": _tables("gold", id=IDS, input=TEXTS, answers=[[text, "2.50"] for text in CORRECTED]),
}
for _task, _files in GOLD.items():
    _files.append(gold_file(_task, Random(0), SIZE))


def _string_outputs(outputs):
    by_id = _tables("out", id=IDS, prediction=outputs, confidence=[0.5] * SIZE)
    return [*by_id, *_tables("out", text=TEXTS, prediction=outputs), *_tables("out", qid=IDS, pred=outputs)]


# Each record shows whose it is, by an id or by its words.
PREDICTIONS = {
    "dependency": [
        _conllu("out.conllu"),
        ("out.conllu", _conllu("")[1].replace("sent_id = s", "sent_id = ")),
        _json("out", id=IDS, heads=HEADS, deprels=RELATIONS),
        _json("out", words=TOKENS, pred_heads=HEADS, pred_deprels=RELATIONS),
    ],
    "semantic": [*_string_outputs(TREES), _lines("out.txt", TREES)],
    "tagging": [
        _conll("out.conll", "{1}\t{2}"),
        _conll("out.conll", "{1} NN {2}", ""),
        _json("out", id=IDS, predicted_tags=TAGS),
        _json("out", tokens=TOKENS, prediction=TAGS),
    ],
    "gec": [*_string_outputs(CORRECTED), _lines("out.txt", CORRECTED), _m2("out.m2")],
    "classification": _string_outputs(LABELS),
    "text": _string_outputs(CORRECTED),
}
# Here only the count of the records can be checked.
BARE_PREDICTIONS = {
    "tagging": [_conll("out.conll", "{2}", "")],
    "classification": [_lines("out.txt", LABELS), _lines("out.csv", ["label", *LABELS])],
    "text": [_lines("out.txt", CORRECTED)],
}
