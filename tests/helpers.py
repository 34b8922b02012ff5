"""Small files and comparisons for the tests."""

import json
from pathlib import Path

import regress

ROOT = Path(__file__).parent.parent
CASES = ROOT / "fixtures" / "cases"
LENIENT = "rules:\n  - {metric: whole.nfr, max: 100%}\n"


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def case_files(name):
    return [next((CASES / name).glob(f"{role}.*")) for role in ("gold", "old", "new")]


def counts(metric):
    return metric.total, metric.old_correct, metric.new_correct, metric.negative_flips, metric.positive_flips


def classification(kept=0, broken=0, fixed=0, wrong=0, meta=lambda index: {}):
    """Writes gold.jsonl, old.txt and new.txt with so many examples of each kind, in that order. Ids are e0, e1, ..."""
    kinds = [(True, True)] * kept + [(True, False)] * broken + [(False, True)] * fixed + [(False, False)] * wrong
    labels = [("yes", "no") if index % 2 else ("no", "yes") for index in range(len(kinds))]
    rows = [{"id": f"e{n}", "text": f"text {n}", "label": right, **meta(n)} for n, (right, _) in enumerate(labels)]
    write("gold.jsonl", json_lines(rows))
    for side, name in enumerate(("old.txt", "new.txt")):
        write(name, "".join(f"{pair[0 if kind[side] else 1]}\n" for pair, kind in zip(labels, kinds, strict=True)))


def judged(rules=LENIENT, **options):
    """Compares the files that `classification` wrote."""
    return regress.compare("old.txt", "new.txt", suite="gold.jsonl", checks=write("checks.yaml", rules), **options)
