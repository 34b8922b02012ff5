"""How a patch was tuned and what it costs. Every figure here is from dev data. Rates are fractions."""

from typing import Literal

from msgspec import Struct

PatchMethod = Literal["bcr", "risk"]


class Point(Struct, kw_only=True):
    """How one decoder did on the tuned metric. `nfr` is against the old model."""

    name: str  # for people, such as "dropout, p 0.2"
    accuracy: float
    nfr: float
    nfi: float | None


class Tried(Point, kw_only=True):
    method: PatchMethod
    meets_goal: bool  # with the margin
    on_frontier: bool  # no other setting of its method is both as accurate and has fewer flips
    chosen: bool


class Analysis(Struct, kw_only=True):
    """What limits BCR: its candidates, or its re-ranker."""

    candidates: str  # how they were found
    rerankers: list[Point]  # the old model, an oracle for the fewest flips and an oracle for accuracy
    by_count: dict[int, Point]  # for so many candidates


class PatchCost(Struct, kw_only=True):
    """Of the patched decoder, and of the new model alone. Times are in seconds."""

    latency: float  # the median, for a single input
    new_latency: float
    slowdown: float  # in batches: the patch's time over the new model's
    size: int  # bytes on disk
    new_size: int


class PatchRecord(Struct, kw_only=True):
    dev: str
    dev_hash: str
    examples: int  # that it was tuned on
    overlap: int  # dev examples that were left out because the suite has them too
    metric: str
    goal: str  # a phrase, such as "the fewest flips that keep 80% of the gain"
    old: Point
    new: Point
    tried: list[Tried]
    notices: list[str]  # sentences that every report shows, such as why no setting was chosen
    gain_kept: float | None = None  # of the chosen setting; None if the update has no gain
    cost: PatchCost | None = None  # None if no patch was written
    analysis: Analysis | None = None

    @property
    def chosen(self) -> Tried | None:
        return next((point for point in self.tried if point.chosen), None)
