"""The pool, on a simulated cluster that loses workers and delivers messages in any order."""

import pickle
import random
from collections import Counter, deque
from types import SimpleNamespace

import msgspec
import pytest

from regress.errors import ClusterError, RegressError
from regress.running.cluster import pool
from regress.running.cluster.messages import Lost, Nodes, Raised, Reply, Start
from regress.running.cluster.placement import Shape
from regress.running.environment import environment_here, hash_code
from regress.running.options import ModelOptions
from tests.helpers import write

HERE = msgspec.to_builtins(environment_here("cpu"))
NODE = {"CPU": 1, "memory": 10}
SHIPMENT = SimpleNamespace(packages=set())


class Simulation:
    """`fate` says, for a request that is about to be answered, whether its worker is lost instead."""

    def __init__(self, nodes, seed=0, fate=lambda request: None, free=None, greeting=lambda worker: HERE):
        self.nodes, self.free, self.fate, self.greeting = nodes, nodes if free is None else free, fate, greeting
        self.chance, self.now = random.Random(seed), 0.0
        self.queues, self.loaded, self.late, self.finished_by = {}, set(), [], Counter()

    def packages(self, worker):
        return {}

    def send(self, message):
        if isinstance(message, Start):
            self.queues[message.worker] = deque()
        else:
            self.queues[message.worker].append(message)

    def receive(self):
        busy = [worker for worker in list(self.queues)[: self.free] if self.queues[worker]]
        if self.late and self.chance.random() < 0.3:
            return self.late.pop()
        if not busy or self.chance.random() < 0.1:
            self.now += 1
            return Nodes([NODE] * self.nodes)
        call = self.queues[self.chance.choice(busy)].popleft()
        request = pickle.loads(call.request)
        reply = Reply(call.worker, call.ticket, pickle.dumps(self.answer(call.worker, *request)))
        if fate := self.fate(request):
            del self.queues[call.worker]
            self.late.append(reply)  # it had answered after all
            return Lost(call.worker, "It was killed.", crashed=fate == "crash")
        return reply

    def answer(self, worker, method, *arguments):
        if method == "load":
            self.loaded.add(worker)
        if method != "work":
            return self.greeting(worker) if method == "greet" else self.packages(worker)
        assert worker in self.loaded
        self.finished_by[worker] += 1
        return arguments[0](None, arguments[1])


@pytest.fixture
def pool_on(monkeypatch):
    def make(cluster, **options):
        monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: cluster.now))
        made = pool.Pool(cluster, [NODE] * cluster.nodes, Shape("cpu", NODE), SHIPMENT, {}, ModelOptions(**options))
        made.spread()
        return made

    return make


def square(held, item):
    return item * item if item >= 0 else Raised(f"{item} is negative.")


@pytest.mark.parametrize("seed", range(40))
def test_every_item_is_finished_exactly_once_whoever_is_lost(seed, pool_on):
    chance = random.Random(seed)
    cluster = Simulation(chance.choice([1, 2, 8, 64]), seed, lambda request: chance.random() < 0.04 and "preempted")
    workers = pool_on(cluster)

    for size in (0, 1, chance.randrange(200)):
        assert sorted(workers.map(square, range(size))) == [(item, item * item) for item in range(size)]


@pytest.mark.parametrize(("options", "free", "used"), [({}, 8, 8), ({"ray_workers": 3}, 8, 3), ({}, 2, 2)])
def test_it_uses_the_workers_that_are_asked_for_and_free(options, free, used, pool_on):
    cluster = Simulation(8, free=free)

    assert len(list(pool_on(cluster, **options).map(square, range(200)))) == 200
    assert len(cluster.finished_by) == used


def test_a_node_that_joins_later_is_used(pool_on):
    cluster = Simulation(1, free=2)

    for _ in pool_on(cluster).map(square, range(200)):
        cluster.nodes = 2

    assert len(cluster.finished_by) == 2


def test_looking_in_the_cache_takes_one_worker_and_loads_nothing(monkeypatch):
    cluster = Simulation(8)
    workers = pool.Pool(cluster, [NODE] * 8, Shape("cpu", NODE), SHIPMENT, {}, ModelOptions())

    assert workers.environment() == environment_here("cpu")
    assert (len(cluster.queues), cluster.loaded) == (1, set())


@pytest.mark.parametrize("fate", ["crash", "out of reach"])
@pytest.mark.parametrize(("method", "message"), [("work", "on the same batch"), ("load", "before they are ready")])
def test_what_kills_every_worker_is_given_up(fate, method, message, pool_on):
    cluster = Simulation(4, fate=lambda request: request[0] == method and request[2:3] in ((), (7,)) and fate)

    with pytest.raises(ClusterError, match=f"keep dying {message}. It was killed"):
        list(pool_on(cluster).map(square, range(20)))


def test_it_goes_on_with_the_workers_that_fit_in_memory(pool_on):
    cluster = Simulation(4, fate=lambda request: request[0] == "load" and len(cluster.loaded) > 1 and "crash")

    assert len(list(pool_on(cluster).map(square, range(200)))) == 200
    assert len(cluster.finished_by) == 1


def test_a_busy_cluster_is_waited_for_no_longer_than_asked(pool_on):
    cluster = Simulation(2, free=0)

    with pytest.raises(ClusterError, match="For 20 s .* room for 2, but other jobs hold them"):
        pool_on(cluster, ray_wait=20).environment()
    assert cluster.now == 21


@pytest.mark.parametrize("seed", range(10))
def test_replies_to_work_that_ended_in_an_error_are_not_taken_for_later_work(seed, pool_on):
    workers = pool_on(Simulation(4, seed))

    with pytest.raises(RegressError, match="-1 is negative"):
        list(workers.map(square, [*range(100, 110), -1, *range(110, 130)]))

    assert sorted(workers.map(square, range(30))) == [(item, item * item) for item in range(30)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"code": "sha256:0", "added later": 1}, "another version of regress"),
        ({"versions": {"torch": "2.11.0"}}, "(?s)workers differ.*torch 2.11.0"),
    ],
)
def test_a_worker_that_could_predict_otherwise_is_refused(change, message, pool_on):
    cluster = Simulation(3, greeting=lambda worker: HERE | change if worker == 1 else HERE)

    with pytest.raises(ClusterError, match=message):
        list(pool_on(cluster).map(square, range(200)))
    assert 1 not in cluster.finished_by or len(cluster.finished_by) == 1  # it may have been the first


@pytest.mark.parametrize("seed", range(5))
def test_only_one_of_the_gpus_that_ray_calls_the_same_is_used(seed, pool_on, capsys):
    cluster = Simulation(4, seed, greeting=lambda worker: HERE | {"device": f"cuda (A100 {worker % 2})"})
    workers = pool_on(cluster)

    assert len(list(workers.map(square, range(200)))) == 200
    assert {f"cuda (A100 {worker % 2})" for worker in cluster.finished_by} == {workers.environment().device}
    assert capsys.readouterr().err.count("is left idle") == 2


def test_a_factorys_libraries_are_the_same_on_the_workers_and_its_own_code_here_too(pool_on):
    own = hash_code([write("in_development.py", "NEW = True")])

    def run(packages):
        cluster = Simulation(3)
        cluster.packages = packages
        return list(pool_on(cluster).map(square, range(50)))

    assert run(lambda worker: {"yaml": "another build", "in_development": own})
    with pytest.raises(ClusterError, match="imports `yaml`"):
        run(lambda worker: {"yaml": f"version {worker}"})
    with pytest.raises(ClusterError, match="imports `in_development`"):
        run(lambda worker: {"in_development": "as in the nodes' image"})
