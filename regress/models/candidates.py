"""What a model may offer beside `predict`: to `score` given outputs, and to `propose` outputs of its own.

Outputs are those of `regress.tasks.data`, never token ids, so any model can score what any other proposes.
A score is the natural logarithm of a probability.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, get_args, runtime_checkable

from regress.errors import RegressError, suggest

Method = Literal["beam", "top-k", "top-p", "k-best", "dropout"]
STEPWISE: tuple[Method, ...] = ("beam", "top-k", "top-p", "dropout")  # for a model that writes one step at a time
FACTORED: tuple[Method, ...] = ("k-best", "dropout")  # for one that scores each part by itself


class Candidate(NamedTuple):
    output: Any
    score: float  # what `score` gives it; with dropout, what the thinned network gave it


@dataclass(frozen=True)
class Proposal:
    """How to find candidates."""

    method: Method
    count: int = 10  # the most for one input: the beam's width, or the number of samples
    k: int | None = None  # for top-k
    p: float | None = None  # for top-p, the probability kept; for dropout, its rate
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise RegressError(f"There is no method `{self.method}`.\n{suggest(self.method, get_args(Method))}")
        needs = {"top-k": "k", "top-p": "p", "dropout": "p"}.get(self.method)
        for name, value in {"k": self.k, "p": self.p}.items():
            if name == needs and value is None:
                raise RegressError(f"The method `{self.method}` needs `{name}`.\nGive it a value.")
            if name != needs and value is not None:
                raise RegressError(f"The method `{self.method}` has no `{name}`.\nLeave it out.")
        for name, value, least in [("count", self.count, 1), ("k", self.k, 1), ("seed", self.seed, 0)]:
            if value is not None and (not isinstance(value, int) or value < least):
                raise RegressError(f"`{name}` cannot be {value!r}.\nGive a whole number, {least} or more.")
        if self.p is not None and not (0 < self.p < 1 or (self.p == 1 and self.method == "top-p")):
            raise RegressError(f"`p` cannot be {self.p!r}.\nGive a fraction between 0 and 1.")

    def require_one_of(self, methods: Sequence[Method]) -> None:
        if self.method not in methods:
            raise RegressError(f"This model cannot propose by `{self.method}`.\nChoose from: {', '.join(methods)}.")


@runtime_checkable
class Scorer(Protocol):
    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]:
        """The score of each of each input's outputs. One that the model could never give has minus infinity."""


@runtime_checkable
class Proposer(Protocol):
    @property
    def methods(self) -> tuple[Method, ...]:
        """Those that it can propose by."""

    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
        """For each input, distinct candidates, the best first. They do not depend on the other inputs."""


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each output once, with its highest score, the best first."""
    best: dict[Any, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.output, candidate)
    return list(best.values())
