"""A flag for each field of `ModelOptions`. One that is not given is None or empty, so that regress.yaml can set it."""

from typing import Any

import click

from regress.cli.flags import a_number, pairs, with_flags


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
LABEL_MAP = click.option(
    "--label-map", multiple=True, metavar="FROM=TO", callback=pairs, help="Rename a model's label to gold's."
)
BASE = click.option(
    "--base", metavar="NAME_OR_DIR", help="The Hugging Face model behind a state dict, adapter or ONNX export."
)
CORRECTOR_OPTIONS = (
    click.option("--vocabulary", metavar="DIR", help="A published GECToR's labels.txt or verb-form-vocab.txt is here."),
    click.option(
        "--keep-confidence",
        type=click.FloatRange(-1, 1),
        callback=a_number,
        help="GECToR adds this to the probability of keeping a word.",
    ),
    click.option(
        "--min-error-probability",
        type=click.FloatRange(0, 1),
        callback=a_number,
        help="GECToR makes no edit that is less likely than this.",
    ),
    click.option("--rounds", **_COUNT, help="The most times that GECToR corrects a sentence."),
)
model_options = with_flags(
    click.option("--device", metavar="DEVICE", help="auto (the default), cpu, cuda, cuda:N or mps."),
    click.option(
        "--precision",
        type=click.Choice(["auto", "fp32", "bf16", "fp16"]),
        help="The precision that you ship in. By default, that of the stored weights.",
    ),
    click.option("--cache/--no-cache", default=None, help="Reuse and store predictions (the default)."),
    LABEL_MAP,
    BASE,
    click.option("--factory", metavar="MODULE:CALLABLE", help="Your own function that loads a model."),
    click.option("--batch-tokens", **_COUNT, help="About how many tokens go in a batch; 1 runs inputs one by one."),
    click.option("--max-length", **_COUNT, help="The most input tokens a model is given. By default, all it takes."),
    click.option("--ray", metavar="ADDRESS", help="Run models on this Ray cluster: ray://HEAD:10001, or auto."),
    click.option("--ray-workers", **_COUNT, help="How many copies of a model run there. By default, all that fit."),
    click.option(
        "--ray-wait",
        type=click.FloatRange(5, 86_400),
        callback=a_number,
        metavar="SECONDS",
        help="How long to wait for the cluster to answer, or to give a worker. By default, 60.",
    ),
    click.option("--ray-file", "ray_files", multiple=True, metavar="PATH", help="Also send this, for a factory."),
    click.option("--ray-env", multiple=True, metavar="NAME", help="Also send this environment variable."),
    *CORRECTOR_OPTIONS,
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
        "--allow-unwritable/--no-allow-unwritable",
        default=None,
        help="Judge a generator even though it cannot write some of the gold outputs.",
    ),
)
