"""Whether a saved result vouches for the model that is about to ship."""

from msgspec import structs

from regress.config import Config
from regress.errors import RegressError
from regress.gate.outcomes import verdict_of
from regress.gate.result import Result
from regress.gate.rules import read_checks
from regress.gate.waivers import expired_since
from regress.running.sources import fingerprint
from regress.tasks.suite import load_suite

_SHORT_HASH = len("sha256:") + 12


def objections(result: Result, model: str, config: Config, suite: str | None, checks: str | None) -> list[str]:
    actual = fingerprint(model, config.side("new"))
    if actual is None or result.new.hash is None:
        name = model if actual is None else result.new.name
        raise RegressError(f"{name} has no fingerprint, so its bytes cannot be verified. Have its factory declare one.")
    found = []
    if not result.passed or not result.rules or verdict_of(result.rules) != "pass":
        found.append(f"The gate did not pass {result.new.name}: {result.reason}")
    for waiver in expired_since(result)[:1]:
        found.append(
            f"It was judged with a waiver for {waiver.example}, which ran out on {waiver.expires}. Compare again."
        )
    if actual != result.new.hash:
        judged = f"{result.new.name} ({result.new.hash[:_SHORT_HASH]})"
        hint = " It is that run's old model." if actual == result.old.hash else ""
        if result.new.kind == "predictions":
            hint += " The gate saw a file of predictions, which vouches for no model."
        found.append(f"{model} ({actual[:_SHORT_HASH]}) is not what was judged, {judged}.{hint}")
    if suite is not None:
        options = config.read_options()
        if load_suite(suite, structs.replace(options, task=options.task or result.task)).hash != result.suite.hash:
            found.append(f"{suite} is not the suite that it was judged on ({result.suite.name}).")
    if checks is not None and read_checks(checks)[0].hash != result.checks.hash:
        found.append(f"{checks} does not hold the rules that it was judged by ({result.checks.name}).")
    return found
