"""Measuring: speed on a clock that the models move, and sizes on real networks."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from regress.gate.costs import cost_of, figure_of, timed_footprint
from regress.gate.result import Timing
from regress.models.factory import UsersModel
from regress.models.protocols import Profile
from regress.running.costs import MIN_TURNS, count_words, time_models
from regress.running.costs_memory import peak_memory
from regress.running.costs_meter import CostMeter
from regress.running.costs_size import count_parameters, size_mb
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sources import Location, locate
from regress.running.workers import Given
from regress.tasks.data import Sentence
from regress.tasks.options import ReadOptions
from regress.tasks.suite import load_suite
from tests import clocked
from tests.helpers import json_lines, write
from tests.models import tiny

TEXTS = [f"text {number}" for number in range(100)]


def staged(predict):
    return UsersModel(predict, Profile(kind="object"))


def timed(*seconds, **options):
    return time_models(
        [staged(clocked.Model(str(n), each).predict) for n, each in enumerate(seconds)], TEXTS, **options
    )


def test_speed_is_in_words_and_latency_is_of_one_input(clock):
    slow, fast = timed(0.004, 0.001, seconds=1)
    assert (slow.words_per_second, fast.words_per_second) == pytest.approx((500, 2_000))
    assert (slow.latency_ms(50), fast.latency_ms(95)) == pytest.approx((4, 1))
    assert list(map(count_words, ["a b", ("a b", "c"), ("a", "b"), Sentence(("a",), ("X",)), ""])) == [2, 3, 2, 1, 1]


def test_a_slow_start_and_a_machine_that_slows_down_favour_neither(clock):
    clock.slowness = lambda now: 100 if now == 0 else 1 + now
    first, second = timed(0.001, 0.001, seconds=20)
    assert first.words_per_second / second.words_per_second == pytest.approx(1, abs=0.02)
    assert first.latency_ms(50) / second.latency_ms(50) == pytest.approx(1, abs=0.02)


def test_it_keeps_to_its_time_but_takes_enough_turns_for_an_interval(clock):
    timed(0.001, 0.001, seconds=5)
    assert 7 < clock.now < 11
    assert len(timed(1, 1, seconds=5)[0].seconds) == MIN_TURNS


def test_each_model_runs_in_its_own_batches(clock):
    timed(0.001, 0.001, batch_tokens=[None, 1], seconds=0.1)
    assert set(clock.calls) == {("0", 100), ("0", 1), ("1", 1)}


def test_long_inputs_count_as_much_as_they_do_in_the_suite(clock):
    def quadratic(texts):
        clock.now += sum(1e-5 * count_words(text) ** 2 for text in texts)
        return texts

    texts = ["word " * length for length in range(1, 101)]
    [timing] = time_models([staged(quadratic)], texts, [200], seconds=10)
    clock.now = 0
    assert timing.words_per_second == pytest.approx(sum(map(count_words, quadratic(texts))) / clock.now, rel=0.03)
    assert (timing.latency_ms(50), timing.latency_ms(95)) == pytest.approx((25.5, 90.3), rel=0.06)


@pytest.mark.parametrize("turns", [MIN_TURNS, 30])
def test_the_interval_of_the_speedup_covers_the_truth(turns):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        load = random.uniform(1, 3, turns)
        old, new = (list(base * load * random.lognormal(0, 0.1, turns)) for base in (2, 1))
        cost = cost_of(*(timed_footprint(Timing([100] * turns, seconds, [[1.0]] * 2)) for seconds in (old, new)))
        covered.append(cost.intervals["speedup"][0] <= 2 <= cost.intervals["speedup"][1])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)
    assert figure_of(cost, "speedup", 0.99)[1][0] < cost.intervals["speedup"][0]


def test_a_folder_counts_one_copy_of_its_weights_and_their_parameters(tmp_path):
    network = tiny.network("classifier")
    folder = tiny.save(network, tmp_path / "model")
    needed = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    for spare in ("pytorch_model.bin", "model.onnx", "optimizer.pt", "README.md"):
        Path(folder, spare).write_bytes(bytes(50_000))
    location = locate(folder, ModelOptions())
    assert size_mb(location) == needed
    assert count_parameters(location, open_model(location, ModelOptions(), None)) == network.num_parameters()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_int8", [False, True])
def test_a_state_dict_counts_neither_its_optimizer_nor_the_weights_of_its_base(is_int8):
    network = tiny.network("classifier")
    network.save_pretrained("base", max_shard_size=4_000)
    tiny.tokenizer().save_pretrained("base")
    settings = sum(file.stat().st_size for file in Path("base").glob("*.json"))
    state = (torch.ao.quantization.quantize_dynamic(network) if is_int8 else network).state_dict()
    torch.save(state, "bare.pt")
    torch.save({"state_dict": state, "optimizer_states": [{"exp_avg": torch.ones(250_000)}]}, "last.ckpt")
    sides = [(name, ModelOptions(base="base")) for name in ("last.ckpt", "bare.pt")]
    suite = load_suite(write("gold.jsonl", json_lines([{"text": "the cat", "label": "neutral"}])))
    [cost] = CostMeter(sides, suite, ReadOptions(), {"size": "size_ratio"}, False).measure(None, False)
    assert cost.new.size_mb == pytest.approx((Path("bare.pt").stat().st_size + settings) / 1e6)
    assert cost.size_ratio == pytest.approx(1, abs=0.02)


def test_an_onnx_file_s_weights_count_wherever_it_keeps_them():
    weight = onnx.numpy_helper.from_array(np.ones((3, 4), np.float32), "weight")
    branch = onnx.helper.make_graph([], "branch", [], [], [weight])
    nodes = [onnx.helper.make_node("Constant", [], ["a"], value=weight), onnx.helper.make_node("If", [], [], g=branch)]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "main", [], [], [weight])), "m.onnx")
    assert count_parameters(Location("m", "onnx", Path("m.onnx")), None) == 36


@pytest.mark.filterwarnings("ignore")
def test_tied_and_quantized_weights_count_once_wherever_the_user_keeps_them():
    network = torch.nn.Sequential(torch.nn.Embedding(10, 4), torch.nn.Linear(4, 10), torch.nn.LSTM(10, 2))

    def parameters(held):
        return count_parameters(locate(clocked.Model("any"), ModelOptions()), staged(lambda texts: held))

    assert parameters({"deep": [network]}) == parameters(torch.ao.quantization.quantize_dynamic(network)) == 202
    network[1].weight = network[0].weight
    assert parameters(network) == 162
    assert parameters("no network") is None


def test_peak_memory_is_that_of_the_model_and_not_of_this_process():
    options = ModelOptions(factory=clocked.FACTORY[1])
    small, large = (
        peak_memory(Given(locate(clocked.save("a.model", held_mb=held), options), options), "classification", TEXTS)
        for held in (0, 60)
    )
    assert large.process_mb - small.process_mb == pytest.approx(60, abs=5)
    assert (small.process_mb < 150, small.gpu_mb) == (True, None)  # this one has imported torch
