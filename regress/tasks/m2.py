"""Read M2: a source sentence on an `S` line, and an `A` line for each edit."""

from collections.abc import Iterator
from pathlib import Path

from regress.errors import InputError
from regress.tasks.data import Example, Words
from regress.tasks.edits import Annotations, Edit
from regress.tasks.limits import MAX_GEC_WORDS
from regress.tasks.lines import check_length, first_lines, read_lines

_FORM = "An edit reads `A start end|||type|||correction|||REQUIRED|||-NONE-|||annotator`."


def is_m2(path: Path) -> bool:
    top = first_lines(path, 50)
    return path.suffix.lower() == ".m2" or (
        all(line.startswith(("S ", "A ")) for line in top) and any("|||" in line for line in top)
    )


def read_m2(path: Path) -> Iterator[Example[Words, Annotations]]:
    source: Words | None = None
    first_line = 0
    edits: dict[str, list[Edit]] = {}
    for number, line in enumerate(read_lines(path), 1):
        marker, _, rest = line.strip().partition(" ")
        if marker == "S":
            if source is not None:
                yield _example(source, edits, first_line)
            source, first_line, edits = tuple(rest.split()), number, {}
            check_length(path, number, len(source), MAX_GEC_WORDS)
        elif marker == "A" and source is not None:
            annotator, edit = _read_edit(path, number, rest, len(source))
            edits.setdefault(annotator, []).extend([edit] if edit else [])
        elif marker:
            raise InputError(path, "expected a sentence (`S ...`) or, after one, an edit (`A ...`).", _FORM, number)
    if source is not None:
        yield _example(source, edits, first_line)


def _example(source: Words, edits: dict[str, list[Edit]], line: int) -> Example[Words, Annotations]:
    annotations = tuple(
        tuple(sorted(edits[annotator], key=lambda edit: (edit.start, edit.end))) for annotator in sorted(edits)
    )
    return Example("", source, annotations or ((),), line=line)  # no `A` line: one annotator who changed nothing


def _read_edit(path: Path, line: int, text: str, length: int) -> tuple[str, Edit | None]:
    try:
        offsets, kind, rest = text.split("|||", 2)
        correction, _, _, annotator = rest.rsplit("|||", 3)
        start, end = map(int, offsets.split())
    except ValueError:
        raise InputError(path, "this edit is malformed.", _FORM, line) from None
    if kind.strip() == "noop":
        return annotator.strip(), None
    if not 0 <= start <= end <= length:
        problem = f"the edit's offsets {start} {end} are outside its sentence of {length} words."
        raise InputError(path, problem, "Correct them, or use the source and --reference files instead.", line)
    corrections = tuple(() if way.strip() == "-NONE-" else tuple(way.split()) for way in correction.split("||"))
    return annotator.strip(), Edit(start, end, corrections, kind.strip())
