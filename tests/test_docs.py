"""The manual agrees with the product and with itself."""

import re
import shlex
from typing import get_args

import click
import pytest

from regress.cli import COMMANDS, cli
from regress.config import Settings
from regress.schemas import KINDS
from regress.tasks.options import TaskName
from tests.helpers import ROOT

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def command(name):
    return cli.get_command(click.Context(cli), name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_the_commands_shown_are_accepted(page):
    for block in re.findall(r"(?s)```sh\n(.*?)```", PAGES[page]):
        for line in re.findall(r"(?m)^regress (.*)", block.replace("\\\n", " ")):
            name, *arguments = shlex.split(line, comments=True)
            command(name).make_context(name, arguments)


def test_every_command_flag_and_key_is_in_the_manual():
    words = set(re.findall(r"[\w-]+", " ".join(PAGES.values())))
    for name in COMMANDS:
        assert f"| `{name}" in PAGES[ROOT / "docs/commands.md"]
        for option in command(name).params:
            if isinstance(option, click.Option):
                assert option.help, option.name
                assert words & {option.name, *option.opts, *option.secondary_opts}, option.name
    assert set(Settings.__struct_fields__) - words == set()


@pytest.mark.parametrize(
    ("name", "flag", "known"), [("compare", "task", get_args(TaskName)), ("schema", "kind", KINDS)]
)
def test_choices_that_are_spelled_out_to_keep_help_quick_are_complete(name, flag, known):
    [choices] = [param.type.choices for param in command(name).params if param.name == flag]
    assert set(choices) == set(known)
