"""Choose a corrector's thresholds on dev."""

from itertools import product

from msgspec.structs import asdict, replace

from regress.models.gector.config import Thresholds
from regress.models.gector.correcting import Reading, correct
from regress.models.gector.model import Gector
from regress.running.devices import exact_inference
from regress.tasks.data import Suite, Words
from regress.tasks.sites import SiteScorer

GRID = [
    Thresholds(keep_confidence=confidence / 10, min_error_probability=least / 10)
    for confidence, least in product(range(-2, 7), (0, 2, 3, 4, 5, 6, 7))
]
FINALISTS = 3


def tune(model: Gector, dev: Suite) -> dict[str, float]:
    """The best F0.5, with its precision, recall and thresholds.

    One round costs one reading of dev for the whole grid. Only its best thresholds go through all the rounds.
    """
    scorer, readings = SiteScorer(dev), dict[Words, Reading]()

    def read(sentences: list[Words], _: list[int]) -> list[Reading]:
        new = [words for words in dict.fromkeys(sentences) if words not in readings]
        for batch in model.batches(new):
            readings.update(zip(batch, model.read(batch), strict=True))
        return [readings[words] for words in sentences]

    def scores(thresholds: Thresholds, rounds: int) -> dict[str, float]:
        found = correct(read, dev.inputs, model.tag_set, thresholds, replace(model.config.conventions, rounds=rounds))
        tally = scorer.judge([" ".join(one.words) for one in found]).tallies["f05"]
        totals = [column.sum(keepdims=True) for column in (tally.hits, tally.predicted, tally.gold)]
        return {name: float(scorer.scores[name](*totals)) for name in ("f05", "precision", "recall")} | asdict(
            thresholds
        )

    with exact_inference():
        finalists = sorted(GRID, key=lambda thresholds: -scores(thresholds, 1)["f05"])[:FINALISTS]
        return max((scores(one, model.config.conventions.rounds) for one in finalists), key=lambda found: found["f05"])


def thresholds_in(scores: dict[str, float]) -> Thresholds:
    return Thresholds(**{name: scores[name] for name in Thresholds.__struct_fields__})
