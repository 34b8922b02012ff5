"""Tiny correctors, and sentence pairs over the words of `tiny`."""

import random
from pathlib import Path

import torch

from regress.models.gector.config import GectorConfig
from regress.models.gector.model import Gector
from regress.models.gector.tags import APPEND, DELETE, KEEP, MERGES, REPLACE, TRANSFORMS, UNKNOWN
from regress.training.pretrained import fetch_encoder
from tests.models import tiny

SPELLED = [prefix + word for prefix in (APPEND, REPLACE) for word in ("the", "a", "cat", "is")]
TAGS = (KEEP, DELETE, UNKNOWN, *SPELLED, *MERGES, *TRANSFORMS)


def encoder(folder: Path, family="bert", **settings) -> Path:
    network = tiny.network("tagger", family, **settings).base_model
    for name, weight in network.named_parameters():
        weight.detach().mul_(3 if "word_embedding" in name else 0.4 if weight.dim() == 2 else 1)  # or words drown
    return tiny.save(network, folder)


def corrector(folder: Path, family="bert", keep_bias=5.0, **config) -> Gector:
    """With random weights, which edit some of the words."""
    fetched = fetch_encoder(str(encoder(folder, family)), 1.0)
    model = Gector(GectorConfig(pretrained=fetched.source, tags=TAGS, **config))
    model.encoder.pretrained.network.load_state_dict(fetched.weights)
    randomize_heads(model.encoder.pretrained.network.eval(), model.tag_head, model.detection_head, 0, keep_bias)
    return model.eval()


@torch.no_grad()
def randomize_heads(network, tag_head, detection_head, keep_id, keep_bias):
    """A random encoder's states differ little, so the heads are centred on them and scaled to their spread."""
    ids = tiny.tokenizer()(" ".join(tiny.WORDS), return_tensors="pt").input_ids
    states, chance = network(ids).last_hidden_state[0], torch.Generator().manual_seed(0)
    for head in (tag_head, detection_head):
        torch.nn.init.normal_(head.weight, std=2 / states.std(dim=0).norm().item(), generator=chance)
        head.bias.copy_(-head.weight @ states.mean(dim=0))
    tag_head.bias[keep_id] += keep_bias


def pairs(count: int, seed: int) -> str:
    """A table of sources and corrections, in which four words are always wrong."""
    chance, rows = random.Random(seed), ["source\treference"]
    fixes = {"big": "", "ran": "sat", "very": "is", "dog": "dogs"}
    for _ in range(count):
        twos = [(chance.choice(["the", "a", "red", "on"]), chance.choice([*fixes, "cat", "mat"])) for _ in range(3)]
        words = [word for two in twos[: chance.randint(1, 3)] for word in two]
        rows.append(" ".join(words) + "\t" + " ".join(" ".join(fixes.get(word, word) for word in words).split()))
    return "\n".join(rows) + "\n"
