"""What flags are made with: a way to group them, and readers of their values."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def with_flags(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"write {param.metavar}, not {value!r}.")
    return dict(value.split("=", 1) for value in values)


def a_number(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # it slips through a range, since no comparison with it is true
        raise click.BadParameter("nan is not a number.")
    return value


def percentage(lowest: float, highest: float) -> Callable[[click.Context, click.Parameter, str | None], float]:
    """It is typed with its sign, since 0.5 could mean 0.5% or 50%. The command gets a fraction; 0 if it is left out."""

    def read(ctx: click.Context, param: click.Parameter, text: str | None) -> float:
        if text is None:
            return 0.0
        typed = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?%", text)
        if not typed or not lowest <= float(typed[1]) <= highest:
            raise click.BadParameter(f"give a share from {lowest}% to {highest}%, with its sign, such as 50%.")
        return float(typed[1]) / 100

    return read
