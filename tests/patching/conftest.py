import pytest

from regress.patching import cost
from regress.running import costs


@pytest.fixture(autouse=True)
def short_timing(monkeypatch):
    monkeypatch.setattr(cost, "TIMED_INPUTS", 1)
    monkeypatch.setattr(cost, "TIMING_SECONDS", 1e-6)
    monkeypatch.setattr(costs, "MIN_TURNS", 1)
    monkeypatch.setattr(costs, "SINGLES_IN_TURN", 1)
