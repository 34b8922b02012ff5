"""The record of one comparison, written as `result.json`. Rates are fractions, and null where nothing was measured."""

from datetime import date, datetime
from typing import Literal

import numpy as np
from msgspec import Struct, field

from regress.gate.patch_record import Amount, Count, PatchRecord
from regress.tasks.data import Source
from regress.tasks.options import TaskName

FORMAT = 1
CONFIDENCE = 0.95  # of every interval, unless a rule asks for another

Interval = tuple[float, float]
Status = Literal["pass", "fail", "inconclusive"]
Severity = Literal["block", "warn"]


class Score(Struct, kw_only=True):
    old: float | None
    new: float | None
    delta: float | None
    retention: float | None  # new over old
    intervals: dict[str, Interval] = field(default_factory=dict)


class Metric(Score, kw_only=True, omit_defaults=True):
    level: Literal["part", "whole"]
    noun: str
    total: int
    old_correct: int
    new_correct: int
    old_wrong: int
    new_wrong: int
    negative_flips: int
    positive_flips: int
    nfr: float | None
    pfr: float | None
    nfi: float | None
    # Where the task has spans or edits: those that new makes, old did not, and gold does not have.
    spurious: int | None = None
    spurious_rate: float | None = None
    # At whole level: malformed outputs, and the exact two-sided test of "both models are as accurate".
    old_invalid: int | None = None
    new_invalid: int | None = None
    newly_invalid: int | None = None
    invalid_rate: float | None = None
    p_value: float | None = None


class Timing(Struct):
    """One model's turns. Turns with the same place in two models' timings were taken one right after the other."""

    words: list[Count]  # in each turn of full batches
    seconds: list[Amount]  # that each of those turns took
    latencies_ms: list[list[Amount]]  # of each input in each turn of single inputs

    @property
    def words_per_second(self) -> float:
        return sum(self.words) / sum(self.seconds)

    def latency_ms(self, percentile: float) -> float:
        return float(np.percentile(self.latencies_ms, percentile))


class Footprint(Struct, kw_only=True, omit_defaults=True):
    """What one model costs to run. A figure that was not measured is left out."""

    words_per_second: Amount | None = None
    latency_p50_ms: Amount | None = None
    latency_p95_ms: Amount | None = None
    size_mb: Amount | None = None
    parameters: Count | None = None
    peak_memory_mb: Amount | None = None
    peak_gpu_memory_mb: Amount | None = None
    timing: Timing | None = None  # kept so that a later rule can ask for another confidence


class Cost(Struct, kw_only=True, omit_defaults=True):
    """Each ratio is new's figure over old's. Empty if nothing asked for costs."""

    speedup: Amount | None = None
    latency_p50_ratio: Amount | None = None
    latency_p95_ratio: Amount | None = None
    size_ratio: Amount | None = None
    parameter_ratio: Amount | None = None
    memory_ratio: Amount | None = None
    gpu_memory_ratio: Amount | None = None
    intervals: dict[str, Interval] = field(default_factory=dict)
    old: Footprint | None = None
    new: Footprint | None = None

    def __post_init__(self) -> None:
        timings = [side.timing for side in (self.old, self.new) if side and side.timing]
        batches = {len(turns) for timing in timings for turns in (timing.words, timing.seconds)}
        singles = {(len(timing.latencies_ms), len(turn)) for timing in timings for turn in timing.latencies_ms or [[]]}
        if timings and (len(batches) > 1 or len(singles) > 1 or min(*batches, min(singles)[0]) < 2):
            raise ValueError("the models' timed turns do not pair up")


class Slice(Struct):
    field: str
    value: str
    examples: int
    metrics: dict[str, Metric]
    regressed: dict[str, float]  # metric -> p-value, corrected for every slice tried; only those below 0.05


class Pattern(Struct):
    """Negative flips of one kind. `new` is another label, or a note in brackets."""

    metric: str
    gold: str
    new: str
    flips: int


class Rule(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A limit on one figure. Limits on rates carry `%`."""

    name: str | None = None
    metric: str
    tasks: list[TaskName] | None = None  # the rule holds for these alone
    slice: dict[str, str | list[str]] = field(default_factory=dict)
    each: str | None = None
    min_examples: int | None = None
    min: str | None = None
    max: str | None = None
    confidence: str | None = None
    severity: Severity = "block"


class Checks(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A rules file."""

    suite: str | None = None
    rules: list[Rule]


class RuleOutcome(Struct, kw_only=True):
    name: str  # unique in a result
    rule: int  # its place among the rules; a rule with `each` has several outcomes
    metric: str
    slice: dict[str, list[str]]
    examples: int
    status: Status
    severity: Severity
    is_rate: bool
    value: float | None  # with the waivers
    value_without_waivers: float | None
    min: float | None
    max: float | None
    confidence: float | None  # set when the interval decides
    interval: Interval | None
    more_examples: int | None  # about how many would settle an inconclusive rule

    @property
    def blocks(self) -> bool:
        return self.severity == "block" and self.status != "pass"


class Waiver(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One accepted flip."""

    example: str
    output: str  # the fingerprint of the example with its wrong output
    flip: str = ""  # for the reviewer; nothing depends on it
    reason: str
    owner: str
    expires: date  # the last day that it holds


class WaiverOutcome(Struct):
    waiver: Waiver
    # Any but `active` is stale.
    status: Literal["active", "expired", "output changed", "no longer flips", "no such example", "must-pass"]


class Waived(Struct):
    """The figures with the active waivers. Those at the top of the result are without."""

    file: str
    waivers: list[WaiverOutcome]
    metrics: dict[str, Metric]
    scores: dict[str, Score]


class SuiteRecord(Struct):
    name: str
    hash: str
    examples: int
    frozen: bool
    punctuation: Literal["exclude", "include"]


class ChecksRecord(Struct):
    name: str
    hash: str
    content: Checks


class Patch(Struct, kw_only=True):
    """What `--patch` built. It has no bearing on the verdict of the result that holds it."""

    file: str
    tuning: PatchRecord
    result: "Result | None" = None  # of the patched decoder against the old model; null if none was written
    repaired: dict[str, int] = field(default_factory=dict)  # by metric: new's negative flips that it gets right


class Result(Struct, kw_only=True):
    format: int = FORMAT
    task: TaskName
    verdict: Status
    reason: str
    notices: list[str]  # shown before all else
    metrics: dict[str, Metric]
    scores: dict[str, Score]
    cost: Cost
    rules: list[RuleOutcome]
    slices: list[Slice]
    patterns: list[Pattern]
    waived: Waived | None
    patch: Patch | None = None
    conventions: dict[str, str]
    old: Source
    new: Source
    suite: SuiteRecord
    checks: ChecksRecord
    versions: dict[str, str]
    created: datetime
    command: str = ""
    run_hash: str = ""  # of `run.jsonl`, which holds every example and output

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def with_patched(self) -> list["Result"]:
        return [self, self.patch.result] if self.patch and self.patch.result else [self]

    @property
    def first_metric(self) -> tuple[str, Metric]:
        """The one that stands for the task where there is room for only one."""
        return next(iter(self.metrics.items()))
