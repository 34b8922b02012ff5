"""The training and dev files of the compression study, cut from Write & Improve."""

from pathlib import Path

from regress.files import read_text, write_text

LEVELS = "ABC"
DEV_SENTENCES = 200  # the last ones of each level, so that whole essays stay out of training
MOST_WORDS = 40


def split(corpus: Path, folder: Path) -> tuple[Path, Path]:
    """Train has only sentences with errors, as in GECToR's second stage. Dev is not filtered."""
    train, dev = [], []
    for level in LEVELS:
        blocks = read_text(corpus / f"{level}.train.gold.bea19.m2").strip().split("\n\n")
        dev += blocks[-DEV_SENTENCES:]
        train += filter(_is_worth_learning, blocks[:-DEV_SENTENCES])
    paths = folder / "train.m2", folder / "dev.m2"
    for path, blocks in zip(paths, (train, dev), strict=True):
        write_text(path, "\n\n".join(blocks) + "\n")
    return paths


def _is_worth_learning(block: str) -> bool:
    source, *edits = block.split("\n")
    kinds = {edit.split("|||")[1] for edit in edits}
    return len(source.split()) - 1 <= MOST_WORDS and bool(kinds - {"noop", "UNK"})
