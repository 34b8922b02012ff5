"""`regress init`."""

from pathlib import Path
from typing import Any

import click

from regress.cli.read_options import gold_options
from regress.errors import RegressError
from regress.reports.escaping import for_terminal


@click.command("init")
@click.argument("gold", required=False)
@click.option("--old", default="old.pt", metavar="MODEL", help="The model in production (old.pt).")
@click.option("--new", default="new.pt", metavar="MODEL", help="The model to judge (new.pt).")
@click.option("--install", metavar="REQUIREMENT", help="How CI installs regress: a git URL or a path, as pip takes it.")
@gold_options
def command(gold: str | None, old: str, new: str, install: str | None, **flags: Any) -> int:
    """Start a project from a gold file.

    It writes regress.yaml, a frozen suite, starter rules and a GitHub workflow, and overwrites nothing.

    GOLD is a gold file or a frozen suite; by default, the one file here named gold.* or test.*.
    """
    from regress import starter
    from regress.config import load_config
    from regress.files import write_text
    from regress.gate.wording import plural
    from regress.tasks.frozen import MANIFEST, write_frozen
    from regress.tasks.suite import load_suite

    config = load_config(**flags)
    options = config.read_options()
    suite = load_suite(gold or config.suite or _only_gold_file(), options)
    folder = suite.path if suite.frozen else Path("suite")
    if not suite.frozen and not ((folder / MANIFEST).exists() and load_suite(folder).hash == suite.hash):
        write_frozen(suite, folder)
    click.echo(for_terminal(f"{folder}: {plural(len(suite.examples), f'{suite.task} example')}, frozen"))

    settings = {"old": old, "new": new, "suite": folder.as_posix(), "checks": str(starter.CHECKS_FILE)}
    install = install or starter.installed_from()
    columns = {"columns": options.columns} if options.columns else {}
    for path, text in starter.starter_files(suite, settings | columns, install or starter.INSTALL_VARIABLE).items():
        if path.exists() or path.is_symlink():
            click.echo(f"{path}: kept as it was")
        else:
            write_text(path, text)
            click.echo(f"{path}: written")
    click.echo("\nNext, run `regress compare`, and commit these files.")
    if not install:
        click.echo(
            "For CI, set the repository variable REGRESS_INSTALL to git+URL, with the URL of regress's repository."
        )
    return 0


def _only_gold_file() -> str:
    found = [path for pattern in ("gold.*", "test.*") for path in Path().glob(pattern) if path.suffix != ".py"]
    if len(found) != 1:
        raise RegressError("Name the gold file: regress init GOLD.")
    return str(found[0])
