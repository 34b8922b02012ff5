"""The models of a patch at work on dev data, wherever they run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from regress.patching.members import Roster
from regress.running.devices import exact_inference
from regress.running.plan import in_order
from regress.running.progress import progress
from regress.running.workers import Held, Workers

# From the members and a batch of inputs to one result for each input.
Step = Callable[..., list[Any]]


@dataclass(frozen=True)
class Crew:
    workers: Workers
    roster: Roster
    inputs: Sequence[Any]
    plan: list[list[int]]

    def run(self, title: str, steps: Sequence[Step], *columns: Sequence[Any]) -> list[list[Any]]:
        """Each step's results for all inputs. A step is also given its batch's part of each of the `columns`."""
        batches = [[[column[index] for index in batch] for column in (self.inputs, *columns)] for batch in self.plan]
        items = [(self.roster, step, batch) for step in steps for batch in batches]
        found: list[list[Any]] = [[]] * len(items)
        with progress(title, len(steps) * len(self.inputs), 0) as advance:
            for place, results in self.workers.map(_run, items):
                found[place] = results
                advance(len(results))
        size = len(batches)
        return [in_order(self.plan, found[start : start + size]) for start in range(0, len(items), size)]


def _run(held: Held, item: tuple[Roster, Step, list[list[Any]]]) -> list[Any]:
    roster, step, arguments = item
    with exact_inference():
        return step(roster.members(held), *arguments)
