"""The real command, on a real cluster of two nodes that cannot see the test's files."""

import json
import os
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import torch

from tests import patchable
from tests.helpers import json_lines, write
from tests.models import tiny
from tests.running.cluster.nodes import CLIENT, HEAD, NoNamespace, sealed_cluster

pytestmark = pytest.mark.slow

TEXTS = [f"text {number}" for number in range(12)]
# It logs each input that it finishes. No node goes on until all have begun, so that each is sure to take part.
FACTORY = """
import os, time
from pathlib import Path
from lib.words import label

def first_time(name):
    try:
        return Path(os.environ["HOME"], "marks", name).touch(exist_ok=False) is None
    except FileExistsError:
        return False

def load(path):
    node, marks, suffix = os.environ.get("NODE"), Path(os.environ["HOME"], "marks"), Path(path).read_text()

    def predict(texts):
        first_time(f"began on {{node}}")
        while len(list(marks.glob("began on *"))) < {nodes}:
            time.sleep(0.05)
        {fault}
        with (marks / "log").open("a") as log:
            print(node, texts[0], sep=",", file=log)
        return [label(text) + suffix for text in texts]

    return predict

load.fingerprint = "1"
"""
WITH_DEFAULTS = """
import os

def load(name):
    settings = open("conf/settings.txt").read() if os.path.exists("conf/settings.txt") else "default"
    label = f"{name} {settings} {os.getenv('THRESHOLD', '0.5')}"
    return lambda texts: [label] * len(texts)
"""
FIRST_CLIENT_SERVER_DIES = """
import os, sys
mark = os.path.expanduser("~/a client server died")
if "--mode=specific-server" in sys.orig_argv and not os.path.exists(mark):
    open(mark, "w").close()
    os._exit(1)
"""
PREDICT = ("predict", "model.bin", "--factory", "own:load", "--suite", "gold.jsonl", "-o", "out.jsonl")
PREDICT += ("--batch-tokens", 1, "--ray", HEAD)


@contextmanager
def started(hidden, *nodes):
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(sealed_cluster(hidden))
        except NoNamespace as reason:
            pytest.skip(f"Ray needs a network namespace with loopback alone, and none can be made: {reason}")
        write(cluster.home / "site" / "sitecustomize.py", FIRST_CLIENT_SERVER_DIES)
        for node in nodes:
            cluster.add_node(node, env={"PYTHONPATH": str(cluster.home / "site")})
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.getbasetemp(), "head", "second") as cluster:
        yield cluster


class Job:
    """A user's own model, with a fault of the test's choosing."""

    def __init__(self, cluster, fault="pass", nodes=2):
        self.cluster, self.marks = cluster, cluster.home / "marks"
        self.marks.mkdir(exist_ok=True)
        for mark in self.marks.iterdir():
            mark.unlink()
        write("own.py", FACTORY.format(fault=fault, nodes=nodes))
        write("lib/words.py", "def label(text): return text.upper()")
        write("model.bin", "!")
        write("gold.jsonl", json_lines({"text": text, "label": text.upper() + "!"} for text in TEXTS))

    def run(self, *flags):
        return self.cluster.regress(*PREDICT, *flags)

    def start(self, *flags):
        return self.cluster.start(Path(sys.executable).with_name("regress"), *PREDICT, *flags, start_new_session=True)

    def wait_for(self, mark, process):
        while not (self.marks / mark).exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)

    def log(self):
        return [line.split(",") for line in (self.marks / "log").read_text().splitlines()]

    def is_right(self):
        written = [json.loads(line)["prediction"] for line in Path("out.jsonl").read_text().splitlines()]
        return written == [text.upper() + "!" for text in TEXTS]

    def leftovers(self):
        return list(self.cluster.home.glob("*/regress-worker-*/**/model.bin"))


def result_of(cluster, *arguments):
    code, printed = cluster.regress(*arguments)
    assert code in (0, 1), printed
    result = json.loads(Path("regress-report/result.json").read_text())
    return {key: value for key, value in result.items() if key not in ("created", "command")}


def test_checkpoints_give_the_local_result_and_fill_the_same_cache(cluster, monkeypatch):
    patchable.write_update(monkeypatch)
    compare = (*patchable.MODELS, "--batch-tokens", 20)

    local = result_of(cluster, *compare, "--no-cache")
    assert result_of(cluster, *compare, "--ray", HEAD) == local

    again = result_of(cluster, *compare)
    assert [again[side].pop("cached") for side in ("old", "new")] == [True, True]
    assert again == local


def test_a_state_dict_and_its_base_reach_one_worker_through_the_client_port(cluster):
    network = tiny.network("seq2seq", "t5")
    tiny.save(network, Path("base"))
    torch.save(network.state_dict(), "weights.pt")
    texts = tiny.texts()
    write("gold.jsonl", json_lines({"input": text, "reference": text} for text in texts))
    predict = ("predict", "weights.pt", "--base", "base", "--suite", "gold.jsonl", "--max-new-tokens", 4, "--no-cache")
    predict += ("--batch-tokens", 40, "--allow-unwritable")

    for name, flags in (("local.jsonl", ()), ("ray.jsonl", ("--ray", CLIENT, "--ray-workers", 1))):
        code, printed = cluster.regress(*predict, "-o", name, *flags)
        assert code == 0, printed

    assert Path("ray.jsonl").read_text() == Path("local.jsonl").read_text()
    assert (cluster.home / "a client server died").exists()


def test_a_patch_has_the_same_bytes_and_tuning_as_a_local_one(cluster, monkeypatch):
    patchable.write_update(monkeypatch)
    patch = ("patch", "old.pt", "new.pt", "--dev", "dev.conllu", "--max-nfr", "20%", "--batch-tokens", 20, "--p", 0.3)
    tables = []

    for name, flags in (("local.pt", ()), ("ray.pt", ("--ray", "auto"))):
        code, printed = cluster.regress(*patch, "-o", name, *flags)
        assert code == 0, printed
        tables.append([line for line in printed.split("\n") if "%" in line])

    assert Path("ray.pt").read_bytes() == Path("local.pt").read_bytes()
    assert tables[0] == tables[1] != []


def test_both_nodes_run_a_factory_each_batch_once_and_keep_no_file(cluster):
    job = Job(cluster)

    code, printed = job.run()

    assert code == 0, printed
    assert job.is_right()
    assert {node for node, _ in job.log()} == {"head", "second"}
    assert Counter(text for _, text in job.log()) == Counter(TEXTS)
    assert job.leftovers() == []
    assert "from the cache" in job.run()[1]
    assert len(job.log()) == len(TEXTS)


def test_a_factory_never_falls_back_on_a_default_for_what_was_not_sent(cluster):
    job = Job(cluster)
    write("own.py", WITH_DEFAULTS)
    write("v2-cased/weights", "")
    write("conf/settings.txt", "mine")
    predict = ("predict", "v2-cased", *PREDICT[2:], "--ray-workers", 1)

    def run(*flags):
        return job.cluster.regress(*predict, *flags, env={"THRESHOLD": "0.9"})

    code, printed = run()
    assert (code, "reads conf/settings.txt, which the workers were not sent" in printed) == (2, True), printed
    code, printed = run("--ray-file", "conf")
    assert (code, "reads the environment's THRESHOLD" in printed) == (2, True), printed
    code, printed = run("--ray-file", "conf", "--ray-env", "THRESHOLD")
    assert code == 0, printed
    assert Path("out.jsonl").read_text().count("v2-cased mine 0.9") == len(TEXTS)


def test_costs_are_measured_on_a_worker(cluster):
    job = Job(cluster, nodes=1)
    write("checks.yaml", "rules: [{metric: cost.speedup, min: 0.01}, {metric: cost.memory_ratio, max: 5}]")
    flags = ("--factory", "own:load", "--suite", "gold.jsonl", "--checks", "checks.yaml", "--cost-seconds", 0.1)

    result = result_of(cluster, "compare", "model.bin", "model.bin", *flags, "--ray", HEAD, "--ray-workers", 1)

    assert result["cost"]["speedup"] > 0
    assert len(job.log()) > 8 * len(TEXTS)
    assert {node for node, _ in job.log()} <= {"head", "second"}


def test_a_killed_workers_batches_are_run_again(cluster):
    job = Job(cluster, 'if texts == ["text 5"] and first_time("died"): os.kill(os.getpid(), 9)')

    code, printed = job.run()

    assert (code, "A worker was lost" in printed) == (0, True), printed
    assert job.is_right()
    assert "12 of 12 inputs" in printed


def test_a_batch_that_kills_every_worker_ends_the_job(cluster):
    job = Job(cluster, 'if texts == ["text 5"]: os._exit(0)', nodes=1)

    code, printed = job.run("--ray-workers", 1)

    assert (code, "Workers keep dying on the same batch" in printed) == (2, True), printed
    assert not Path("out.jsonl").exists()


def test_a_model_that_raises_is_named_and_its_finished_batches_are_kept(cluster):
    job = Job(cluster, 'if texts == ["text 9"] and first_time("raised"): raise ValueError("no nines")', nodes=1)

    code, printed = job.run("--ray-workers", 1)
    assert code == 2
    assert "model.bin: The model's `predict` failed at own.py, line 19: ValueError: no nines" in printed

    assert job.run()[0] == 0
    assert job.is_right()
    assert sum(count > 1 for count in Counter(text for _, text in job.log()).values()) <= 1  # the one in hand


def test_a_cluster_without_room_says_so_and_a_killed_run_gives_its_workers_back(cluster):
    job = Job(cluster, 'while not (marks / "go").exists(): first_time("stuck"); time.sleep(0.05)')
    code, printed = job.run("--device", "cuda")
    assert (code, "A worker needs a GPU" in printed) == (2, True), printed

    holder = job.start()
    job.wait_for("stuck", holder)
    code, printed = job.run("--ray-wait", 8)
    assert (code, "room for 2, but other jobs hold them" in printed) == (2, True), printed

    os.killpg(holder.pid, signal.SIGKILL)
    holder.wait()
    (job.marks / "go").touch()
    assert job.run()[0] == 0
    assert job.is_right()
    assert job.leftovers() == []


def test_a_port_that_is_not_rays_and_a_wrong_token_do_not_hang(cluster):
    job = Job(cluster)
    silent = "import socket; port = socket.create_server(('127.0.0.1', 7000)); print(flush=True); input()"
    listener = cluster.start(sys.executable, "-c", silent, stdin=-1)
    listener.stdout.readline()

    code, printed = job.run("--ray", "127.0.0.1:7000", "--ray-wait", 5)
    assert (code, "has not answered for 5 s" in printed) == (2, True), printed

    code, printed = cluster.regress(*PREDICT, "--ray-wait", 20, env={"RAY_AUTH_TOKEN": "a-stale-one"})
    assert (code, "token" in printed) == (2, True), printed


def test_nodes_that_are_lost_or_unfit(tmp_path_factory):
    with started(tmp_path_factory.getbasetemp(), "head", "second") as cluster:
        job = Job(cluster, 'while node == "second": first_time("stuck"); time.sleep(0.05)')
        process = job.start()
        job.wait_for("stuck", process)
        cluster.kill_node("second")
        printed, _ = process.communicate(timeout=200)
        assert (process.returncode, "A worker was lost" in printed) == (0, True), printed
        assert job.is_right()
        assert job.log() == [["head", text] for _, text in job.log()]
        assert Counter(text for _, text in job.log()) == Counter(TEXTS)

        write(cluster.home / "older" / "iniconfig.py", "")
        cluster.add_node("older", env={"PYTHONPATH": str(cluster.home / "older")})
        job = Job(cluster)
        write("lib/words.py", "import iniconfig\nlabel = str.upper")
        code, printed = job.run("--no-cache")
        assert (code, "The factory imports `iniconfig`" in printed) == (2, True), printed
        cluster.kill_node("older")

        write(cluster.home / "without" / "regress.py", "raise ModuleNotFoundError(\"No module named 'regress'\")")
        cluster.add_node("bare", env={"PYTHONPATH": str(cluster.home / "without")})
        code, printed = Job(cluster).run("--no-cache")
        assert (code, "a worker cannot import regress" in printed) == (2, True), printed

        job = Job(cluster, 'while True: first_time("stuck"); time.sleep(0.05)', nodes=1)
        cluster.kill_node("bare")
        process = job.start("--ray-wait", 10, "--ray-workers", 2)
        job.wait_for("stuck", process)
        cluster.kill_node("head")
        printed, _ = process.communicate(timeout=200)
        assert (process.returncode, "The Ray cluster at" in printed) == (2, True), printed
