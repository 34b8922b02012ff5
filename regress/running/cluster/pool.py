"""Hand work to a cluster's workers, and hand it out again when one is lost.

A worker joins in as soon as it has been through the steps of the set-up, so a job uses whatever is free, and never
waits for the slowest to start.
"""

import pickle
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from regress.errors import ClusterError, RegressError
from regress.reports.escaping import for_terminal
from regress.running.cluster.agreement import Agreement
from regress.running.cluster.link import Link
from regress.running.cluster.messages import Call, Lost, Nodes, Raised, Reply, Resources, Start
from regress.running.cluster.placement import Shape
from regress.running.cluster.shipment import Shipment
from regress.running.environment import Environment
from regress.running.options import ModelOptions
from regress.running.plan import Result
from regress.running.workers import Work, Workers

MOST_CRASHES = 3  # on one item, or in the set-up
GREETED, RECEIVED, LOADED = 1, 2, 3  # the steps of the set-up


@dataclass
class _Worker:
    steps_done: int = 0
    step: int | None = None  # the ticket of the one that it is in
    items: dict[int, int] = field(default_factory=dict)  # by ticket, the oldest first


class Pool(Workers):
    is_local = False

    def __init__(
        self,
        link: Link,
        nodes: Sequence[Resources],
        shape: Shape,
        shipment: Shipment,
        files: dict[str, Path],
        options: ModelOptions,
    ) -> None:
        self._link, self._shape, self._files, self._options = link, shape, files, options
        self._steps = [("greet", shape.device), ("receive", shipment, shape.device), ("load",)]
        self._steps_needed = GREETED
        self._room = shape.room_in(nodes)
        self._workers: dict[int, _Worker] = {}
        self._numbers = count()  # of workers and tickets
        self._agreement = Agreement(shipment.packages)
        self._waiting: deque[int] = deque()
        self._crashes: Counter[int] = Counter()
        self._crashes_in_set_up = self._losses_in_a_row = self._most_workers = 0
        self._last_had_a_worker = time.monotonic()

    def environment(self) -> Environment:
        while self._agreement.environment is None:
            self._set_up()
            self._take(self._link.receive())
        return self._agreement.environment

    def spread(self) -> None:
        self._steps_needed = LOADED

    def map(
        self, work: Work[Result], items: Sequence[Any], prepare: Work[Any] | None = None
    ) -> Iterator[tuple[int, Result]]:
        self._steps_needed = max(self._steps_needed, RECEIVED)
        self._waiting, self._crashes = deque(range(len(items))), Counter()
        for worker in self._workers.values():
            worker.items.clear()  # those of a map that ended in an error
        unfinished = len(items)
        while unfinished:
            self._set_up()
            while self._waiting and (number := self._free_worker()) is not None:
                place = self._waiting.popleft()
                self._workers[number].items[self._call(number, ("work", work, items[place], prepare))] = place
            if finished := self._take(self._link.receive()):
                unfinished -= 1
                yield finished

    def _set_up(self) -> None:
        """Start the workers that are missing, and give each its next step."""
        wanted = 1 if self._steps_needed < LOADED else self._options.ray_workers or self._room
        while len(self._workers) < wanted and self._crashes_in_set_up < MOST_CRASHES:
            self._workers[number := next(self._numbers)] = _Worker()
            self._link.send(Start(number, self._shape.resources))
        self._most_workers = max(self._most_workers, len(self._workers))
        for number, worker in self._workers.items():
            if worker.step is None and worker.steps_done < self._steps_needed:
                with_files = worker.steps_done + 1 == RECEIVED
                worker.step = self._call(number, self._steps[worker.steps_done], with_files)

    def _free_worker(self) -> int | None:
        """Each has a second item in hand, which hides the round trip. Near the end that would leave others idle."""
        most = 2 if len(self._waiting) > len(self._workers) else 1
        free = [
            (len(worker.items), number)
            for number, worker in self._workers.items()
            if worker.steps_done == self._steps_needed and len(worker.items) < most
        ]
        return min(free)[1] if free else None

    def _call(self, worker: int, request: tuple[Any, ...], with_files: bool = False) -> int:
        ticket = next(self._numbers)
        self._link.send(Call(worker, ticket, pickle.dumps(request), self._files if with_files else {}))
        return ticket

    def _take(self, message: Nodes | Reply | Lost) -> tuple[int, Any] | None:
        """Gives an item's place and result, if the message finished one."""
        if any(worker.steps_done for worker in self._workers.values()):
            self._last_had_a_worker = time.monotonic()
        if isinstance(message, Nodes):
            self._room = self._shape.room_in(message.resources)
            self._require_a_worker()
        elif message.worker not in self._workers:  # it was given up, and its items are another's now
            return None
        elif isinstance(message, Lost):
            self._give_up(message)
        elif (place := self._workers[message.worker].items.pop(message.ticket, None)) is not None:
            self._losses_in_a_row = 0
            return place, _content(message)
        elif (worker := self._workers[message.worker]).step == message.ticket:
            self._finish_step(worker, _content(message))
        return None

    def _finish_step(self, worker: _Worker, reply: Any) -> None:
        if worker.steps_done + 1 == GREETED and not self._admit(reply):
            return  # it stays in its step for good. Were it let go, Ray would give us the same GPU again.
        if worker.steps_done + 1 == LOADED:
            self._agreement.check_packages(reply)
        worker.steps_done, worker.step = worker.steps_done + 1, None

    def _admit(self, greeting: dict[str, Any]) -> bool:
        if reason := self._agreement.reason_to_leave_out(greeting):
            print(for_terminal(reason), file=sys.stderr)
        return not reason

    def _give_up(self, lost: Lost) -> None:
        worker = self._workers.pop(lost.worker)
        places = list(worker.items.values())
        self._waiting.extend(places)
        self._losses_in_a_row += 1
        self._crashes.update(places if lost.crashed else ())
        if worker.steps_done == LOADED:  # it did fit, so its place is worth filling
            self._crashes_in_set_up = min(self._crashes_in_set_up, MOST_CRASHES - 1)
        elif lost.crashed and not places:
            self._crashes_in_set_up += 1
        if (
            any(self._crashes[place] >= MOST_CRASHES for place in places)
            or (self._crashes_in_set_up >= MOST_CRASHES and not self._workers)
            or self._losses_in_a_row > MOST_CRASHES * self._most_workers
        ):
            raise ClusterError(
                f"Workers keep dying {'on the same batch' if places else 'before they are ready'}. {lost.cause}\n"
                "If they lack memory, lower `--ray-workers` or `--batch-tokens`. Ray's logs have their output."
            )
        print(for_terminal(f"A worker was lost, and its work goes to others. {lost.cause}"), file=sys.stderr)

    def _require_a_worker(self) -> None:
        if time.monotonic() - self._last_had_a_worker > self._options.ray_wait:
            raise ClusterError(
                f"For {self._options.ray_wait:g} s the cluster has given no worker with {self._shape}. "
                f"Its nodes have room for {self._room}{', but other jobs hold them' if self._room else ''}.\n"
                "See `ray status`, or wait longer with `--ray-wait`."
            )


def _content(reply: Reply) -> Any:
    content = pickle.loads(reply.content)
    if isinstance(content, Raised):
        raise (ClusterError if content.of_cluster else RegressError)(content.message)
    return content
