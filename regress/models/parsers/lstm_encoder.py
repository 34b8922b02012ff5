"""The built-in encoder: a BiLSTM over each word's form, spelling and UPOS tag, and any pretrained vector."""

from collections.abc import Sequence

import torch
from msgspec import Struct
from torch import Tensor, nn

from regress.errors import RegressError, quote
from regress.models.padding import pad
from regress.models.parsers.vocabulary import PADDING, ROOT, UNKNOWN, Vocabulary, frequent
from regress.models.pretrained_encoder import Pretrained, PretrainedEncoder
from regress.tasks.data import Sentence


class EncoderSizes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    word: int
    tag: int
    character: int
    spelling: int  # filters over each three characters
    longest_spelling: int  # a longer word loses its middle
    hidden: int  # for each direction
    layers: int
    dropout: float
    word_dropout: float  # how often training sees a word as unknown
    tag_dropout: float


class Lexicon(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    words: tuple[str, ...]  # in lower case; the spelling keeps the case
    characters: tuple[str, ...]
    tags: tuple[str, ...]  # empty for an encoder that does not read UPOS
    pretrained: Pretrained | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sentence], pretrained: Pretrained | None = None) -> "Lexicon":
        """What is seen once stays unknown, so that training also teaches what to do with the unknown."""
        words = [word for sentence in sentences for word in sentence.words]
        return cls(
            words=frequent(map(str.lower, words), min_count=2),
            characters=frequent("".join(words), min_count=2),
            tags=frequent(tag for sentence in sentences for tag in sentence.upos),
            pretrained=pretrained,
        )


class SharedDropout(nn.Dropout):
    """Drops the same features at every position of a sentence (Gal and Ghahramani). It also draws far fewer numbers."""

    def forward(self, input: Tensor) -> Tensor:
        """(batch, positions, features) to the same."""
        if self.training:
            return input * super().forward(torch.ones_like(input[:, :1]))
        return super().forward(input)  # it changes nothing, but dropout sampling looks for the call


class Lstm(nn.LSTM):
    """One layer that stays in fp32. Mixed precision would give cuDNN fp16, in which small gradients vanish."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__(inputs, hidden, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:  # type: ignore[override]
        """(batch, positions, inputs) to (batch, positions, hidden)."""
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs.float())[0]


class BiLstmLayer(nn.Module):
    """Both directions read a sentence before its padding, so the padding cannot reach it.

    A packed sequence would do the same, but it keeps torch off its fast LSTM kernel on the CPU.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightward = Lstm(inputs, hidden)
        self.leftward = Lstm(inputs, hidden)

    def forward(self, states: Tensor, mirror: Tensor) -> Tensor:
        """(batch, positions, inputs) to (batch, positions, 2 * hidden). `mirror` comes from `_mirror`."""
        rightward, leftward = self.rightward(states), self.leftward(_reorder(states, mirror))
        return torch.cat([rightward, _reorder(leftward, mirror)], dim=-1)


def _mirror(is_real: Tensor) -> Tensor:
    """(batch * positions,): the order that turns each sentence around and leaves its padding where it is."""
    batch, size = is_real.shape
    places = torch.arange(batch * size, device=is_real.device).view(batch, size)
    last = places[:, :1] + is_real.sum(dim=1, keepdim=True) - 1
    return torch.where(is_real, last - (places - places[:, :1]), places).flatten()


def _reorder(states: Tensor, order: Tensor) -> Tensor:
    return states.flatten(0, 1).index_select(0, order).view(states.shape)


class LstmEncoder(nn.Module):
    def __init__(self, sizes: EncoderSizes, lexicon: Lexicon) -> None:
        super().__init__()
        self.sizes = sizes
        self.width = 2 * sizes.hidden
        self.words = Vocabulary(lexicon.words)
        self.characters = Vocabulary(lexicon.characters)
        self.tags = Vocabulary(lexicon.tags)

        self.word_embedding = nn.Embedding(self.words.size, sizes.word)
        nn.init.normal_(self.word_embedding.weight, std=0.1)  # a rare word gets too few updates to unlearn loud noise
        self.character_embedding = nn.Embedding(self.characters.size, sizes.character)
        self.spelling_filters = nn.Conv1d(sizes.character, sizes.spelling, kernel_size=3, padding=1)
        self.tag_embedding = nn.Embedding(self.tags.size, sizes.tag) if lexicon.tags else None

        features = sizes.word + sizes.spelling + (sizes.tag if lexicon.tags else 0)
        self.pretrained = PretrainedEncoder(lexicon.pretrained) if lexicon.pretrained else None
        if self.pretrained:
            self.from_pretrained = nn.Sequential(
                SharedDropout(sizes.dropout), nn.Linear(self.pretrained.width, self.width), nn.LayerNorm(self.width)
            )
            features += self.width
        widths = [features] + [self.width] * (sizes.layers - 1)
        self.layers = nn.ModuleList(BiLstmLayer(width, sizes.hidden) for width in widths)
        self.dropout = SharedDropout(sizes.dropout)

    def forward(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """States (batch, positions, width), and which positions are not padding. Position 0 is the root."""
        forms, is_real = self._embed_forms(sentences)
        features = [forms]
        if self.tag_embedding:
            features.append(self.tag_embedding(self._tag_ids(sentences)))
        if self.pretrained:
            features.append(self.from_pretrained(self.pretrained([sentence.words for sentence in sentences])))
        states, mirror = torch.cat(features, dim=-1), _mirror(is_real)
        for layer in self.layers:
            states = layer(self.dropout(states), mirror)
        return self.dropout(states), is_real

    @property
    def _device(self) -> torch.device:
        return self.word_embedding.weight.device

    def _embed_forms(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """(batch, positions, word + spelling), and which positions are real. Each distinct form is spelled once."""
        forms = list(dict.fromkeys(word for sentence in sentences for word in sentence.words))
        distinct = Vocabulary(forms)
        places = pad([[ROOT, *distinct.ids(sentence.words)] for sentence in sentences], PADDING, self._device)

        reserved = [PADDING, UNKNOWN, ROOT]
        word_ids = torch.tensor(reserved + self.words.ids(map(str.lower, forms)), device=self._device)
        words = self.word_embedding(self._hide_some(word_ids[places], self.sizes.word_dropout))

        # Every form is padded to one width, so its vector does not depend on the other forms in the batch.
        spellings = [[symbol] for symbol in reserved] + [self.characters.ids(self._shorten(form)) for form in forms]
        characters = self.character_embedding(pad(spellings, PADDING, self._device, self.sizes.longest_spelling))
        spelled = self.spelling_filters(characters.transpose(1, 2)).max(dim=2).values.tanh()
        return torch.cat([words, nn.functional.embedding(places, spelled)], dim=-1), places != PADDING

    def _shorten(self, form: str) -> str:
        half = self.sizes.longest_spelling // 2
        return form if len(form) <= self.sizes.longest_spelling else form[:half] + form[-half:]

    def _tag_ids(self, sentences: Sequence[Sentence]) -> Tensor:
        """(batch, positions)"""
        for sentence in sentences:
            count = len(sentence.upos) if any(tag != "_" for tag in sentence.upos) else 0
            if count != len(sentence.words):
                raise RegressError(
                    f"This parser was trained with UPOS tags, and {quote(' '.join(sentence.words))} has "
                    f"{count or 'no'} tags for its {len(sentence.words)} words.\n"
                    "Give it tagged text (column 4 of CoNLL-U), or train a parser on data that has `_` there."
                )
        ids = pad([[ROOT, *self.tags.ids(sentence.upos)] for sentence in sentences], PADDING, self._device)
        return self._hide_some(ids, self.sizes.tag_dropout)

    def _hide_some(self, ids: Tensor, rate: float) -> Tensor:
        if not self.training:
            return ids
        return ids.masked_fill((torch.rand(ids.shape, device=ids.device) < rate) & (ids != ROOT), UNKNOWN)
