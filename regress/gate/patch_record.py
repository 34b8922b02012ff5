"""How a patch was tuned and what it costs. Every figure here is from dev data. Rates are fractions."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# Measurements cannot be worked out again from a saved run, so they are checked as they are read.
Rate = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Count = Annotated[int, Meta(ge=0, le=10**15)]
PatchMethod = Literal["bcr", "risk"]


class Point(Struct, kw_only=True):
    """How one decoder did on the tuned metric. `nfr` is against the old model."""

    name: str  # for people, such as "dropout, p 0.2"
    accuracy: Rate
    nfr: Rate
    nfi: Rate | None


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

    latency: Amount  # the median, for a single input
    new_latency: Amount
    slowdown: Amount  # in batches: the patch's time over the new model's
    size: Count  # bytes on disk
    new_size: Count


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
