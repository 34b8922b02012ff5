"""A flag that takes a share."""

import re
from collections.abc import Callable

import click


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
