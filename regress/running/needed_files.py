"""Which of a model's files it takes to run it. A folder often also holds other copies of its weights, or data."""

import re
from pathlib import Path

from regress.running.hub import SETTINGS_SUFFIXES
from regress.running.sources import WEIGHT_SUFFIXES, Location, read_json

# In the order in which transformers and PEFT look for them.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_SETTINGS = re.compile(r"config|token|vocab|merges|template|labels|^dict|emoji|normalizer|\.(model|spm|codes)$")


def needed_files(location: Location) -> list[Path]:
    """Apart from its base's."""
    if location.kind not in ("huggingface", "adapter", "gector"):
        return list(location.contents)
    settings = [file for file in location.contents if file.suffix in SETTINGS_SUFFIXES and _SETTINGS.search(file.name)]
    names: tuple[str, ...] = _ADAPTER_WEIGHTS if location.kind == "adapter" else _WEIGHTS
    if (config := location.path / "config.json") in settings and (own := read_json(config).get("transformers_weights")):
        names = (own,)
    weights = [location.path / name for name in names if location.path / name in location.contents][:1]
    weights = weights or [file for file in location.contents if file.suffix in WEIGHT_SUFFIXES]
    if weights and weights[0].suffix == ".json":
        shards = {location.path / shard for shard in read_json(weights[0]).get("weight_map", {}).values()}
        weights += sorted(shards & set(location.contents))  # none, for a base that lends only its settings
    return settings + weights
