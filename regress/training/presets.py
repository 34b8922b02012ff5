"""Named network sizes and training schedules."""

from dataclasses import dataclass

from msgspec.structs import replace

from regress.models.parsers.biaffine import BiaffineSizes
from regress.models.parsers.dependency_parser import ParserSizes
from regress.models.parsers.lstm_encoder import EncoderSizes
from regress.models.parsers.seq2seq import Seq2SeqSizes
from regress.models.parsers.stack_pointer import StackPointerSizes
from regress.training.loop import Schedule


@dataclass(frozen=True, kw_only=True)
class GectorSizes:
    most_tags: int = 5000
    least_count: int  # how often a tag that spells a word has to occur
    trained_layers: int | None  # the encoder's top ones; None for all of it


@dataclass(frozen=True)
class Preset:
    sizes: ParserSizes | Seq2SeqSizes | GectorSizes
    schedule: Schedule
    pretrained_depth: float = 1.0  # the share of a pretrained encoder's layers that is kept, from the bottom


# Minutes on a CPU. So short a training has little time to overfit, hence the light dropout.
SMALL_ENCODER = EncoderSizes(
    word=64,
    tag=32,
    character=24,
    spelling=48,
    longest_spelling=12,
    hidden=96,
    layers=3,
    dropout=0.15,
    word_dropout=0.1,
    tag_dropout=0.01,
)
# `small` does not train a pretrained encoder, and an untrained one's top layers are of little use for anything else.
SMALL_DEPTH = 2 / 3

# The layer sizes of Dozat and Manning (2017), for a GPU. Layers this wide blow up without a slow start.
PAPER_ENCODER = EncoderSizes(
    word=100,
    tag=100,
    character=50,
    spelling=100,
    longest_spelling=24,
    hidden=400,
    layers=3,
    dropout=0.33,
    word_dropout=0.2,
    tag_dropout=0.05,
)
PAPER_SCHEDULE = Schedule(epochs=100, batch_tokens=2000, learning_rate=1e-3, warmup=0.1, pretrained_share=0.02)

PRESETS = {
    "biaffine": {
        "small": Preset(
            BiaffineSizes(encoder=SMALL_ENCODER, arc=128, label=32, dropout=0.1),
            Schedule(epochs=7, batch_tokens=800, learning_rate=8e-3, weight_decay=0.05),
            SMALL_DEPTH,
        ),
        "paper": Preset(BiaffineSizes(encoder=PAPER_ENCODER, arc=500, label=100, dropout=0.33), PAPER_SCHEDULE),
    },
    "stackptr": {
        "small": Preset(
            StackPointerSizes(encoder=SMALL_ENCODER, arc=128, label=32, dropout=0.1, decoder=96, beam=4),
            Schedule(epochs=8, batch_tokens=800, learning_rate=7e-3, weight_decay=0.05),
            SMALL_DEPTH,
        ),
        "paper": Preset(
            StackPointerSizes(encoder=PAPER_ENCODER, arc=512, label=128, dropout=0.33, decoder=512, beam=10),
            PAPER_SCHEDULE,
        ),
    },
    "seq2seq": {
        "small": Preset(
            Seq2SeqSizes(
                encoder=replace(SMALL_ENCODER, layers=2, dropout=0.2, word_dropout=0.05),
                decoder=96,
                layers=1,
                heads=2,
                dropout=0.1,
                beam=1,
            ),
            Schedule(epochs=9, batch_tokens=800, learning_rate=6e-3, weight_decay=0.1),
            SMALL_DEPTH,
        ),
        "paper": Preset(
            Seq2SeqSizes(encoder=PAPER_ENCODER, decoder=512, layers=2, heads=8, dropout=0.33, beam=4), PAPER_SCHEDULE
        ),
    },
    "gector": {
        "small": Preset(
            GectorSizes(least_count=5, trained_layers=3),
            Schedule(epochs=2, batch_tokens=512, learning_rate=2e-3, warmup=0.06, pretrained_share=0.1),
        ),
        "paper": Preset(
            GectorSizes(least_count=1, trained_layers=None),
            Schedule(epochs=10, batch_tokens=4096, learning_rate=5e-4, warmup=0.06, pretrained_share=0.04),
        ),
    },
}
