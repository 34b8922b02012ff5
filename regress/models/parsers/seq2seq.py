"""The pointer-generator semantic parser (Rongali et al., 2020). `regress.decoding.brackets` has its moves.

At each step, the scores of generating a bracket compete with that of pointing at a word. A well-formed tree has the
input's words in order, so the only word that can be pointed at is the next one.
"""

from collections.abc import Sequence
from typing import Self

import torch
from msgspec import Struct
from torch import Tensor, nn

from regress.decoding.brackets import CLOSE, FIRST_LABEL, NODES_PER_WORD, Brackets, actions_for, tree_from
from regress.decoding.loop import Together
from regress.decoding.policies import score_paths, search
from regress.decoding.replay import NOT_SCORED, cross_entropy, replay
from regress.decoding.rows import InputMemory
from regress.errors import RegressError, quote
from regress.models.candidates import STEPWISE, Candidate, Proposal
from regress.models.padding import pad
from regress.models.parsers.family import Family
from regress.models.parsers.lstm_encoder import EncoderSizes, Lexicon, LstmEncoder, SharedDropout
from regress.models.parsers.recurrence import Carry, Recurrence
from regress.models.parsers.vocabulary import frequent
from regress.models.pretrained_encoder import Pretrained
from regress.tasks.data import Sentence, Words
from regress.tasks.semantic import MalformedTreeError, leaves, parse_tree

SPARE_NODES = 8  # that a tree may have beyond two a word, unless the training data needs more
ROLES = 3  # the first word of the open node, the word just copied and the next one


class Seq2SeqSizes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    encoder: EncoderSizes
    decoder: int
    layers: int
    heads: int  # of the attention
    dropout: float
    beam: int  # its width when predicting; 1 is greedy


class Seq2SeqConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sizes: Seq2SeqSizes
    lexicon: Lexicon
    labels: tuple[str, ...]  # sorted, which puts the intents before the slots
    spare_nodes: int


class Seq2SeqParser(Family):
    arch = "seq2seq"
    config_type = Seq2SeqConfig
    task = "semantic"
    proposes_by = STEPWISE
    dev_metrics = ("em", "span_em")

    def __init__(self, config: Seq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        self.label_actions = {label: action for action, label in enumerate(config.labels, start=FIRST_LABEL)}
        sizes, actions = config.sizes, FIRST_LABEL + len(config.labels)
        self.encoder = LstmEncoder(sizes.encoder, config.lexicon)
        self.roles = nn.Linear(self.encoder.width, ROLES * sizes.decoder)
        self.last_action, self.open_label = nn.Embedding(actions, sizes.decoder), nn.Embedding(actions, sizes.decoder)
        for table in (self.last_action, self.open_label):
            nn.init.normal_(table.weight, std=0.3)
        self.decoder = Recurrence(sizes.decoder, sizes.layers, sizes.dropout)
        self.query = nn.Linear(sizes.decoder, sizes.decoder)
        self.keys_and_values = nn.Linear(self.encoder.width, 2 * sizes.decoder)
        self.mix = nn.Sequential(nn.Linear(3 * sizes.decoder, sizes.decoder), nn.GELU(), SharedDropout(sizes.dropout))
        self.pointer_key = nn.Linear(self.encoder.width, sizes.decoder)
        self.generator = nn.Linear(sizes.decoder, actions - 1)

    @classmethod
    def for_data(
        cls, sizes: Seq2SeqSizes, inputs: Sequence[Words], golds: Sequence[str], pretrained: Pretrained | None = None
    ) -> Self:
        trees = list(map(parse_tree, golds))
        labels = frequent(label for _, nodes in trees for _, _, label in nodes)
        spare_nodes = max(SPARE_NODES, *(len(nodes) - NODES_PER_WORD * len(words) for words, nodes in trees))
        lexicon = Lexicon.of([Sentence(words) for words in inputs], pretrained)
        return cls(Seq2SeqConfig(sizes=sizes, lexicon=lexicon, labels=labels, spare_nodes=spare_nodes))

    @staticmethod
    def is_valid(item: Words, output: str) -> bool:
        try:
            return parse_tree(output)[0] == item
        except MalformedTreeError:
            return False

    def loss(self, inputs: Sequence[Words], golds: Sequence[str]) -> Tensor:
        reading = _Reading(self, inputs)
        paths = [actions_for(tree, words, self.label_actions) or () for words, tree in zip(inputs, golds, strict=True)]
        actions = pad(paths, NOT_SCORED, reading.words.device)
        context, allowed = replay(reading.brackets(), actions, idle_action=CLOSE)
        owners = torch.arange(len(inputs), device=actions.device)
        scores = reading.scores(owners, reading.attended, context, allowed, None)
        return cross_entropy(scores, actions) / max(1, sum(map(len, inputs)))

    @classmethod
    def decode_with(
        cls, members: Sequence[Self], inputs: Sequence[Words], proposal: Proposal | None
    ) -> list[list[Candidate]]:
        config = members[0].config
        found = search(_steps(members, inputs), proposal, config.sizes.beam)
        return [
            [Candidate(tree_from(path.actions, words, config.labels), path.score) for path in paths]
            for words, paths in zip(inputs, found, strict=True)
        ]

    @classmethod
    def score_with(
        cls, members: Sequence[Self], inputs: Sequence[Words], outputs: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        paths = [
            [actions_for(tree, words, members[0].label_actions) for tree in own]
            for words, own in zip(inputs, outputs, strict=True)
        ]
        return score_paths(_steps(members, inputs), paths)


class _Reading:
    """The decoder, with what it needs of each word worked out once."""

    def __init__(self, parser: Seq2SeqParser, inputs: Sequence[Words]) -> None:
        self.parser = parser
        states, is_real = parser.encoder([Sentence(words) for words in inputs])
        self.size = states.shape[1]
        self.words = is_real.sum(dim=1) - 1
        self.in_role = parser.roles(states).flatten(0, 1).unflatten(1, (ROLES, -1)).flatten(0, 1)
        self.pointer_keys = parser.pointer_key(states).flatten(0, 1)
        keys, values = map(self._split_heads, parser.keys_and_values(states).chunk(2, dim=2))
        self.attended = keys.contiguous(), values.contiguous(), is_real[:, None, None, :]

    def brackets(self) -> Brackets:
        return Brackets(self.words, self.size - 1, self.parser.config.labels, self.parser.config.spare_nodes)

    def scores(
        self, owners: Tensor, attended: Sequence[Tensor], context: Tensor, allowed: Tensor, carry: Carry | None
    ) -> Tensor:
        """(rows, steps, actions), from each row's input and its part of `attended`, and `context` (rows, steps, 4)."""
        parser, embedding = self.parser, nn.functional.embedding
        last_action, opener, node_start, copied = context.unbind(dim=2)
        positions = torch.stack([node_start + 1, copied, copied + 1], dim=2)
        # Position 0 also stands for the end of the input.
        words = owners[:, None, None] * self.size + positions * (positions <= self.words[owners, None, None])
        inputs = embedding(words * ROLES + torch.arange(ROLES, device=words.device), self.in_role).sum(dim=2)
        inputs = inputs + parser.last_action(last_action) + parser.open_label(opener)

        hidden = parser.decoder(inputs, carry)
        keys, values, is_real = attended
        seen = nn.functional.scaled_dot_product_attention(
            self._split_heads(parser.query(hidden)), keys, values, is_real
        )
        mixed = parser.mix(torch.cat([inputs, hidden, seen.transpose(1, 2).flatten(2)], dim=2))
        pointing = (mixed * embedding(words[:, :, -1], self.pointer_keys)).sum(dim=2, keepdim=True)
        scores = torch.cat([pointing / mixed.shape[2] ** 0.5, parser.generator(mixed)], dim=2)
        return scores.masked_fill(~allowed, -torch.inf)

    def _split_heads(self, states: Tensor) -> Tensor:
        """(rows, positions, width) to (rows, heads, positions, width / heads)."""
        return states.view(*states.shape[:2], self.parser.config.sizes.heads, -1).transpose(1, 2)


class _Steps:
    def __init__(self, reading: _Reading) -> None:
        self.reading = reading
        self.memory = InputMemory(*reading.attended)
        self.brackets = reading.brackets()
        self.carry = reading.parser.decoder.start(reading.attended[0])

    def finished(self) -> Tensor:
        return self.brackets.finished()

    def log_probabilities(self) -> Tensor:
        context, allowed = self.brackets.context()[:, None], self.brackets.allowed()[:, None]
        scores = self.reading.scores(self.memory.owners, self.memory.by_row(), context, allowed, self.carry)
        return scores[:, 0].log_softmax(dim=1)

    def take(self, actions: Tensor) -> None:
        self.brackets.take(actions)

    def keep(self, rows: Tensor) -> None:
        for part in (self.memory, self.brackets, self.carry):
            part.keep(rows)


def _steps(members: Sequence[Seq2SeqParser], inputs: Sequence[Words]) -> Together:
    for words in inputs:
        if tuple(leaves(" ".join(words))) != words:
            raise RegressError(
                f"No tree can hold the words of {quote(' '.join(words))}: one is empty, has a space or is a bracket.\n"
                "Split the text at its spaces, and replace any lone `]` and any word that starts with `[IN:` or `[SL:`."
            )
    return Together([_Steps(_Reading(member, inputs)) for member in members])
