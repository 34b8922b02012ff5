"""The `regress` command. Exit codes: 0 passed, 1 blocked, 2 could not judge."""

import errno
import gc
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import click

from regress import __version__
from regress.cli.supervisor import supervised
from regress.errors import RegressError
from regress.reports.escaping import for_terminal

COULD_NOT_JUDGE = 2
COMMANDS = (
    "compare",
    "demo",
    "init",
    "freeze",
    "predict",
    "patch",
    "report",
    "waive",
    "verify",
    "calibrate",
    "train",
    "ensemble",
    "compress",
    "cache",
    "schema",
)


class Commands(click.Group):
    """Each command is the `command` of the module with its name, imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"regress.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except OSError as error:  # here, since click would answer a broken pipe with exit code 1
            if error.errno not in (errno.EPIPE, errno.ENOSPC):
                raise
            raise RegressError(f"{error.filename or 'The output'} cannot be written ({error.strerror}).") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="regress")
def cli() -> None:
    """A release gate for NLP models: find what the old model got right and the new one breaks."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command and give its exit code. A command returns 1 to block; whatever else goes wrong is 2."""
    try:
        return int(cli.main(arguments, prog_name="regress", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        click.echo("Interrupted.", err=True)
    except RegressError as error:
        click.echo("\n".join(map(for_terminal, f"Error: {error}".split("\n"))), err=True)
    except BaseException:  # a user's model that calls exit(0) has not passed
        traceback.print_exc()
    return COULD_NOT_JUDGE


def main() -> None:
    sys.exit(supervised(_run_as_process, COULD_NOT_JUDGE))


def _run_as_process() -> int:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115  # None if it was closed
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    gc.set_threshold(1_000_000)  # importing torch and reading a suite make millions of objects, and no garbage
    code = run()
    gc.freeze()  # or the collector walks them all once more on the way out
    return code
