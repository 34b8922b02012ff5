"""`regress calibrate`."""

import re
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import click

from regress.cli.model_options import model_options
from regress.cli.read_options import read_options
from regress.errors import InputError, RegressError
from regress.reports.escaping import for_terminal


def _rate(ctx: click.Context, param: click.Parameter, text: str) -> float:
    if not re.fullmatch(r"[0-9.]+%", text):
        raise click.BadParameter("write it with %, such as 5%.")
    return float(click.FloatRange(0.1, 50)(text[:-1], param, ctx)) / 100


@click.command("calibrate")
@click.argument("models", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="The rules file to write.")
@click.option(
    "--false-blocks", default="5%", callback=_rate, metavar="RATE", help="How often a mere retrain may be blocked (5%)."
)
@click.option("--force", is_flag=True, help="Replace the file even if it holds rules of your own.")
@read_options
@model_options
def command(models: tuple[str, ...], output: Path, false_blocks: float, force: bool, **flags: Any) -> int:
    """Write rules just above the flips between retrains of one recipe.

    MODELS are two or more retrains that differ only in their seed, or their predictions. Three or more give
    steadier limits.
    """
    from regress.config import load_config
    from regress.files import write_text
    from regress.gate.calibration import figures_of, rules_text
    from regress.gate.evidence import check_baseline
    from regress.gate.flips import Flips
    from regress.gate.statistics import Resampler
    from regress.outputs import check_output
    from regress.running.sides import predict_all
    from regress.tasks import TASKS
    from regress.tasks.suite import load_suite

    if len(models) < 2:
        raise RegressError("Calibration needs at least two retrains.")
    config = load_config(**flags)
    options, model_settings = config.read_options(), config.side(None)
    suite = load_suite(config.required_suite(), options)
    if output.exists() and not force and not _is_starter(output, suite.task):
        raise InputError(
            output, "this file exists, and is not the rules that `regress init` wrote.", "Add --force to replace it."
        )
    check_output(output, [suite.path, *map(Path, models)], "input")
    predictions, sources = zip(*predict_all([(model, model_settings) for model in models], suite, options), strict=True)
    for first, second in combinations(range(len(models)), 2):
        if predictions[first].outputs == predictions[second].outputs:
            raise RegressError(
                f"{models[first]} and {models[second]} give the same outputs. Train each with its own seed."
            )

    scorer = TASKS[suite.task].scorer(suite, options)
    judgements = [scorer.judge(side.outputs) for side in predictions]
    comparisons = {
        (old, new): Flips(suite, scorer, predictions[old], predictions[new], (judgements[old], judgements[new]))
        for old, new in permutations(range(len(models)), 2)
    }
    for old, source in enumerate(sources):
        check_baseline(comparisons[old, (old + 1) % len(models)], source, model_settings.label_map.values())
    text = rules_text(figures_of(scorer, comparisons, Resampler()), len(models), suite.hash, false_blocks)
    write_text(output, text)
    click.echo(text + for_terminal(f"Wrote {output}"))
    return 0


def _is_starter(path: Path, task: str) -> bool:
    from regress.gate.rules import read_checks, read_pack

    try:
        return read_checks(str(path))[0].content.rules == read_pack(task)[0].content.rules
    except RegressError:
        return False
