"""Risk decoding: the output with the most expected right parts, less a penalty for each expected flip.

A part can only flip where the old output has it and it is right. So with `p` the chance that a part is right, from both
models, each part is worth `p`, and one that the old output has is worth `p * (1 + penalty)`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from regress.models.parsers.biaffine import BiaffineParser
from regress.patching.members import Member, Members
from regress.patching.risk_arcs import ArcEvidence
from regress.patching.risk_candidates import CandidateEvidence
from regress.patching.risk_labels import LabelEvidence
from regress.patching.settings import Risk
from regress.running.plan import in_order


class Evidence(Protocol):
    """What both models make of some inputs. Gathering it is the slow part, so tuning does that once."""

    def decode(self, setting: Risk) -> list[Any]: ...


def gather(members: Members, inputs: Sequence[Any]) -> Evidence:
    """An exact decoder needs a score for every part. It is not used where that would leave the old model's unread."""
    new, old = members.new, members.old
    if _scores_arcs(new) and (_scores_arcs(old) or not old.offers):
        return _InBatches(ArcEvidence, members, inputs)
    if new.model.profile.labels and (old.model.profile.labels or not old.offers):
        return _InBatches(LabelEvidence, members, inputs)
    return CandidateEvidence(members, inputs)


class _InBatches:
    def __init__(self, kind: Callable[[Members, list[Any]], Evidence], members: Members, inputs: Sequence[Any]) -> None:
        self.plan = members.plan(inputs)
        self.batches = [kind(members, [inputs[index] for index in batch]) for batch in self.plan]

    def decode(self, setting: Risk) -> list[Any]:
        return in_order(self.plan, (batch.decode(setting) for batch in self.batches))


def _scores_arcs(member: Member) -> bool:
    return (
        member.task == "dependency" and bool(member.offers) and member.offers.members()[0].arch == BiaffineParser.arch
    )
