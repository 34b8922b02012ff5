"""What is decided, packed and refused before Ray is touched."""

import socket
from pathlib import Path

import pytest

import regress
from regress.errors import ClusterError, RegressError
from regress.running.cluster import link
from regress.running.cluster.placement import choose_shape
from regress.running.cluster.shipment import ship
from regress.running.options import ModelOptions
from regress.running.sources import locate
from regress.running.workers import Given
from tests.helpers import write

GB = 10**9
HEAD = {"memory": 4 * GB}  # as KubeRay starts it, with no CPU for jobs
CPUS = {"CPU": 16, "memory": 64 * GB}
A100S = {"CPU": 4, "GPU": 8, "accelerator_type:A100": 1, "memory": 400 * GB}
T4 = {"CPU": 8, "GPU": 1, "accelerator_type:T4": 1, "memory": 30 * GB}


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    """Outside a sealed network, not even a broken guard may let Ray start."""
    monkeypatch.setattr(link, "Link", lambda *arguments: pytest.fail("Ray would have been started."))


@pytest.fixture
def predict(cli, make_suite):
    make_suite("classification", ["a"], ["x"])
    write("model.pt", "")
    return lambda *flags: cli("predict", "model.pt", "--suite", "gold.jsonl", "-o", "out.jsonl", *flags)


@pytest.mark.parametrize(
    ("nodes", "devices", "size", "device", "room"),
    [
        ([HEAD, CPUS, CPUS], {"auto"}, GB, "cpu", 8),
        ([CPUS, {"CPU": 2, "memory": 8 * GB}], {"auto"}, GB, "cpu", 4),
        ([CPUS], {"auto"}, 12 * GB, "cpu", 2),
        ([CPUS], {"auto"}, 50 * GB, "cpu", 1),
        ([CPUS], {"auto"}, 0, "cpu", 4),
        ([HEAD, CPUS, T4, A100S, T4], {"auto"}, GB, "cuda", 8),
        ([CPUS, T4], {"cpu"}, GB, "cpu", 6),
        ([CPUS, T4], {"cpu", "cuda"}, GB, "cuda", 1),
    ],
)
def test_workers_fill_the_cluster_with_one_kind_of_device(nodes, devices, size, device, room):
    shape = choose_shape(nodes, devices, size, None)

    assert (shape.device, shape.room_in(nodes)) == (device, room)


@pytest.mark.parametrize(
    ("nodes", "device", "size", "need"),
    [([CPUS], "cuda", GB, "a GPU"), ([CPUS], "cpu", 70 * GB, "70 GB"), ([HEAD], "auto", GB, "1 CPU")],
)
def test_a_job_that_cannot_fit_is_refused_unless_nodes_are_to_come(nodes, device, size, need):
    with pytest.raises(ClusterError, match=f"A worker needs .*{need}"):
        choose_shape(nodes, {device}, size, None)
    assert choose_shape(nodes, {device}, size, workers=2).room_in(nodes) == 0


@pytest.mark.parametrize("address", ["", "local", " ", "ray://", "head", "http://127.0.0.1:8265", "127.0.0.1:99999"])
def test_it_never_starts_a_cluster(address, predict, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address or "local")

    for flag in (address, "auto"):
        code, printed = predict("--ray", flag)
        assert (code, "is not the address of a running Ray cluster" in printed) == (2, True)


def test_a_port_where_nothing_listens_is_told_at_once(predict):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code, printed = predict("--ray", f"ray://127.0.0.1:{closed.getsockname()[1]}")

    assert (code, "No Ray cluster can be reached" in printed) == (2, True)


def test_a_missing_extra_and_a_named_gpu_are_refused(predict, monkeypatch):
    monkeypatch.setattr(link, "find_spec", lambda name: None)

    assert 'pip install "regress-gate[ray]"' in predict("--ray", "auto")[1]
    assert "gives each worker its own GPU" in predict("--ray", "auto", "--device", "cuda:1")[1]


def test_what_lives_in_this_process_is_refused(make_suite, run):
    class Model:
        def predict(self, inputs):
            return inputs

    with pytest.raises(RegressError, match="cannot be sent to a cluster"):
        run(make_suite("classification", ["a"], ["x"]), Model(), ray="auto")
    with pytest.raises(RegressError, match="Move it into a module"):
        run(make_suite("classification", ["a"], ["x"]), "pipeline", factory="__main__:load", ray="auto")
    with pytest.raises(RegressError, match="runs a model in this process"):
        regress.load("model.pt", ray="auto")


def test_a_factory_takes_the_importable_code_with_it_and_nothing_else():
    sent = ["own.py", "src/layers.py"]
    for name in [*sent, ".env", "data/gold.jsonl", ".git/hook.py", "venv/lib/python3.11/six.py", "my-notes.py"]:
        write(name, "")

    def shipped(factory):
        options = ModelOptions(factory=factory)
        return ship([Given(locate("pipeline", options), options)], "text")

    write("../elsewhere/helper/__init__.py", "")
    Path("helper").symlink_to("../elsewhere/helper")
    Path("src/loop").symlink_to("..")

    assert sorted(shipped("own:load")[1].values()) == list(map(Path, ["helper/__init__.py", *sent]))
    assert shipped("yaml.loader:Loader")[1] == {}


def test_a_model_arrives_with_the_same_files_in_the_same_order(tmp_path):
    for name in ("run/best.th", "run/vocabulary/labels.txt", "verbs/verb-form-vocab.txt"):
        write(name, name)
    options = ModelOptions(vocabulary="verbs")
    location = locate("run/best.th", options)

    shipment, files = ship([Given(location, options)], "gec")
    for name, file in files.items():
        write(tmp_path / "worker" / name, file.read_text())

    assert shipment.models[0][0].located_in(tmp_path / "worker").hash == location.hash
