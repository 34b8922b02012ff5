"""Figures and outcomes in words, the same in every report."""

import math
from collections.abc import Sequence

from regress.gate import costs
from regress.gate.result import Interval, Pattern, RuleOutcome

HEADLINES = {"pass": "PASSED", "fail": "BLOCKED", "inconclusive": "BLOCKED (inconclusive)"}


def percent(value: float | None, signed: bool = False, apart_from: Sequence[float | None] = ()) -> str:
    """Two decimals, or as many as it takes not to look like 0%, 100% or one of the limits when it is not."""
    if value is None:
        return "n/a"
    others = [other for other in (0.0, 1.0, *apart_from) if other is not None and other != value]
    digits = 2
    while digits < 10 and any(round(100 * value, digits) == round(100 * other, digits) for other in others):
        digits += 1
    return f"{100 * value:{'+' if signed and value else ''}.{digits}f}%"


def amount(value: float | None, apart_from: Sequence[float | None] = ()) -> str:
    """Three digits, or as many as it takes not to look like one of the limits when it is not."""
    if value is None:
        return "n/a"
    others = [other for other in apart_from if other is not None and other != value]
    digits = max(2 - math.floor(math.log10(value)), 0) if value > 0 and not isinstance(value, int) else 0
    while digits < 10 and any(round(value, digits) == round(other, digits) for other in others):
        digits += 1
    return f"{value:,.{digits}f}"


def times(ratio: float | None, apart_from: Sequence[float | None] = ()) -> str:
    return "n/a" if ratio is None else f"{amount(ratio, apart_from)}×"


def ratio_interval_text(interval: Interval | None) -> str:
    return " to ".join(map(times, interval or ()))


def interval_text(interval: Interval | None, signed: bool = False) -> str:
    return f"{percent(interval[0], signed)} to {percent(interval[1], signed)}" if interval else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def status_text(outcome: RuleOutcome) -> str:
    return "warn" if outcome.severity == "warn" and outcome.status != "pass" else outcome.status


def value_text(outcome: RuleOutcome, value: float | None) -> str:
    if outcome.is_rate:
        return percent(value, outcome.metric.endswith(".delta"), (outcome.min, outcome.max))
    if field := cost_field(outcome):
        return (times if costs.is_ratio(field) else amount)(value, (outcome.min, outcome.max))
    return f"{value:,.0f}"


def cost_field(outcome: RuleOutcome) -> str | None:
    target, _, field = outcome.metric.partition(".")
    return field if target == "cost" else None


def rule_interval_text(outcome: RuleOutcome) -> str:
    if cost_field(outcome):
        return " to ".join(value_text(outcome, end) for end in outcome.interval or ())
    return interval_text(outcome.interval, outcome.metric.endswith(".delta"))


def limit_text(outcome: RuleOutcome) -> str:
    limits = [
        f"{words} {100 * limit:.10g}%" if outcome.is_rate else f"{words} {limit:,.10g}"
        for words, limit in (("at least", outcome.min), ("at most", outcome.max))
        if limit is not None
    ]
    return " and ".join(limits) + (f" with {100 * outcome.confidence:g}% confidence" if outcome.confidence else "")


def outcome_text(outcome: RuleOutcome) -> str:
    """One sentence, such as "uas.nfr is 3.40%, and must be at most 3%."."""
    subject = outcome.name if outcome.name.startswith(outcome.metric) else f"{outcome.name}: {outcome.metric}"
    figure = value_text(outcome, outcome.value)
    if outcome.confidence and outcome.interval:
        figure += f" ({rule_interval_text(outcome)})"
    if outcome.value != outcome.value_without_waivers:
        figure += f" ({value_text(outcome, outcome.value_without_waivers)} without waivers)"
    sentence = (
        f"{subject} is {figure}, and {'must' if outcome.severity == 'block' else 'should'} be {limit_text(outcome)}."
    )
    if outcome.status != "inconclusive":
        return sentence
    if cost_field(outcome):
        return f"{sentence} A quieter machine, or a higher --cost-seconds, may settle it."
    if outcome.more_examples is None:
        return f"{sentence} It is on the limit, so more examples may not settle it."
    return f"{sentence} About {plural(outcome.more_examples, 'more example')} would settle it."


def reason_text(outcomes: Sequence[RuleOutcome]) -> str:
    blocking = sorted((outcome for outcome in outcomes if outcome.blocks), key=lambda outcome: outcome.status != "fail")
    if blocking:
        others = len(blocking) - 1
        more = f" {plural(others, 'more rule')} also {'blocks' if others == 1 else 'block'}." if others else ""
        return outcome_text(blocking[0]) + more
    if warnings := sum(outcome.status != "pass" for outcome in outcomes):
        return (
            f"No rule blocks the new model, but there {'is' if warnings == 1 else 'are'} {plural(warnings, 'warning')}."
        )
    return "The new model keeps to " + (f"all {len(outcomes):,} rules." if len(outcomes) > 1 else "the rule.")


def pattern_text(pattern: Pattern | tuple[str, str]) -> str:
    gold, new = (pattern.gold, pattern.new) if isinstance(pattern, Pattern) else pattern
    return f"{gold} → {new}"
