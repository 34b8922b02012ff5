"""Gold and two systems' outputs for each task, made as large as is asked for.

A large suite is many copies of a real one. Each copy has its own ids and swaps the Latin letters of the text its own
way, so the examples are distinct, and their lengths, labels and errors stay real.
"""

import math
import random
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from regress.tasks.gec import corrected_texts
from regress.tasks.m2 import read_m2

Texts = dict[str, str]  # gold, old and new, by file name

# By suffix, the text that a model reads or writes, as the one group.
_WORDS = {
    ".conllu": r"(?m)^(?:# text = |[0-9.-]+\t)([^\t\n]*)",
    ".conll": r"(?m)^([^\t \n]+)",
    ".m2": r"(?m)(?:^S |^A [^|]*\|\|\|[^|]*\|\|\|(?!-NONE-))([^|\n]*)",
    ".txt": r"(?<!\S)([^\s\[]\S*)",
    ".tsv": r"(?<!\S)([^\s\[]\S*)",
}
_ID = re.compile(r"(?m)^# (?:sent_id|newdoc id) = ")
_COPY = "\1"


class Case(NamedTuple):
    read: Callable[[Path], Texts]
    examples: int  # in one copy
    header: str = ""  # of gold

    def copies(self, examples: int) -> int:
        return math.ceil(examples / self.examples)


def _files(*names: str) -> Callable[[Path], Texts]:
    def read(data: Path) -> Texts:
        paths = {role: data / name for role, name in zip(("gold", "old", "new"), names, strict=True)}
        return {role + path.suffix: path.read_text(encoding="utf-8") for role, path in paths.items()}

    return read


def _conll18(treebank: str) -> Callable[[Path], Texts]:
    outputs = (f"dep/conll18-outputs/{treebank}.{system}.conllu" for system in ("conll18-baseline", "UDPipe-Future"))
    return _files(f"dep/ud-{treebank}/{treebank}-ud-test.conllu", *outputs)


def _with_made_up_errors(gold: list[str], answers: list[str], spoil: Callable[[str], str]) -> Texts:
    draw = random.Random(0).random
    old, new = ("\n".join(spoil(one) if draw() < rate else one for one in answers) for rate in (0.2, 0.15))
    return {"gold.tsv": "\n".join(gold), "old.txt": old, "new.txt": new}


def _french(data: Path) -> Texts:
    """Its sentences are twice as long as those of the other treebanks."""
    gold, draw = (data / "dep/ud-fr_gsd/fr_gsd-ud-test.conllu").read_text(encoding="utf-8"), random.Random(0).random
    relations = re.compile(r"(?<=[0-9]\t)(nmod|obl|amod|advmod)(?=\t[^\t]*\t[^\t]*\n)")
    old, new = (relations.sub(lambda match: "obj" if draw() < 0.2 else match[0], gold) for _ in range(2))
    return {"gold.conllu": gold, "old.conllu": old, "new.conllu": new}


def _top(data: Path) -> Texts:
    rows = (data / "top/test.tsv").read_text(encoding="utf-8").splitlines()
    trees = [row.rpartition("\t")[2] for row in rows]
    return _with_made_up_errors(rows, trees, lambda tree: re.sub(r"\[SL:\S+", "[SL:LOCATION", tree, count=1))


def _sst2(data: Path) -> Texts:
    rows = (data / "classification/sst2/dev.tsv").read_text(encoding="utf-8").splitlines()[1:]
    return _with_made_up_errors(rows, [row[-1] for row in rows], {"0": "1", "1": "0"}.__getitem__)


_conll14 = _files("gec/conll14/test.m2", *(f"gec/conll14-outputs/GECToR-{name}.txt" for name in ("Roberta", "XLNet")))


def _conll14_as_text(data: Path) -> Texts:
    texts = _conll14(data)
    rows = [[" ".join(one.input), corrected_texts(one)[0]] for one in read_m2(data / "gec/conll14/test.m2")]
    return {"gold.tsv": "\n".join(map("\t".join, rows)), "old.txt": texts["old.txt"], "new.txt": texts["new.txt"]}


_WNUT = ("ner/wnut17/test.conll", "ner/wnut17-outputs/spinningbytes.conll", "ner/wnut17-outputs/uh_ritual.conll")
CASES = {
    "ewt": Case(_conll18("en_ewt"), 2_077),
    "kaist": Case(_conll18("ko_kaist"), 2_287),
    "gsd": Case(_french, 416),
    "top": Case(_top, 9_042),
    "wnut": Case(_files(*_WNUT), 1_287),
    "conll14": Case(_conll14, 1_312),
    "sst2": Case(_sst2, 872, "sentence\tlabel\n"),
    "conll14-text": Case(_conll14_as_text, 1_312, "input\treference\n"),
}


def write_case(name: str, data: Path, examples: int, folder: Path) -> list[Path]:
    """At least so many examples, in whole copies. Gives the paths of gold, old and new."""
    case, paths = CASES[name], []
    for file_name, text in case.read(data).items():
        path = folder / file_name
        text = text.rstrip("\n") + ("\n" if path.suffix in (".txt", ".tsv") else "\n\n")
        bounds = [0, *(bound for match in re.finditer(_WORDS[path.suffix], text) for bound in match.span(1)), None]
        pieces = [_ID.sub(rf"\g<0>{_COPY}-", text[start:end]) for start, end in pairwise(bounds)]
        words = "\0".join(pieces[1::2])
        with path.open("w", encoding="utf-8") as file:
            file.write(case.header if path.stem == "gold" else "")
            for copy in range(case.copies(examples)):
                pieces[1::2] = words.translate(_swapped_letters(copy)).split("\0")
                file.write("".join(pieces).replace(_COPY, str(copy)))
        paths.append(path)
    return paths


def _swapped_letters(copy: int) -> dict[int, int]:
    letters = "".join(random.Random(copy).sample(ascii_lowercase, 26)) if copy else ascii_lowercase
    return str.maketrans(ascii_lowercase + ascii_lowercase.upper(), letters + letters.upper())
