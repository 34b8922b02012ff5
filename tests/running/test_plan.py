from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from regress.running import workers
from regress.running.options import ModelOptions
from regress.running.plan import plan_batches
from regress.running.runner import plan_for
from regress.running.sources import locate
from regress.tasks.packed import Packed


@given(st.lists(st.integers(0, 60)), st.integers(1, 100))
def test_every_input_runs_once_longest_first_and_within_the_budget(lengths, budget):
    batches = plan_batches(lengths, budget)
    order = [index for batch in batches for index in batch]

    assert sorted(order) == list(range(len(lengths)))
    assert [lengths[index] for index in order] == sorted(lengths, reverse=True)
    assert all(len(batch) == 1 or len(batch) * lengths[batch[0]] <= budget for batch in batches)


def test_batches_are_as_full_as_the_budget_allows():
    assert plan_batches([2, 9, 2, 4, 4, 2], 8) == [[1], [3, 4], [0, 2, 5]]


def test_the_workers_plan_is_the_local_one_though_it_is_measured_in_parts(monkeypatch):
    monkeypatch.setattr(workers, "_MEASURED_AT_ONCE", 5)
    texts, options = ["word " * (number * 7 % 23) for number in range(23)], ModelOptions(batch_tokens=30)
    held = workers.Held([workers.Given(locate(SimpleNamespace(predict=list), options), options)], "text")

    assert workers.ThisProcess(held).plan(Packed(str, texts)) == plan_for(held.models[0], texts, 30)
