"""Whether a saved result vouches for the model that is about to ship."""

from msgspec import structs

from regress.config import Config
from regress.errors import RegressError
from regress.gate.outcomes import verdict_of
from regress.gate.ranking import Ranking
from regress.gate.result import Result
from regress.gate.rules import read_checks
from regress.gate.waivers import expired_since
from regress.running.sources import fingerprint
from regress.tasks.suite import load_suite

_SHORT_HASH = len("sha256:") + 12


def verify(
    record: Result | Ranking, model: str, config: Config, suite: str | None, checks: str | None
) -> tuple[Result, list[str]]:
    """The result that judged these bytes, and every objection to shipping them.

    Each model answers for itself: the verdict of another candidate, or of a patch, neither helps it nor harms it.
    """
    results = (
        [candidate.result for candidate in record.candidates] if isinstance(record, Ranking) else record.with_patched
    )
    actual = fingerprint(model, config.side("new", model))
    if actual is None or all(result.new.hash is None for result in results):
        name = model if actual is None else results[0].new.name
        raise RegressError(f"{name} has no fingerprint, so its bytes cannot be verified. Have its factory declare one.")
    # The same bytes may have been judged twice, such as in two precisions. Then both must have passed.
    own = [result for result in results if result.new.hash == actual]
    found = [objection for result in own for objection in _against_verdict(result)]
    if not own:
        found.append(_not_judged(results, model, actual))
    result = (own or results)[0]
    return result, found + _against_terms(result, config, suite, checks)


def _against_verdict(result: Result) -> list[str]:
    found = []
    if not result.passed or not result.rules or verdict_of(result.rules) != "pass":
        found.append(f"The gate did not pass {result.new.name}: {result.reason}")
    for waiver in expired_since(result)[:1]:
        found.append(
            f"It was judged with a waiver for {waiver.example}, which ran out on {waiver.expires}. Compare again."
        )
    return found


def _not_judged(results: list[Result], model: str, actual: str) -> str:
    judged = " or ".join(f"{result.new.name} ({(result.new.hash or 'no hash')[:_SHORT_HASH]})" for result in results)
    hint = " It is that run's old model." if actual == results[0].old.hash else ""
    if any(result.new.kind == "predictions" for result in results):
        hint += " The gate saw a file of predictions, which vouches for no model."
    return f"{model} ({actual[:_SHORT_HASH]}) is not what was judged, {judged}.{hint}"


def _against_terms(result: Result, config: Config, suite: str | None, checks: str | None) -> list[str]:
    found = []
    if suite is not None:
        options = config.read_options()
        if load_suite(suite, structs.replace(options, task=options.task or result.task)).hash != result.suite.hash:
            found.append(f"{suite} is not the suite that it was judged on ({result.suite.name}).")
    if checks is not None and read_checks(checks)[0].hash != result.checks.hash:
        found.append(f"{checks} does not hold the rules that it was judged by ({result.checks.name}).")
    return found
