"""`score` and `propose` for a Hugging Face classifier or tagger.

Each label is chosen by itself, so taking them in turn through the decoding loop makes a beam an exact k-best search.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, compress
from typing import Any, get_args

import torch
from torch import Tensor

from regress.decoding.dropout import thinned
from regress.decoding.policies import score_paths, search
from regress.models.candidates import Candidate, Method, Proposal, distinct
from regress.models.labellers.model import Classifier, Row, Tagger
from regress.models.labellers.packed_bert import PackedBert
from regress.models.labellers.padded_encoder import PaddedEncoder, forward_of
from regress.models.numerics import require_finite
from regress.models.padding import group_rows


class LabellerCandidates:
    methods: tuple[Method, ...] = get_args(Method)

    def __init__(self, model: Classifier | Tagger) -> None:
        self.model = model
        self.labels = model.profile.labels
        self.label_ids = {label: number for number, label in enumerate(self.labels)}
        self.unseen_tag = model.unseen_tag

    @torch.inference_mode()
    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[Any]]) -> list[list[float]]:
        logits, seen = self._read(self.model, inputs)
        paths = [[self._path(output, flags) for output in own] for own, flags in zip(outputs, seen, strict=True)]
        return score_paths(_Steps(logits, seen), paths)

    @torch.inference_mode()
    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
        if proposal.method != "dropout":
            how = replace(proposal, method="beam") if proposal.method == "k-best" else proposal
            return list(map(distinct, self._search(*self._read(self.model, inputs), how)))
        sampler = copy(self.model)
        sampler.encoder = _ThinnedEncoder(self.model.encoder, proposal)
        logits, seen = self._read(sampler, inputs)
        found = self._search(logits, seen * proposal.count, None)
        return [distinct(best for [best] in found[number :: len(inputs)]) for number in range(len(inputs))]

    @torch.inference_mode()
    def log_probabilities(self, inputs: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """(parts, labels), where a part is an input or each word of it, and which parts the model saw."""
        logits, seen = self._read(self.model, inputs)
        require_finite(logits)
        is_seen = torch.tensor(list(chain(*seen)), dtype=torch.bool, device="cpu")
        table = logits.new_zeros(len(is_seen), len(self.labels))
        table[is_seen] = logits
        return table.log_softmax(dim=1), is_seen

    def _read(self, model: Classifier | Tagger, inputs: Sequence[Any]) -> tuple[Tensor, list[list[bool]]]:
        """The logits (picks, labels), and for each of an input's labels whether it is among the picks."""
        arrays, extra = model.prepare(inputs)
        seen: Any = extra if isinstance(model, Tagger) else [[True]] * len(inputs)
        logits = torch.zeros(0, len(self.labels), device="cpu") if arrays is None else model.encoder.logits(arrays)
        return logits.cpu().float(), seen

    def _search(self, logits: Tensor, seen: list[list[bool]], how: Proposal | None) -> list[list[Candidate]]:
        return [
            [Candidate(self._output(path.actions, flags), path.score) for path in paths]
            for paths, flags in zip(search(_Steps(logits, seen), how), seen, strict=True)
        ]

    def _output(self, path: Sequence[int], seen: Sequence[bool]) -> Any:
        picked = iter(path)
        labels = tuple(self.labels[next(picked)] if flag else self.unseen_tag for flag in seen)
        return labels if isinstance(self.model, Tagger) else labels[0]

    def _path(self, output: Any, seen: Sequence[bool]) -> list[int] | None:
        labels = output if isinstance(self.model, Tagger) else (output,)
        if len(labels) != len(seen):
            return None
        path = [self.label_ids.get(label, 0) for label in compress(labels, seen)]
        return path if self._output(path, seen) == output else None


class _Steps:
    def __init__(self, logits: Tensor, seen: Sequence[Sequence[bool]]) -> None:
        self.table = logits.log_softmax(dim=1)
        counts = torch.tensor(list(map(sum, seen)), device=logits.device)
        self.end = counts.cumsum(dim=0)
        self.place = self.end - counts

    def finished(self) -> Tensor:
        return self.place == self.end

    def log_probabilities(self) -> Tensor:
        return self.table[self.place]

    def take(self, actions: Tensor) -> None:
        self.place = self.place + 1

    def keep(self, rows: Tensor) -> None:
        self.place, self.end = self.place[rows], self.end[rows]


class _ThinnedEncoder:
    """Gives every pick's logits for the first sample, then for the second, and so on."""

    def __init__(self, encoder: Any, proposal: Proposal) -> None:
        self.proposal = proposal
        if isinstance(encoder, PackedBert):  # that path leaves the dropout out
            network = encoder.network
            encoder = PaddedEncoder(forward_of(network, hasattr(network.config, "type_vocab_size")), network.device, 0)
        self.encoder: PaddedEncoder = copy(encoder)
        self.encoder.token_budget = 2**31

    def prepare(self, rows: Sequence[Row]) -> Sequence[Row]:
        return rows

    def logits(self, prepared: Sequence[Row]) -> Tensor:
        """Rows of one length run together, with all their samples."""
        count, found = self.proposal.count, dict[int, Tensor]()
        for group in group_rows([len(row.ids) for row in prepared], may_pad=False):
            copies = [prepared[number] for number in group for _ in range(count)]
            with thinned(self.proposal, len(copies)):
                logits = self.encoder.logits(self.encoder.prepare(copies))
            parts = logits.split([count * len(prepared[number].picks) for number in group])
            found |= {number: part.unflatten(0, (count, -1)) for number, part in zip(group, parts, strict=True)}
        return torch.cat([found[number] for number in range(len(prepared))], dim=1).flatten(0, 1)
