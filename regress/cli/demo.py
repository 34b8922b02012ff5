"""`regress demo`."""

from pathlib import Path

import click


@click.command("demo")
def command() -> int:
    """See a better parser blocked, and then patched.

    It trains two small parsers, offline and on synthetic data. It writes only under ./regress-demo.
    """
    click.echo("A model update from start to finish, on synthetic sentences made by a small grammar.")
    from regress.demo.story import tell

    tell(Path("regress-demo"))
    return 0
