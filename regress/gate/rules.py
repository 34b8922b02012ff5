"""Read a rules file, and check it against the suite before any model runs."""

from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from regress.errors import suggest
from regress.files import hash_bytes, shipped
from regress.gate import costs
from regress.gate.flips import Selection
from regress.gate.limits import RuleError, read_confidence, read_limits
from regress.gate.result import Checks, ChecksRecord, Rule, Severity
from regress.gate.slices import LABEL, EmptySliceError, Slicer
from regress.tasks.data import Suite
from regress.tasks.identity import canonical
from regress.tasks.metadata import MUST_PASS, field_name
from regress.tasks.scoring import Scorer
from regress.yaml_files import YamlFile

PACKS = shipped("checks", "checks")

COST = "cost"
SCORE_FIELDS = ("old", "new", "delta", "retention")
RATES = (*SCORE_FIELDS, "nfr", "pfr", "nfi", "spurious_rate", "invalid_rate")
_COUNTS = ("total", "old_correct", "new_correct", "old_wrong", "new_wrong", "negative_flips", "positive_flips")
_METRIC_FIELDS = (*SCORE_FIELDS, "nfr", "pfr", "nfi", *_COUNTS)
_SPURIOUS_FIELDS = ("spurious", "spurious_rate")
_INVALID_FIELDS = ("old_invalid", "new_invalid", "newly_invalid", "invalid_rate")
_MIN_HASH_DIGITS = 8


@dataclass(frozen=True)
class Check:
    """One limit on one figure of one slice."""

    name: str
    rule: int
    target: str  # a metric, a score or `COST`
    field: str
    slice: dict[str, list[str]]
    selection: Selection | None
    min: float | None
    max: float | None
    confidence: float | None
    severity: Severity


def read_checks(name: str) -> tuple[ChecksRecord, YamlFile]:
    """A rules file, or the pack of that name."""
    is_pack = name.isidentifier() and not Path(name).is_file() and (PACKS / f"{name}.yaml").is_file()
    return read_pack(name) if is_pack else _read(name, Path(name))


def read_pack(name: str) -> tuple[ChecksRecord, YamlFile]:
    return _read(f"the {name} pack", PACKS / f"{name}.yaml")


def _read(name: str, path: Path) -> tuple[ChecksRecord, YamlFile]:
    file = YamlFile(path)
    content = file.load(Checks)
    return ChecksRecord(name, rules_hash(content), content), file


def rules_hash(content: Checks) -> str:
    return hash_bytes(canonical(content))


def resolve(content: Checks, file: YamlFile, suite: Suite, scorer: Scorer, slicer: Slicer) -> list[Check]:
    if content.suite is not None:
        digits = content.suite.lower().removeprefix("sha256:")
        if len(digits) < _MIN_HASH_DIGITS:
            remedy = f"Give at least {_MIN_HASH_DIGITS} digits of the hash that `regress freeze` prints."
            raise file.error("$.suite", f"`{content.suite}` is too short for a suite's hash.", remedy)
        if not suite.hash.startswith(f"sha256:{digits}"):
            problem = f"these rules hold for the suite {content.suite}, but {suite.path} is {suite.hash[:19]}."
            raise file.error("$.suite", problem, "Use that suite, or calibrate the rules again on this one.")
    for number, rule in enumerate(content.rules):
        if rule.tasks == []:
            raise file.error(f"$.rules[{number}].tasks", "the list of tasks is empty.", "Name one, or remove the key.")
    rules = {number: rule for number, rule in enumerate(content.rules) if not rule.tasks or suite.task in rule.tasks}
    if not any(rule.severity == "block" for rule in rules.values()):
        remedy = f"Add one that holds for the {suite.task} task, without `severity: warn`."
        raise file.error("$.rules", "no rule can block, so every model would pass.", remedy)
    checks: list[Check] = []
    for number, rule in rules.items():
        try:
            is_cost = rule.metric.partition(".")[0] == COST
            checks += [_cost_check(rule, number)] if is_cost else _checks_of(rule, number, scorer, slicer)
        except RuleError as error:
            key, problem, remedy = error.args
            raise file.error(f"$.rules[{number}].{key}", problem, remedy) from None
        except EmptySliceError as error:
            raise file.error(f"$.rules[{number}].{'slice' if rule.slice else 'each'}", *error.args) from None
    if slicer.has_tag(MUST_PASS):
        metric = f"{list(scorer.units)[-1]}.new_wrong"
        rule = Rule(name="must-pass examples", metric=metric, slice={"tag": MUST_PASS}, max="0")
        checks += _checks_of(rule, len(content.rules), scorer, slicer)
    return _with_unique_names(checks)


def _with_unique_names(checks: list[Check]) -> list[Check]:
    """Test reports drop a test whose name repeats, and it might be the one that failed."""
    named: dict[str, Check] = {}
    for check in checks:
        names = chain([check.name], (f"{check.name} ({copy})" for copy in count(2)))
        name = next(name for name in names if name not in named)
        named[name] = replace(check, name=name)
    return list(named.values())


def _checks_of(rule: Rule, number: int, scorer: Scorer, slicer: Slicer) -> list[Check]:
    target, field = _figure(rule.metric, scorer)
    low, high = read_limits(rule, f"{target}.{field}", "rate" if field in RATES else "count")
    if rule.confidence is not None and field not in RATES:
        raise RuleError("confidence", f"`{field}` is a count, and has no interval.", "Use a rate, such as `nfr`.")
    confidence = read_confidence(rule.confidence)

    slices = _slices_of(rule, slicer)
    if LABEL in slices[0] and slicer.narrows_parts(LABEL) and (target in scorer.scores or field in _SPURIOUS_FIELDS):
        remedy = f"Use a rate on gold's units, such as `{scorer.labelled_metric}.nfr`."
        raise RuleError("metric", f"`{rule.metric}` is not counted by gold's label.", remedy)

    checks, sizes = [], scorer.units[target].sizes if target in scorer.units else None
    for conditions in slices:
        selection = slicer.select(conditions) if conditions else None
        examples = selection.examples if selection else slice(None)
        has_units = sizes is None or sizes[examples].any() or field == "spurious"
        if has_units and (selection is None or len(selection.examples) >= max(rule.min_examples or 1, 1)):
            where = ", ".join(f"{key}={' or '.join(values)}" for key, values in conditions.items())
            name = rule.name or f"{target}.{field}"
            name += f" [{where}]" if where and (rule.each or not rule.name) else ""
            checks.append(
                Check(name, number, target, field, conditions, selection, low, high, confidence, rule.severity)
            )
    if not checks:
        problem = (
            f"`{rule.metric}` has no data: {'its slice' if slices[0] else 'the suite'} has nothing that it counts."
        )
        raise RuleError("slice", problem, "Add such examples, or use rules without it.")
    return checks


def _slices_of(rule: Rule, slicer: Slicer) -> list[dict[str, list[str]]]:
    base = {field_name(key): [values] if isinstance(values, str) else values for key, values in rule.slice.items()}
    if len(base) < len(rule.slice):
        raise RuleError("slice", "a field is named twice, in two spellings.", "List its values under one name.")
    if not all(base.values()):
        raise RuleError("slice", "a list of values is empty.", "Name a value.")
    if rule.min_examples is not None and rule.each is None:
        raise RuleError("min_examples", "`min_examples` only applies with `each`.", "Remove it.")
    if rule.each is None:
        return [base]
    each = field_name(rule.each)
    return [base | {each: [value]} for value in base.get(each) or slicer.field(each).values]


def _cost_check(rule: Rule, number: int) -> Check:
    field = rule.metric.partition(".")[2]
    if field not in costs.FIELDS:
        valid = [f"{COST}.{name}" for name in costs.FIELDS]
        raise RuleError("metric", f"unknown metric `{rule.metric}`.", suggest(rule.metric, valid))
    for key in ("slice", "each", "min_examples"):
        if getattr(rule, key) not in (None, {}):
            raise RuleError(key, "costs are measured on the whole suite.", f"Remove `{key}`.")
    if rule.confidence is not None and costs.FIELDS[field].measurement != "time":
        raise RuleError("confidence", f"`{rule.metric}` is measured once, and has no interval.", "Remove `confidence`.")
    low, high = read_limits(rule, rule.metric, "ratio" if costs.is_ratio(field) else "count")
    name, confidence = rule.name or rule.metric, read_confidence(rule.confidence)
    return Check(name, number, COST, field, {}, None, low, high, confidence, rule.severity)


def _figure(metric: str, scorer: Scorer) -> tuple[str, str]:
    """The metric or score, and its field. `part` and `whole` stand for the task's first metric at that level."""
    fields: dict[str, tuple[str, ...]] = dict.fromkeys(scorer.scores, SCORE_FIELDS)
    aliases = {"part": next(iter(scorer.units))}
    for name, units in scorer.units.items():
        spurious = _SPURIOUS_FIELDS if scorer.counts_spurious else ()
        fields[name] = _METRIC_FIELDS + (_INVALID_FIELDS if units.level == "whole" else spurious)
        aliases.setdefault(units.level, name)
    target, _, field = metric.partition(".")
    target = aliases.get(target, target)
    if field not in fields.get(target, ()):
        valid = [f"{name}.{field}" for name in ([target] if target in fields else fields) for field in fields[name]]
        raise RuleError("metric", f"unknown metric `{metric}`.", suggest(f"{target}.{field or 'nfr'}", valid))
    return target, field
