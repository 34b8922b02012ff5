"""The network: an encoder, a head that chooses each word's tag, and one that tells whether the word is wrong."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from regress.decoding.dropout import sample_with_dropout
from regress.models.candidates import FACTORED, Candidate, Method, Proposal, distinct
from regress.models.gector.candidates import likeliest_corrections, score_corrections
from regress.models.gector.config import GectorConfig, Thresholds
from regress.models.gector.correcting import Correction, Option, Read, Reading, correct
from regress.models.gector.encoder import WordEncoder
from regress.models.gector.tags import KEEP, TagSet
from regress.models.numerics import require_finite
from regress.models.own_model import OwnModel
from regress.running.options import ModelOptions
from regress.running.plan import plan_batches
from regress.tasks.data import Words

WRONG = 1  # the detection head's class
BATCH_TOKENS = 2048  # where the runner does not make the batches


class Logits(NamedTuple):
    tags: Tensor  # (positions, tags), the sentences end to end
    detection: Tensor  # (positions, classes)
    positions: list[list[int]]  # for each sentence


class Gector(OwnModel):
    arch = "gector"
    config_type = GectorConfig
    task = "gec"
    config: GectorConfig

    def __init__(self, config: GectorConfig) -> None:
        super().__init__()
        self.config = config
        self.tag_set = TagSet(config.tags, config.verbs)
        self.keep_id = config.tags.index(KEEP)
        self.encoder = WordEncoder(config.pretrained, config.conventions)
        self.tag_head = nn.Linear(self.encoder.pretrained.width, len(config.tags))
        self.detection_head = nn.Linear(self.encoder.pretrained.width, config.detection_classes)

    def configure(self, options: ModelOptions, is_tuned: bool) -> list[str]:
        """Take the settings that the user gave. Returns a note on them, unless they are the model's own, tuned ones."""
        given = {name: value for name in Thresholds.__struct_fields__ if (value := getattr(options, name)) is not None}
        thresholds = replace(self.config.thresholds, **given)
        conventions = replace(self.config.conventions, rounds=options.rounds or self.config.conventions.rounds)
        self.config = replace(self.config, thresholds=thresholds, conventions=conventions)
        note = (
            f"It ran with `--keep-confidence {thresholds.keep_confidence:g} "
            f"--min-error-probability {thresholds.min_error_probability:g} --rounds {conventions.rounds}`."
        )
        return [note] if given or options.rounds or not is_tuned else []

    @property
    def methods(self) -> tuple[Method, ...]:
        return FACTORED

    def length(self, item: Words) -> int:
        return sum(len(row.ids) for row in self.encoder.cut(item).rows)

    def forward(self, sentences: Sequence[Words], samples: Sequence[int] | None = None) -> Logits:
        cuts = list(map(self.encoder.cut, sentences))
        states = self.encoder(cuts, samples)
        return Logits(self.tag_head(states), self.detection_head(states), [cut.positions for cut in cuts])

    def batches(self, sentences: Sequence[Words]) -> list[list[Words]]:
        plan = plan_batches(list(map(self.length, sentences)), BATCH_TOKENS)
        return [[sentences[index] for index in batch] for batch in plan]

    @torch.inference_mode()
    def read(self, sentences: Sequence[Words], samples: Sequence[int] | None = None) -> list[Reading]:
        return self.readings(self(sentences, samples))

    def readings(self, logits: Logits) -> list[Reading]:
        chances = logits.tags.softmax(dim=-1)
        keep = chances[:, self.keep_id].clone()
        chances[:, self.keep_id] = 0
        best, ids = chances.max(dim=-1)
        table = torch.stack([ids, best, keep, logits.detection.softmax(dim=-1)[:, WRONG]], dim=1).cpu()
        require_finite(table)

        rows, readings = iter(table.tolist()), []
        first = 0 if self.config.conventions.start_can_be_wrong else 1
        for positions in logits.positions:
            own = list(islice(rows, len(positions)))
            options = [
                Option(position, self.config.tags[int(tag)], probability, keep_probability)
                for position, (tag, probability, keep_probability, _) in zip(positions, own, strict=True)
            ]
            readings.append(Reading(options, max((wrong for *_, wrong in own[first:]), default=0.0)))
        return readings

    def corrections(self, inputs: Sequence[Words], read: Read | None = None) -> list[Correction]:
        read = read or (lambda sentences, _: self.read(sentences))
        return correct(read, inputs, self.tag_set, self.config.thresholds, self.config.conventions)

    def predict_batch(self, inputs: Sequence[Words]) -> tuple[list[str], list[float]]:
        found = self.corrections(inputs)
        return [" ".join(one.words) for one in found], [math.exp(one.log_probability) for one in found]

    @torch.inference_mode()
    def score(self, inputs: Sequence[Words], outputs: Sequence[Sequence[str]]) -> list[list[float]]:
        return score_corrections(self, inputs, outputs)

    @torch.inference_mode()
    def propose(self, inputs: Sequence[Words], proposal: Proposal) -> list[list[Candidate]]:
        proposal.require_one_of(self.methods)
        if proposal.method == "dropout":
            return sample_with_dropout(self._thinned, inputs, proposal)
        outputs = likeliest_corrections(self, inputs, proposal.count)
        return [
            distinct(Candidate(output, score) for output, score in zip(own, scores, strict=True) if score > -math.inf)
            for own, scores in zip(outputs, self.score(inputs, outputs), strict=True)
        ]

    def _thinned(self, copies: Sequence[Words]) -> list[list[Candidate]]:
        if all(len(words) < self.config.conventions.least_words for words in copies):
            self.read(copies, range(len(copies)))  # or sampling would take the network for one with no dropout
        return [[Candidate(" ".join(one.words), one.log_probability)] for one in self.corrections(copies, self.read)]
