"""What the user asks of a patch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from regress.errors import RegressError
from regress.models.candidates import Method, Proposal

DEFAULT_KEEP_GAIN = 0.8
# The values that the paper tries.
_TRIED_P: dict[str, tuple[float, ...]] = {"dropout": (0.1, 0.2, 0.3, 0.4), "top-p": (0.8, 0.85, 0.9, 0.95)}
_TRIED_K = (5, 10, 50, 100)


@dataclass(frozen=True, kw_only=True)
class PatchOptions:
    """Each field is a flag of `regress patch`. Rates are fractions."""

    method: Literal["auto", "bcr", "risk"] = "auto"
    metric: str | None = None  # by default, the task's first
    keep_gain: float | None = None
    min_accuracy: float | None = None
    max_nfr: float | None = None
    analysis: bool = False
    dev_references: tuple[str, ...] = ()  # corrected texts, line by line with a dev file of sources

    # For BCR.
    candidates: Method | None = None  # by default, dropout
    count: int | None = None
    p: float | None = None
    k: int | None = None
    seed: int = 0
    rerankers: tuple[tuple[str, float], ...] = ()  # models in the old one's place, and their weights

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "PatchOptions":
        """From flags as they are typed. None is one that was not given."""
        values = {name: value for name, value in given.items() if value is not None}
        for name in values.keys() & {"keep_gain", "min_accuracy", "max_nfr"}:
            values[name] = _parse_rate(f"--{name.replace('_', '-')}", str(values[name]), name == "keep_gain")
        for name in values.keys() & {"rerankers", "dev_references"}:
            several = values[name] if isinstance(values[name], list | tuple) else [values[name]]
            values[name] = tuple(map(str, several))
        values["rerankers"] = tuple(map(_parse_reranker, values.get("rerankers", ())))
        return cls(**values)

    def __post_init__(self) -> None:
        if self.method not in ("auto", "bcr", "risk"):
            raise RegressError(f"There is no method `{self.method}`.\nChoose from: auto, bcr, risk.")
        for flag in ("candidates", "count", "p", "k", "rerankers", "analysis"):
            if self.method == "risk" and getattr(self, flag):
                raise RegressError(
                    f"`--{flag.replace('rerankers', 'reranker')}` is for BCR.\nLeave out `--method risk`."
                )
        self.proposals()

    @property
    def sets_goal(self) -> bool:
        return (self.keep_gain, self.min_accuracy, self.max_nfr) != (None, None, None)

    def proposals(self) -> list[Proposal]:
        """Those that tuning tries."""
        method = self.candidates or "dropout"
        ps = [self.p] if self.p is not None else _TRIED_P.get(method, [None])
        ks = [self.k] if self.k is not None or method != "top-k" else _TRIED_K
        return [Proposal(method, self.count or Proposal.count, k, p, self.seed) for p in ps for k in ks]


def _parse_rate(flag: str, text: str, may_pass_100: bool) -> float:
    """A rate carries `%`, as in a rule."""
    match = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) *(%?)", text.strip())
    if match and not match[2] and float(match[1]):
        readings = f"{match[1]}% or {float(match[1]) * 100:g}%"
        raise RegressError(f"`{flag} {text}` could mean {readings}.\nWrite it with %.")
    if not match or (float(match[1]) > 100 and not may_pass_100):
        raise RegressError(f"`{flag} {text}` is not a rate from 0% to 100%.\nWrite it like 2.5%.")
    return float(match[1]) / 100


def _parse_reranker(text: str) -> tuple[str, float]:
    """`MODEL`, or `MODEL=WEIGHT`."""
    match = re.fullmatch(r"(.+)=([-+]?[0-9]*\.?[0-9]+)", text)
    if match and float(match[2]) <= 0:
        raise RegressError(f"The weight in `--reranker {text}` is not positive.\nGive one such as 0.5.")
    return (match[1], float(match[2])) if match else (text, 1.0)
