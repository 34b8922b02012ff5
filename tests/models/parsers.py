"""Tiny parsers with random weights. Their best heads are seldom a tree, which keeps the decoder busy."""

import random
from collections.abc import Sequence

import torch
from msgspec.structs import replace

from regress.models.parsers.biaffine import BiaffineParser, BiaffineSizes
from regress.models.parsers.ensemble import FAMILIES
from regress.models.parsers.family import Family
from regress.models.parsers.lstm_encoder import EncoderSizes
from regress.models.parsers.seq2seq import Seq2SeqSizes
from regress.models.parsers.stack_pointer import StackPointerSizes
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


UTTERANCES = [sentence.words for sentence in SENTENCES]
BRACKETS = [
    f"[IN:{'AB'[number % 2]} {' '.join(words[:-1])} [SL:X [IN:A {words[-1]} ] ] ]".replace("  ", " ")
    for number, words in enumerate(UTTERANCES)
]
_SHARED = {"encoder": SIZES.encoder, "decoder": 8, "dropout": 0.1, "beam": 1}
FAMILY_SIZES = {
    "biaffine": SIZES,
    "stackptr": StackPointerSizes(arc=12, label=6, **_SHARED),
    "seq2seq": Seq2SeqSizes(layers=2, heads=2, **_SHARED),
}


def data_for(arch: str) -> tuple[list, list]:
    return (UTTERANCES, BRACKETS) if arch == "seq2seq" else (SENTENCES, TREES)


def random_model(arch: str, seed: int = 0, **sizes) -> Family:
    """Its weights are small enough to leave many outputs a real chance."""
    torch.manual_seed(seed)
    model = FAMILIES[arch].for_data(replace(FAMILY_SIZES[arch], **sizes), *data_for(arch))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5 if parameter.dim() > 1 else 0.05)
    return model.eval()
