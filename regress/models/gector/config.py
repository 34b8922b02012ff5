"""All that a corrector needs beside its weights."""

from typing import Annotated

from msgspec import Meta, Struct

from regress.models.pretrained_encoder import MOST_PIECES, Pretrained

Positive = Annotated[int, Meta(gt=0)]


class Thresholds(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Both trade recall for precision."""

    keep_confidence: Annotated[float, Meta(ge=-1, le=1)] = 0.0  # is added to the probability of keeping a word
    # A sentence is edited only if some word is this likely to be wrong, and then only by tags that are this likely.
    min_error_probability: Annotated[float, Meta(ge=0, le=1)] = 0.0


class Conventions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where the implementations differ. The defaults are those of the models trained here."""

    start: tuple[int, ...] = ()  # the pieces that stand for a sentence's start; if none, the first special token does
    start_can_be_wrong: bool = True  # whether the start counts for the sentence's error probability
    most_pieces: Positive | None = MOST_PIECES  # of one word
    most_words: Positive | None = None  # later ones are copied
    least_words: int = 0  # a shorter sentence is copied
    truncates: bool = False  # copy what does not fit the encoder, instead of reading it in another window
    rounds: Positive = 5
    stops_at_repeat: bool = True  # when a round gives a sentence that an earlier one had


class GectorConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pretrained: Pretrained
    tags: tuple[str, ...]
    verbs: dict[str, str] = {}  # see `TagSet`
    detection_classes: Annotated[int, Meta(ge=2)] = 2  # right, wrong, and any that a published model has in excess
    conventions: Conventions = Conventions()
    thresholds: Thresholds = Thresholds()
