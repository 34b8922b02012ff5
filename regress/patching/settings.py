"""What tuning chooses."""

import math

from msgspec import Struct

from regress.models.candidates import Proposal


class Bcr(Struct, frozen=True, tag="bcr", tag_field="method", forbid_unknown_fields=True):
    proposal: Proposal

    @property
    def name(self) -> str:
        how = self.proposal
        return how.method + (f", p {how.p:g}" if how.p else f", k {how.k}" if how.k else "")


class Risk(Struct, frozen=True, tag="risk", tag_field="method", forbid_unknown_fields=True):
    weight: float  # of the new model's log-probabilities; the old one's have the rest
    penalty: float  # how many more errors a flip costs than any other error
    tree_worth: float = 30.0  # in arcs, of a dependency tree that is wholly right

    @property
    def name(self) -> str:
        return f"weight {self.weight:g}, penalty {self.penalty:g}"

    @property
    def log_odds(self) -> float:
        """How much likelier than the old output another must be, to be worth the risk."""
        return math.log1p(self.penalty)


Setting = Bcr | Risk
