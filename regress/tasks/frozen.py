"""A frozen suite on disk: `examples.jsonl`, and `suite.json` with what is needed to tell if and where it was edited."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from regress.errors import InputError
from regress.files import atomic_writer, hash_file, read_versioned, replacing
from regress.tasks import TASKS
from regress.tasks.data import Example, Examples, Suite
from regress.tasks.identity import canonical, digest
from regress.tasks.lines import read_lines
from regress.tasks.options import TaskName

FORMAT = 1
MANIFEST, EXAMPLES = "suite.json", "examples.jsonl"
_PARTS = ("input", "gold", "meta")
_RESTORE = "Restore it from version control. To change the suite, edit the gold file and freeze it into a new folder."


class Manifest(msgspec.Struct):
    format: int
    task: TaskName
    hash: str
    excluded: list[str]  # ids
    digests: dict[str, str]  # id -> a digest of each part, in the suite's order


def _digests(example: Example[Any, Any]) -> str:
    return " ".join(digest(getattr(example, part), 6) for part in _PARTS)


def write_frozen(suite: Suite, folder: Path) -> None:
    """A folder that holds another suite, or other files of these names, is left alone."""
    taken = InputError(folder, "this folder holds another suite.", "Freeze into a new folder, or delete this one.")
    examples = suite.with_excluded()
    with atomic_writer(folder / MANIFEST) as manifest_file:
        is_frozen = (folder / MANIFEST).exists()
        if is_frozen and read_versioned(folder / MANIFEST, Manifest, FORMAT, _RESTORE).hash != suite.hash:
            raise taken
        with replacing(folder / EXAMPLES) as draft:
            with draft.open("xb") as file:
                file.writelines(canonical(msgspec.structs.replace(example, line=0)) + b"\n" for example in examples)
            # The same examples without a manifest are from a freeze that was killed.
            if not is_frozen and (folder / EXAMPLES).exists() and hash_file(draft) != hash_file(folder / EXAMPLES):
                raise taken
        excluded = [example.id for example in suite.excluded]
        digests = {example.id: _digests(example) for example in examples}
        manifest = Manifest(FORMAT, suite.task, suite.hash, excluded, digests)  # type: ignore[arg-type]
        manifest_file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_frozen(folder: Path) -> Suite:
    if not (folder / MANIFEST).exists():
        raise InputError(folder, f"this folder is not a frozen suite: it has no {MANIFEST}.", "Run `regress freeze`.")
    manifest = read_versioned(folder / MANIFEST, Manifest, FORMAT, _RESTORE)
    path, task = folder / EXAMPLES, TASKS[manifest.task]
    try:
        suite = task.suite(_read_examples(path, task.example_type), folder, set(manifest.excluded))
    except OverflowError:
        raise InputError(path, "the suite was edited: a number in it is too large.", _RESTORE) from None
    examples = suite.with_excluded()
    if suite.hash != manifest.hash or examples.column("id") != list(manifest.digests):
        raise InputError(path, f"the suite was edited after it was frozen: {_changes(manifest, examples)}.", _RESTORE)
    return replace(suite, frozen=True)


def _read_examples(path: Path, example_type: Any) -> Iterator[Example[Any, Any]]:
    decode = msgspec.json.Decoder(example_type).decode
    for number, line in enumerate(read_lines(path, limit=None), 1):
        if line.strip():
            try:
                example = decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(path, f"the suite was edited or cut short ({error}).", _RESTORE, number) from None
            example.line = number
            yield example


def _changes(manifest: Manifest, examples: Examples) -> str:
    changes, unseen = [], dict(manifest.digests)
    for example in examples:
        name = f"example {example.id} (line {example.line})"
        if example.id not in unseen:
            changes.append(f"{name} was added")
            continue
        pairs = zip(_PARTS, unseen.pop(example.id).split(), _digests(example).split(), strict=False)
        if parts := [part for part, before, now in pairs if before != now]:
            changes.append(f"the {' and '.join(parts)} of {name} changed")
    changes += [f"example {example_id} was removed" for example_id in unseen]
    if not changes:
        reordered = examples.column("id") != list(manifest.digests)
        return "the examples were reordered" if reordered else f"{MANIFEST} no longer matches the examples"
    return "; ".join(changes[:5]) + (f"; and {len(changes) - 5:,} more" if len(changes) > 5 else "")
