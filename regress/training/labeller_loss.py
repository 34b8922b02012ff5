"""A Hugging Face classifier or tagger with a loss, for the training loop."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import torch
from torch import Tensor, nn

from regress.errors import InputError, first_few
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.labellers.building import labeller, padded_encoder, probe_rows
from regress.models.protocols import Profile
from regress.tasks import TASKS
from regress.tasks.data import Suite


class LabellerLearner(nn.Module):
    """It reads its inputs just as it does when it is judged."""

    def __init__(self, network: Any, tokenizer: Tokenizer, data: Suite, label_map: dict[str, str], name: str) -> None:
        super().__init__()
        self.network = network.eval()
        self.task = data.task
        probe = probe_rows(tokenizer, self.task == "tagging")
        self.encoder = padded_encoder(network, probe)
        with torch.no_grad():
            self.encoder.allow_padding_if_harmless(probe, network.dtype)
        profile = Profile(kind="huggingface")
        self.staged = labeller(self.encoder, tokenizer, profile, network.config, self.task == "tagging", name)
        profile.labels = _as_in_gold(profile.labels, data, label_map)
        self.ids = {label: number for number, label in enumerate(profile.labels)}
        self.length = self.staged.length

    def predict_batch(self, inputs: Sequence[Any]) -> tuple[list[Any], list[float]]:
        answers = self.staged.run(self.staged.prepare(inputs))
        return [answer.output for answer in answers], [answer.confidence or 0.0 for answer in answers]

    def loss(self, inputs: Sequence[Any], golds: Sequence[Any]) -> Tensor:
        arrays, has_piece = self.staged.prepare(inputs)
        if self.task == "tagging":
            golds = list(compress(chain(*golds), chain(*has_piece)))
        if not golds:
            return torch.zeros((), device=self.network.device, requires_grad=True)
        ids = torch.tensor([self.ids[label] for label in golds], device=self.network.device)
        return nn.functional.cross_entropy(self.encoder.logits(arrays), ids)


def _as_in_gold(own: tuple[str, ...], data: Suite, label_map: dict[str, str]) -> tuple[str, ...]:
    """The model's labels under gold's names, matched as the gate matches them: by name, or else as indexes."""
    task, golds = TASKS[data.task], [example.gold for example in data.examples]
    if data.task == "tagging":
        names, gold = task.rename_labels(own, label_map), set(chain(*golds))
    else:
        names, gold = tuple(task.rename_labels(label, label_map) for label in own), set(golds)
    by_lower_case = {label.lower(): label for label in sorted(gold)}
    matched = tuple(name if name in gold else by_lower_case.get(name.lower(), name) for name in names)
    indexes = tuple(map(str, range(len(own))))
    if gold <= set(matched):
        return matched
    if gold <= set(indexes) and gold.isdisjoint(matched):
        return indexes
    problem = f"the model has no label for {first_few(sorted(gold - set(matched)))}. It has {first_few(own)}."
    raise InputError(data.path, problem, "Say which is which with `--label-map MODEL_LABEL=GOLD_LABEL`.")
