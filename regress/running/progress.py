"""How far a model has got: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from regress.reports.escaping import for_terminal

SECONDS_BETWEEN_LINES = 15.0


@contextmanager
def progress(title: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of inputs just finished."""
    with (_bar if sys.stderr.isatty() else _lines)(for_terminal(title), total, done) as advance:
        yield advance


@contextmanager
def _bar(title: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task(escape(title), total=total, completed=done)
        yield lambda count: bar.advance(row, count)


@contextmanager
def _lines(title: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    started = last_line = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last_line
        done += count
        now = time.monotonic()
        if done == total or now - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            print(f"{title}: {done:,} of {total:,} inputs, {now - started:.1f} s", file=sys.stderr, flush=True)

    yield advance
