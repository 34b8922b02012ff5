"""The models of a patch at work on dev data, wherever they run.

What they find is cached batch by batch. So tuning that was stopped goes on, and for another goal the models only load.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from regress.patching.members import Roster
from regress.running.cache import Entry, make_key
from regress.running.devices import exact_inference
from regress.running.plan import in_order
from regress.running.progress import progress
from regress.running.sources import Location
from regress.running.workers import Held, Workers

Step = partial[list[Any]]  # from the members and a batch of inputs to one result for each input
_Item = tuple[Roster, Step, list[list[Any]]]


@dataclass(frozen=True)
class Crew:
    workers: Workers
    locations: Sequence[Location]
    identity: object  # of the models and where they run, for the cache; None if that cannot be used
    roster: Roster
    inputs: Sequence[Any]
    plan: list[list[int]]

    def run(self, title: str, steps: Sequence[Step], kind: Any, *columns: Sequence[Any]) -> list[list[Any]]:
        """Each step's results, of type `kind`, for all inputs. A step is also given its batch's part of `columns`."""
        batches = [[[column[index] for index in batch] for column in (self.inputs, *columns)] for batch in self.plan]
        items = [(self.roster, step, batch) for step in steps for batch in batches]
        entries = list(map(self._entry, items))
        found = [entry.read("tuning", list[kind]) or [] for entry in entries]
        waiting = [place for place, results in enumerate(found) if not results]
        with progress(title, len(steps) * len(self.inputs), sum(map(len, found))) as advance:
            for number, results in self.workers.map(_run, [items[place] for place in waiting]):
                for location in self.locations:
                    location.require_unchanged()
                found[waiting[number]] = results
                entries[waiting[number]].write("tuning", results)
                advance(len(results))
        size = len(batches)
        return [in_order(self.plan, found[start : start + size]) for start in range(0, len(items), size)]

    def _entry(self, item: _Item) -> Entry:
        roster, step, arguments = item
        if self.identity is None:
            return Entry(None)
        return Entry(make_key(self.identity, roster, step.func.__name__, step.keywords, arguments))


def _run(held: Held, item: _Item) -> list[Any]:
    roster, step, arguments = item
    with exact_inference():
        return step(roster.members(held), *arguments)
