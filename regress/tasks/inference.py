"""Tell a gold file's task from its content."""

from pathlib import Path

from regress.errors import InputError
from regress.tasks import TASKS
from regress.tasks.json_lines import is_json_lines, json_rows
from regress.tasks.lines import first_lines
from regress.tasks.m2 import is_m2
from regress.tasks.options import ReadOptions
from regress.tasks.tables import TABLE_SUFFIXES, find_header
from regress.tasks.tagging import split_tag

_SAMPLE = 200
_CORRECTION_NAMES = {"correction", "corrections", "corrected"}
_EITHER = {"target", "gold"}  # a label or a reference


def infer_task(path: Path, options: ReadOptions) -> str:
    if options.references or is_m2(path):
        return "gec"
    lines = [line for line in first_lines(path, _SAMPLE) if not line.startswith(("#", "-DOCSTART-"))]
    if 2 * sum("[IN:" in line for line in lines) >= len(lines) > 0:
        return "semantic"
    labels, references = (set(TASKS[name].gold_names) for name in ("classification", "text"))
    if is_json_lines(path):
        _, row = next(json_rows(path))
        if any(isinstance(row.get(name), list) for name in TASKS["tagging"].input_names):
            return "tagging"
        names = set(row)
    else:
        if lines and all(line.count("\t") >= 7 and line[0].isdigit() for line in lines[:3]):
            return "dependency"
        tags = [line.split()[2 if line.count("\t") == 4 and len(line.split()) == 5 else -1] for line in lines[1:]]
        if tags and "O" in tags and all(map(split_tag, tags)):
            return "tagging"
        header = find_header(
            path, labels | references | {*TASKS["classification"].input_names, *TASKS["text"].input_names}
        )
        names = set(header.names) if header else set()
        if len(names) < 2 and path.suffix.lower() not in TABLE_SUFFIXES and _has_columns(lines):
            return "tagging"
    if "label" in options.columns or "reference" in options.columns:
        return "classification" if "label" in options.columns else "text"
    if names & _CORRECTION_NAMES:
        return "gec"
    is_labelled, has_references = bool(names & labels - _EITHER), _has_references(names, references - labels)
    if is_labelled != has_references:
        return "classification" if is_labelled else "text"
    raise InputError(path, "cannot tell which task this gold file is for.", f"Give --task: {', '.join(TASKS)}.")


def _has_columns(lines: list[str]) -> bool:
    widths = {len(line.split("\t" if "\t" in line else None)) for line in lines}
    return (
        len(widths) == 1
        and min(widths) > 1
        and not any(" " in line.partition("\t")[0] for line in lines[:5] if "\t" in line)
    )


def _has_references(names: set[str], usual: set[str]) -> bool:
    return any(name.rstrip("_0123456789") in usual for name in names)
