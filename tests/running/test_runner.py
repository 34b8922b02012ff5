import io
import threading

import pytest
import torch

from regress.errors import RegressError
from regress.models.protocols import Answer, StagedModel
from regress.running import progress
from regress.running.runner import run_batches


class Doubler(StagedModel):
    def __init__(self, room=100, error=MemoryError()):  # noqa: B008
        self.room, self.error, self.sizes = room, error, []

    def run(self, prepared):
        if len(prepared) > self.room:
            raise self.error
        self.sizes.append(len(prepared))
        return [Answer(2 * item) for item in prepared]


def outputs(model, batches):
    return [[answer.output for answer in answers] for answers in run_batches(model, batches)]


def torch_cpu_out_of_memory():
    with pytest.raises(RuntimeError) as raised:
        torch.empty(2**60, dtype=torch.uint8)
    return raised.value


@pytest.mark.parametrize(
    "error", [MemoryError(), torch.OutOfMemoryError("CUDA out of memory."), torch_cpu_out_of_memory()]
)
def test_out_of_memory_splits_that_batch_and_goes_on(error):
    model = Doubler(room=2, error=error)

    assert outputs(model, [[1, 2, 3, 4, 5], [6, 7]]) == [[2, 4, 6, 8, 10], [12, 14]]
    assert model.sizes == [2, 1, 2, 2]


def test_out_of_memory_on_one_input_says_what_to_do():
    with pytest.raises(RegressError, match="--max-length"):
        outputs(Doubler(room=0), [[1, 2]])


def test_another_error_is_not_retried():
    with pytest.raises(ValueError, match="broken"):
        outputs(Doubler(room=1, error=ValueError("broken")), [[1, 2]])


def test_the_next_batch_is_prepared_while_one_runs():
    second_is_prepared = threading.Event()

    class Overlapping(Doubler):
        def prepare(self, inputs):
            if inputs == [2]:
                second_is_prepared.set()
            return inputs

        def run(self, prepared):
            assert second_is_prepared.wait(timeout=30)
            return super().run(prepared)

    assert outputs(Overlapping(), [[1], [2]]) == [[2], [4]]


def test_progress_is_plain_lines_off_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with progress.progress("new.pt", total=10, done=2) as advance:
        advance(3)
        advance(5)

    lines = capsys.readouterr().err.splitlines()
    assert [line.split(",")[0] for line in lines] == ["new.pt: 5 of 10 inputs", "new.pt: 10 of 10 inputs"]


def test_progress_is_a_bar_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("[/new].pt", total=10, done=2) as advance:
        advance(3)

    assert "[/new].pt" in terminal.getvalue()
    assert "5/10" in terminal.getvalue()
