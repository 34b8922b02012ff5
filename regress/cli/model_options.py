"""A flag for each field of `ModelOptions`. One that is not given is None or empty, so that regress.yaml can set it."""

from typing import Any

import click

from regress.cli.read_options import pairs, with_flags


def _settings(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    if not values:
        return {}
    import yaml

    try:
        return {key: yaml.safe_load(value) for key, value in pairs(ctx, param, values).items()}
    except yaml.YAMLError:
        raise click.BadParameter("each value is a number, true, false, null or a list.") from None


def _line_feeds(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return value and value.replace("\\n", "\n")


_COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}
model_options = with_flags(
    click.option("--device", metavar="DEVICE", help="auto (the default), cpu, cuda, cuda:N or mps."),
    click.option(
        "--precision",
        type=click.Choice(["auto", "fp32", "bf16", "fp16"]),
        help="The precision that you ship in. By default, that of the stored weights.",
    ),
    click.option("--cache/--no-cache", default=None, help="Reuse and store predictions (the default)."),
    click.option(
        "--label-map", multiple=True, metavar="FROM=TO", callback=pairs, help="Rename a model's label to gold's."
    ),
    click.option(
        "--base", metavar="NAME_OR_DIR", help="The Hugging Face model behind a state dict, adapter or ONNX export."
    ),
    click.option("--factory", metavar="MODULE:CALLABLE", help="Your own function that loads a model."),
    click.option("--batch-tokens", **_COUNT, help="About how many tokens go in a batch; 1 runs inputs one by one."),
    click.option("--max-length", **_COUNT, help="The most input tokens a model is given. By default, all it takes."),
    click.option(
        "--prompt",
        metavar="TEXT",
        callback=_line_feeds,
        help="A generator's prompt, with {input} in place of the text.",
    ),
    click.option("--chat/--no-chat", default=None, help="Use a language model's chat template (the default)."),
    click.option("--stop", metavar="TEXT", callback=_line_feeds, help="End generated text before this, such as \\n."),
    click.option("--max-new-tokens", **_COUNT, help="The longest output of a generator."),
    click.option(
        "--generation",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_settings,
        help="A decoding setting of transformers, such as num_beams=4.",
    ),
    click.option(
        "--allow-unwritable",
        is_flag=True,
        default=None,
        help="Judge a generator even though it cannot write some of the gold outputs.",
    ),
)
