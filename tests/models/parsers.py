"""A tiny parser with random weights. Its best heads are seldom a tree, which keeps the decoder busy."""

import random
from collections.abc import Sequence

import torch

from regress.models.biaffine import BiaffineParser, BiaffineSizes
from regress.models.lstm_encoder import EncoderSizes
from regress.tasks.data import Sentence, Tree

SIZES = BiaffineSizes(
    encoder=EncoderSizes(
        word=8,
        tag=4,
        character=4,
        spelling=8,
        longest_spelling=6,
        hidden=12,
        layers=2,
        dropout=0.1,
        word_dropout=0.1,
        tag_dropout=0.1,
    ),
    arc=12,
    label=6,
    dropout=0.1,
)

_chance = random.Random(0)
_WORDS = ["the", "cat", "Cat", "saw", "a", "telescope", "unbelievably", "."]
SENTENCES = [
    Sentence(tuple(_chance.choices(_WORDS, k=length)), tuple(_chance.choices(["NOUN", "VERB", "X"], k=length)))
    for length in (3, 1, 5, 2, 30, 8, 8, 17, 4, 12)
]
TREES = [
    Tree(
        tuple(range(len(sentence.words))), ("root", *_chance.choices(["nsubj", "obl:tmod"], k=len(sentence.words) - 1))
    )
    for sentence in SENTENCES
]


def random_parser(sentences: Sequence[Sentence] = SENTENCES) -> BiaffineParser:
    torch.manual_seed(0)
    parser = BiaffineParser.for_data(SIZES, sentences, TREES)
    for parameter in parser.parameters():
        torch.nn.init.normal_(parameter, std=1.0 if parameter.dim() > 1 else 0.05)
    return parser.eval()
