"""A rule's limits and confidence, from text to numbers. One that could be read in two ways is refused."""

import re
from fractions import Fraction
from typing import Literal

from regress.gate.result import Rule

Unit = Literal["rate", "ratio", "count"]
_NUMBER = re.compile(r"([-+]?(?:[0-9]{1,18}\.?[0-9]{0,18}|\.[0-9]{1,18})) *(%?)")
_EXAMPLES = {"rate": "2.5%", "ratio": "1.5", "count": "10"}


class RuleError(Exception):
    """Its arguments are the rule's key at fault, the problem and the remedy."""


def read_limits(rule: Rule, figure: str, unit: Unit) -> tuple[float | None, float | None]:
    low, high = (_limit(key, getattr(rule, key), figure, unit) for key in ("min", "max"))
    if low is None and high is None:
        raise RuleError("metric", "this rule has no limit.", "Add `min` or `max`.")
    if low is not None and high is not None and low > high:
        raise RuleError("min", "`min` is above `max`, so no model could pass.", "Swap them.")
    return low, high


def _limit(key: str, text: str | None, figure: str, unit: Unit) -> float | None:
    if text is None:
        return None
    if not (match := _NUMBER.fullmatch(text.strip().replace("−", "-"))):
        raise RuleError(key, f"`{text}` is not a number.", f"Write it as {_EXAMPLES[unit]}.")
    number, percent = Fraction(match[1]), bool(match[2])
    if unit == "rate" and number and not percent:
        readings = f"{text}% or {float(number * 100):g}%"
        raise RuleError(key, f"`{text}` could mean {readings}.", f"`{figure}` is a rate: write its limit with %.")
    if percent and number and unit == "count":
        raise RuleError(key, f"`{figure}` is a count, not a rate.", "Write its limit without %.")
    if percent and number and figure == "cost.speedup":
        readings = f"{float(number / 100):g} or {float(1 + number / 100):g} times as fast"
        raise RuleError(key, f"`{text}` could mean {readings}.", "Write its limit without %.")
    if number < 0 and not figure.endswith(".delta"):
        raise RuleError(key, f"`{figure}` is never negative.", "To limit a drop, use `delta`.")
    return float(number / 100 if percent else number)


def read_confidence(text: str | None) -> float | None:
    confidence = _limit("confidence", text, "confidence", "rate")
    if confidence is not None and not 0.5 <= confidence <= 0.999:
        raise RuleError("confidence", f"a confidence of {text} is out of range.", "Use from 50% to 99.9%.")
    return confidence
