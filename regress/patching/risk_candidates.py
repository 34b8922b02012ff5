"""Risk decoding for any model that can score: each difference between the two outputs goes one way or the other."""

import math
from collections.abc import Sequence
from typing import Any

from regress.patching.differences import Differences, differences
from regress.patching.members import Members
from regress.patching.settings import Risk


class CandidateEvidence:
    def __init__(self, members: Members, inputs: Sequence[Any]) -> None:
        new_answers, old_answers = members.new.predict(inputs), members.old.predict(inputs)
        self.outputs = [answer.output for answer in new_answers]
        self.was_cut = [new.truncated or old.truncated for new, old in zip(new_answers, old_answers, strict=True)]
        found = {
            index: differences(members.new.task, item, old.output, new.output)
            for index, (item, old, new) in enumerate(zip(inputs, old_answers, new_answers, strict=True))
            if old.output != new.output and not members.has_added_label(new.output)
        }
        disputed = [inputs[index] for index in found]
        pools = [[each.new, *(each.reverted([group]) for group in range(each.count))] for each in found.values()]
        by_new = members.new.score(disputed, pools)
        by_old = members.old.score(disputed, pools) if members.old.offers else by_new
        # An output that the old model could never give is what the update added, so it stays.
        self.disputes = [
            (index, each, _changes(new_scores), _changes(old_scores))
            for (index, each), new_scores, old_scores in zip(found.items(), by_new, by_old, strict=True)
            if math.isfinite(new_scores[0] + old_scores[0])
        ]

    def decode(self, setting: Risk) -> list[Any]:
        outputs = list(self.outputs)
        for index, found, by_new, by_old in self.disputes:
            gains = [
                setting.weight * new + (1 - setting.weight) * old + setting.log_odds
                for new, old in zip(by_new, by_old, strict=True)
            ]
            outputs[index] = _with_gains(found, gains)
        return outputs


def _changes(scores: Sequence[float]) -> list[float]:
    """What reverting each group does to the score."""
    return [score - scores[0] for score in scores[1:]]


def _with_gains(found: Differences, gains: Sequence[float]) -> Any:
    """Revert each group that gains. Should they not fit together, the least useful ones stay as they are."""
    groups = sorted((group for group, gain in enumerate(gains) if gain > 0), key=lambda group: -gains[group])
    while (output := found.reverted(sorted(groups))) is None:
        groups.pop()
    return output
