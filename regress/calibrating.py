"""From retrains of one recipe to a file of rules that they pass. `gate/calibration.py` finds the limits."""

from collections.abc import Sequence
from itertools import combinations, permutations
from pathlib import Path

from regress.config import Config
from regress.errors import InputError, RegressError
from regress.files import write_text
from regress.gate.calibration import figures_of, rules_text
from regress.gate.evidence import check_baseline
from regress.gate.flips import Flips
from regress.gate.rules import read_checks, read_pack
from regress.gate.statistics import Resampler
from regress.outputs import check_output
from regress.running.sides import predict_all
from regress.tasks import TASKS
from regress.tasks.suite import load_suite


def calibrate(models: Sequence[str], output: Path, config: Config, false_blocks: float, force: bool) -> str:
    """Write the rules, and give their text."""
    if len(models) < 2:
        raise RegressError("Calibration needs at least two retrains.")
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
    return text


def _is_starter(path: Path, task: str) -> bool:
    try:
        return read_checks(str(path))[0].content.rules == read_pack(task)[0].content.rules
    except RegressError:
        return False
