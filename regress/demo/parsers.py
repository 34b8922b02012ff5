"""Two parsers, and a common update: the new training data has one topic's labels corrected, but lost another."""

from pathlib import Path

from regress.demo.treebank import treebank
from regress.files import write_text
from regress.models.parsers.biaffine import BiaffineSizes
from regress.models.parsers.lstm_encoder import EncoderSizes
from regress.training.loop import Schedule
from regress.training.presets import Preset
from regress.training.train import train

# Sentences on each topic. The suite has more shopping than travel, so the new parser fixes more than it breaks.
TRAINING_TOPICS = {
    "old": {"office": 600, "travel": 300, "shopping": 80, "mislabelled shopping": 320},
    "new": {"office": 800, "shopping": 500},
}
SUITE_TOPICS = {"office": 200, "travel": 150, "shopping": 350}

TINY = Preset(
    BiaffineSizes(
        encoder=EncoderSizes(
            word=24,
            tag=12,
            character=8,
            spelling=12,
            longest_spelling=8,
            hidden=32,
            layers=1,
            dropout=0.05,
            word_dropout=0.05,
            tag_dropout=0.01,
        ),
        arc=32,
        label=16,
        dropout=0.05,
    ),
    Schedule(epochs=4, batch_tokens=300, learning_rate=0.02),
)


def train_side(side: str, folder: Path, seed: int = 0) -> Path:
    """Write the data of the `old` or the `new` parser under `folder`, train it, and return its checkpoint."""
    topics = TRAINING_TOPICS[side]
    train_path, dev_path = (folder / "data" / f"{side}-{split}.conllu" for split in ("train", "dev"))
    write_text(train_path, treebank(f"{side}-train", topics))
    write_text(dev_path, treebank(f"{side}-dev", {topic: count // 10 for topic, count in topics.items()}))
    checkpoint = folder / f"{side}.pt"
    train("biaffine", TINY, train_path, dev_path, checkpoint, seed=seed, device="cpu")
    return checkpoint
