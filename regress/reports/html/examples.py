"""The examples to review, as data for the page's script."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from markupsafe import Markup
from msgspec import Raw, Struct

from regress.gate import waivers
from regress.gate.judge import Run
from regress.gate.wording import pattern_text
from regress.reports.html.changes import KINDS, ORDERS, WORSE, count_changes, review_orders
from regress.reports.html.choosing import by_priority
from regress.reports.html.drawings import DRAWERS
from regress.reports.html.filters import slice_filters
from regress.reports.saved import RUN_FILE
from regress.tasks.metadata import MUST_PASS, values_of
from regress.tasks.scoring import Ints

# Within both, the page opens and filters at once, and is small enough for a CI system to serve.
MAX_EXAMPLES = 5_000
MAX_BYTES = 10_000_000


class Card(Struct, gc=False, omit_defaults=True, rename="camel"):
    id: str
    drawing: Struct
    patterns: list[str]
    fingerprint: str | None = None  # only where a waiver could hold
    must_pass: bool = False
    old_invalid: bool = False
    new_invalid: bool = False
    old_confidence: float | None = None
    new_confidence: float | None = None


def examples_context(run: Run) -> dict[str, Any]:
    result, changes = run.result, count_changes(run)
    orders, slices = review_orders(run, changes), slice_filters(run, changes)
    wanted = by_priority(run, next(iter(orders.values())), changes, slices.values())
    cards = dict(_cards_that_fit(run, wanted[:MAX_EXAMPLES]))
    held = np.array(list(cards), np.int64)
    row_of = np.full(len(run.flips.suite.examples), -1)
    row_of[held] = np.arange(len(held))

    def rows(examples: Ints) -> list[int]:
        """Where the page holds these examples, if it does."""
        found = row_of[examples]
        return found[found >= 0].tolist()  # type: ignore[no-any-return]

    data = {
        "run": result.run_hash,
        "drawing": DRAWERS[result.task].name,
        "levels": {name: metric.level for name, metric in result.metrics.items()},
        "kinds": KINDS,
        "worse": WORSE,
        "examples": list(cards.values()),
        "counts": {
            kind: {metric: counts[held].tolist() for metric, counts in by_metric.items()}
            for kind, by_metric in changes.items()
        },
        "orders": [{"name": name, "title": ORDERS[name], "rows": rows(order)} for name, order in orders.items()],
        "slices": [
            {"name": name, "group": one.group}
            | (
                {"parts": {kind: {metric: rows(by[metric]) for metric in by} for kind, by in one.parts.items()}}
                if one.parts
                else {"rows": rows(one.examples)}
            )
            for name, one in slices.items()
        ],
        "patterns": list(map(pattern_text, result.patterns)),
        "waiverFormat": waivers.FORMAT,
        "waivers": result.waived.waivers if result.waived else [],
    }
    # With no `<` in it, nothing in the data can end its script element or open a comment.
    embedded = Markup(msgspec.json.encode(data).replace(b"<", rb"\u003c").decode())
    return {"data": embedded, "held": len(held), "changed": len(wanted), "run_file": RUN_FILE}


def _cards_that_fit(run: Run, wanted: Ints) -> Iterator[tuple[int, Raw]]:
    flips, room = run.flips, MAX_BYTES
    drawer, encode = DRAWERS[run.result.task](flips), msgspec.json.Encoder().encode
    old, new = flips.old_predictions.confidences, flips.new_predictions.confidences
    worsened, old_invalid, new_invalid = flips.worsened().tolist(), flips.old.invalid, flips.new.invalid
    ids, metadata = map(flips.suite.examples.column, ("id", "meta"))
    for index in wanted.tolist():
        must_pass = MUST_PASS in values_of(metadata[index], "tag")
        card = Card(
            id=ids[index],
            drawing=drawer.drawing(index),
            patterns=list(map(pattern_text, flips.patterns.in_example(index))),
            fingerprint=waivers.output_fingerprint(flips, index) if worsened[index] and not must_pass else None,
            must_pass=must_pass,
            old_invalid=bool(old_invalid[index]),
            new_invalid=bool(new_invalid[index]),
            old_confidence=old[index] if old else None,
            new_confidence=new[index] if new else None,
        )
        encoded = encode(card)
        if len(encoded) > MAX_BYTES // 10:  # one runaway output must not crowd out the rest
            continue
        room -= len(encoded)
        if room < 0:
            return
        yield index, Raw(encoded)
