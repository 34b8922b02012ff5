"""Flags that several commands share. One not given is None or empty, so that regress.yaml can set it."""

import click

from regress.cli.flags import pairs, with_flags

_TASKS = ("dependency", "semantic", "tagging", "gec", "classification", "text")


gold_options = with_flags(
    click.option("--task", type=click.Choice(_TASKS), help="By default, told from the gold file."),
    click.option(
        "--reference", "references", multiple=True, metavar="FILE", help="Corrected texts, line by line with the suite."
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=pairs,
        help="The column for id, text, text_pair, label, reference, prediction, relations or confidence.",
    ),
)
read_options = with_flags(
    click.option("--suite", metavar="PATH", help="A frozen suite or a gold file."),
    gold_options,
    click.option(
        "--match",
        type=click.Choice(["text", "position"]),
        help="position: do not check a prediction file's words against the suite's.",
    ),
    click.option(
        "--punctuation", type=click.Choice(["exclude", "include"]), help="In arc and tree metrics. Excluded by default."
    ),
)
rule_options = with_flags(
    click.option("--checks", metavar="FILE", help="The rules, or a pack's name. By default, the task's pack."),
    click.option("--waivers", metavar="FILE", help="Accepted flips. By default waivers.yaml, if there is one."),
)
