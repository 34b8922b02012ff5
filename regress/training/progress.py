"""How training is going: a line for each epoch, and on a terminal a bar below them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from regress.models.gector.config import Thresholds
from regress.training.loop import Epoch, Observer


def describe_scores(scores: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {score:g}" if name in Thresholds.__struct_fields__ else f"{name.upper()} {score:.2%}"
        for name, score in scores.items()
    )


class _Display:
    def __init__(self, bar: Progress, epochs: int) -> None:
        self._bar = bar
        self._row = bar.add_task("Training", total=1.0)
        self._epochs = epochs

    def step_done(self, share_of_training: float) -> None:
        self._bar.update(self._row, completed=share_of_training)

    def epoch_done(self, epoch: Epoch, is_best: bool) -> None:
        self._bar.console.out(
            f"Epoch {epoch.number}/{self._epochs}: loss {epoch.loss:.3f}, dev {describe_scores(epoch.dev_scores)}, "
            f"{epoch.seconds:.1f} s{' (best so far)' if is_best else ''}"
        )


@contextmanager
def training_progress(epochs: int) -> Iterator[Observer]:
    with Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=Console(stderr=True, highlight=False),
        transient=True,
        refresh_per_second=2,
        disable=not sys.stderr.isatty(),  # even where CI asks for colour: a log cannot redraw a line
    ) as bar:
        yield _Display(bar, epochs)
