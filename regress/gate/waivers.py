"""Accepted flips. A waiver holds for one example with one wrong output, until its date."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
from msgspec import Struct, field

from regress.errors import InputError, RegressError, suggest
from regress.files import atomic_writer, check_format, read_text
from regress.gate.flips import Flips
from regress.gate.result import Result, Waiver, WaiverOutcome
from regress.gate.wording import pattern_text
from regress.tasks.identity import digest
from regress.tasks.metadata import MUST_PASS, values_of
from regress.tasks.scoring import Bools
from regress.yaml_files import YamlFile, to_yaml

FORMAT = 1


class Waivers(Struct, forbid_unknown_fields=True):
    """A waivers file."""

    format: int = FORMAT
    waivers: list[Waiver] = field(default_factory=list)


def read_waivers(path: Path) -> list[Waiver]:
    return _parse(path, read_text(path))


def _parse(path: Path, text: str) -> list[Waiver]:
    file = YamlFile(path)
    parsed = file.parse(text, Waivers, FORMAT)
    check_format(path, parsed.format, FORMAT)  # however the number was spelt
    waivers = parsed.waivers
    for number, waiver in enumerate(waivers):
        for key in ("reason", "owner"):
            if not getattr(waiver, key).strip():
                raise file.error(f"$.waivers[{number}].{key}", f"the {key} is empty.", "Every waiver needs one.")
    return waivers


def add_waivers(path: Path, added: list[Waiver]) -> None:
    # It is read while no other run can write it, or that one's waivers would be lost.
    with atomic_writer(path.resolve() if path.is_symlink() else path) as file:
        file.write(_with_waivers(path, read_text(path) if path.exists() else "", added).encode())


def _with_waivers(path: Path, text: str, added: list[Waiver]) -> str:
    """Append to the file's text, so that its comments and its history stay as they are."""
    if present := _parse(path, text):
        bullet = re.search(r"^( *)-\s", text, re.MULTILINE)
        text = text.removesuffix("\n") + "\n" + textwrap.indent(to_yaml(added), bullet[1] if bullet else "")
    else:
        comments = re.findall(r"(?:^| )(#.*)", text, re.MULTILINE)
        text = "".join(f"{comment}\n" for comment in comments) + to_yaml(Waivers(waivers=added))
    with suppress(InputError):
        if _parse(path, text)[len(present) :] == added:
            return text
    raise InputError(path, "cannot add to this file.", "Make `waivers:` its last key, with a `-` before each entry.")


def new_waiver(flips: Flips, example_id: str, reason: str, owner: str, expires: date) -> Waiver:
    """A waiver for the new model's present output on that example."""
    if (index := flips.suite.places_of([example_id]).get(example_id)) is None:
        ids = flips.suite.examples.column("id")
        raise RegressError(f"The run has no example `{example_id}`. {suggest(example_id, ids[:20_000])}")
    flip = ", ".join(map(pattern_text, flips.patterns.in_example(index)))
    fingerprint = output_fingerprint(flips, index)
    waiver = Waiver(example=example_id, output=fingerprint, flip=flip, reason=reason, owner=owner, expires=expires)
    [outcome], _ = apply_waivers([waiver], flips, datetime.now(UTC).date())
    if outcome.status != "active":
        why = {"must-pass": "it is a must-pass example", "expired": f"{expires} has passed"}
        raise RegressError(f"`{example_id}` cannot be waived: {why.get(outcome.status, 'it did not get worse')}.")
    return waiver


def expired_since(result: Result) -> list[Waiver]:
    """The waivers that held when the run was judged, and hold no more."""
    today, outcomes = datetime.now(UTC).date(), result.waived.waivers if result.waived else []
    return [outcome.waiver for outcome in outcomes if outcome.status == "active" and outcome.waiver.expires < today]


def output_fingerprint(flips: Flips, index: int) -> str:
    inputs, gold = map(flips.suite.examples.column, ("input", "gold"))
    return digest((inputs[index], gold[index], flips.new_predictions.outputs[index]), 16)


def apply_waivers(waivers: Sequence[Waiver], flips: Flips, today: date) -> tuple[list[WaiverOutcome], Bools]:
    """What became of each waiver, and for each example whether it is waived."""
    index_of = flips.suite.places_of(waiver.example for waiver in waivers)
    worsened = flips.worsened()
    outcomes, waived = [], np.zeros_like(worsened)
    for waiver in waivers:
        outcome, index = WaiverOutcome(waiver, "active"), index_of.get(waiver.example)
        if index is None:
            outcome.status = "no such example"
        elif MUST_PASS in values_of(flips.suite.examples[index].meta, "tag"):
            outcome.status = "must-pass"
        elif not worsened[index]:
            outcome.status = "no longer flips"
        elif waiver.output != output_fingerprint(flips, index):
            outcome.status = "output changed"
        elif waiver.expires < today:
            outcome.status = "expired"
        else:
            waived[index] = True
        outcomes.append(outcome)
    return outcomes, waived
