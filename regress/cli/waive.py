"""`regress waive`."""

import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import click

from regress.reports.escaping import for_terminal


def _day(ctx: click.Context, param: click.Parameter, text: str) -> date:
    try:
        if days := re.fullmatch(r"([0-9]{1,4})d", text):
            return datetime.now(UTC).date() + timedelta(int(days[1]))
        return date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("write a date as YYYY-MM-DD, or a number of days such as 90d.") from None


def _filled(ctx: click.Context, param: click.Parameter, text: str) -> str:
    if not text.strip():
        raise click.BadParameter("it must not be empty.")
    return text.strip()


@click.command("waive")
@click.argument("examples", metavar="EXAMPLE_ID...", nargs=-1, required=True)
@click.option("--reason", required=True, callback=_filled, help="Why this flip is acceptable.")
@click.option("--owner", required=True, callback=_filled, help="Who answers for it.")
@click.option("--expires", required=True, callback=_day, metavar="DATE", help="Its last day, or a span such as 90d.")
@click.option(
    "--run", "saved", type=Path, metavar="DIR", help="The report folder, or a candidate's. By default, the last one."
)
@click.option("--waivers", metavar="FILE", help="The file to add to. By default, waivers.yaml.")
def command(
    examples: tuple[str, ...], reason: str, owner: str, expires: date, saved: Path | None, waivers: str | None
) -> int:
    """Accept a reviewed flip until a date. It covers this example with this wrong output only."""
    from regress.config import DEFAULT_WAIVERS, load_config
    from regress.gate.waivers import add_waivers, new_waiver
    from regress.reports.saved import read_run

    config = load_config(waivers=waivers)
    flips = read_run(saved or Path(config.out)).flips
    path = Path(config.waivers or DEFAULT_WAIVERS)
    add_waivers(path, [new_waiver(flips, example, reason, owner, expires) for example in dict.fromkeys(examples)])
    click.echo(for_terminal(f"Waived {', '.join(examples)} until {expires} in {path}. Commit it for review."))
    return 0
