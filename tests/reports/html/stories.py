"""A small comparison with the same cast of examples in every task, so that one test can run on all of them."""

import json
from pathlib import Path
from typing import NamedTuple

import regress

MARKUP = ["</script><script>alert(1)</script>", "<!--<script>", "<img/src=x/onerror=alert(2)>", "&amp;{{7*7}}'\""]
MARKUP_ID = "=</script>\"'#&<b>"
ARABIC = ["ذهبت", "ليلى", "إلى", "القاهرة", "أمس"]
CHINESE = ["李明", "昨天", "去了", "北京", "开会"]


class Case(NamedTuple):
    id: str
    words: list[str]
    old: str  # right, wrong or invalid
    new: str
    domain: str = "news"
    confidence: float = 0.5
    must_pass: bool = False


CAST = [
    Case("kept", ["Ada", "wrote", "the", "notes"], "right", "right"),
    Case("still-wrong", ["Ben", "lost", "his", "keys"], "wrong", "wrong"),
    Case("broken", ["Cleo", "feeds", "the", "Zebra"], "right", "wrong", "chat", 0.7),
    Case("fixed", ["Dev", "reads", "old", "maps"], "wrong", "right", "chat", 0.99),
    Case(MARKUP_ID, ["=1+1", *MARKUP], "right", "wrong", "<i>web</i>", 0.9),
    Case("arabic", ARABIC, "right", "wrong", confidence=0.6),
    Case("chinese", CHINESE, "right", "wrong", confidence=0.8),
    Case("long", [f"word{number}" for number in range(90)], "right", "wrong", confidence=0.4),
    Case("invalid", ["Eve", "says", "nothing", "today"], "right", "invalid", confidence=0.3),
    Case("must-pass", ["Fay", "pays", "her", "bills"], "wrong", "wrong", confidence=0.1, must_pass=True),
]
BROKEN = [case.id for case in CAST if case.old == "right" != case.new]


def output(task: str, words: list[str], quality: str) -> dict:
    """A wrong output is wrong about the last word alone."""
    *start, last = words
    if task == "dependency":
        heads = [0, *range(1, len(words))] if quality != "invalid" else [2, *range(1, len(words))]
        return {
            "heads": heads,
            "deprels": ["root", *["dep"] * (len(start) - 1), "obl" if quality == "wrong" else "obj"],
        }
    text = " ".join(start)
    right, wrong, invalid = {
        "semantic": [f"[IN:ASK {text} [SL:{slot} {last} ] ]" for slot in ("WHAT", "WHEN")] + [f"[IN:ASK {text} <b>"],
        "tagging": [["B-PER", *["O"] * (len(start) - 1), tag] for tag in ("B-LOC", "B-ORG", "<b>")],
        "gec": [f"{text} {last}s", f"{text} {last}", ""],
        "classification": ["yes", "<b>no</b>", ""],
        "text": [f"{text} {last}", f"{text} instead", ""],
    }[task]
    return {"prediction": {"right": right, "wrong": wrong, "invalid": invalid}[quality]}


def _gold(task: str, case: Case) -> str:
    right = output(task, case.words, "right")
    if task == "dependency":
        arcs = enumerate(zip(case.words, right["heads"], right["deprels"], strict=True), 1)
        lines = [f"# sent_id = {case.id}", f"# domain = {case.domain}", *["# tag = must-pass"] * case.must_pass]
        lines += [f"{number}\t{word}\t_\tX\t_\t_\t{head}\t{label}\t_\t_" for number, (word, head, label) in arcs]
        return "\n".join(lines) + "\n\n"
    text, answer = " ".join(case.words), right["prediction"]
    fields = {
        "semantic": {"tree": answer},
        "tagging": {"tokens": case.words, "tags": answer},
        "gec": {"source": text, "reference": answer},
        "classification": {"text": text, "label": answer},
        "text": {"input": text, "reference": answer},
    }[task]
    return json.dumps({"id": case.id, "domain": case.domain, "must_pass": case.must_pass, **fields}) + "\n"


def write_story(folder: Path, task: str, cast: list[Case] = CAST) -> tuple[Path, Path, Path]:
    """Old's outputs, new's, and the suite."""
    old, new, gold = (folder / name for name in ("old.jsonl", "new.jsonl", "gold.jsonl"))
    gold = gold.with_suffix(".conllu") if task == "dependency" else gold
    gold.write_text("".join(_gold(task, case) for case in cast), encoding="utf-8")
    write_rows(old, [{"id": case.id, **output(task, case.words, case.old)} for case in cast])
    write_rows(
        new, [{"id": case.id, "confidence": case.confidence, **output(task, case.words, case.new)} for case in cast]
    )
    return old, new, gold


def write_rows(path: Path, rows: list[dict]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def story_report(folder: Path, task: str, cast: list[Case] = CAST, **options) -> Path:
    old, new, gold = write_story(folder, task, cast)
    regress.compare(old, new, suite=gold, task=task, out=folder / "report", **options)
    return folder / "report" / "report.html"


def report_of(folder: Path, task: str, gold: list[dict], old: list, new: list) -> Path:
    """For tests that need outputs of their own. Each is a record, or its prediction alone."""
    ids = [f"e{number}" for number in range(len(gold))]
    files = [
        write_rows(
            folder / f"{name}.jsonl",
            [
                {"id": id, **(row if isinstance(row, dict) else {"prediction": row})}
                for id, row in zip(ids, rows, strict=True)
            ],
        )
        for name, rows in (("old", old), ("new", new), ("gold", gold))
    ]
    regress.compare(files[0], files[1], suite=files[2], task=task, out=folder / "report")
    return folder / "report" / "report.html"
