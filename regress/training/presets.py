"""Named network sizes and training schedules."""

from dataclasses import dataclass

from regress.models.biaffine import BiaffineSizes
from regress.models.lstm_encoder import EncoderSizes
from regress.training.loop import Schedule


@dataclass(frozen=True)
class Preset:
    sizes: BiaffineSizes
    schedule: Schedule


PRESETS = {
    "biaffine": {
        # Minutes on a CPU. So short a training has little time to overfit, hence the light dropout.
        "small": Preset(
            BiaffineSizes(
                encoder=EncoderSizes(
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
                ),
                arc=128,
                label=32,
                dropout=0.1,
            ),
            Schedule(epochs=7, batch_tokens=800, learning_rate=8e-3, weight_decay=0.05),
        ),
        # The layer sizes of Dozat and Manning (2017), for a GPU. Layers this wide blow up without a slow start.
        "paper": Preset(
            BiaffineSizes(
                encoder=EncoderSizes(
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
                ),
                arc=500,
                label=100,
                dropout=0.33,
            ),
            Schedule(epochs=100, batch_tokens=2000, learning_rate=1e-3, warmup=0.1),
        ),
    },
}
