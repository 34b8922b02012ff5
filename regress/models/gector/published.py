"""GECToR models trained elsewhere: by Grammarly's official code, or by the `gector` package."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from regress.errors import InputError, first_few
from regress.files import read_text
from regress.models.gector.config import Conventions, GectorConfig
from regress.models.gector.model import Gector
from regress.models.gector.tags import KEEP, UNKNOWN, VERB, has_meaning
from regress.models.huggingface.encoder_source import describe_encoder
from regress.models.huggingface.networks import loading, read_config, refuse_missing, refuse_unused
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.pretrained_encoder import Pretrained
from regress.models.weight_files import find_state, read_payload
from regress.running.gector_files import LABELS, OFFICIAL_HEAD, VERBS, read_verbs
from regress.running.sources import Location, has_tokenizer, read_json

START = "$START"
_OURS = ("encoder.pretrained.network.", "tag_head.", "detection_head.")
_PACKAGE = ("bert.", "label_proj_layer.", "d_proj_layer.")
_OFFICIAL = (
    "text_field_embedder.token_embedder_bert.bert_model.",
    OFFICIAL_HEAD,
    "tag_detect_projection_layer._module.",
)
_OFFICIAL_PIECES = 5
_NOT_EDITS = ("@@PADDING@@", "$MERGE_SWAP")  # the official code can learn the second, but never swaps any words


def load_official(location: Location, state: Mapping[str, Tensor]) -> Gector:
    """A `.th` file. It runs as the official predict.py runs it by default."""
    if (labels := _file(location, LABELS)) is None:
        remedy = f"Pass `--vocabulary DIR`: the folder with the {LABELS} that it was trained with."
        raise InputError(location.name, "an official GECToR checkpoint does not hold its tags.", remedy)
    weights = _renamed(state, _OFFICIAL)
    with loading(location.name):
        source, tokenizer, has_start_token = _encoder(location, weights)
        start = (
            [len(tokenizer.pieces)] if has_start_token else tokenizer.as_saved().encode(START, add_special_tokens=False)
        )
        conventions = Conventions(
            start=tuple(start[:_OFFICIAL_PIECES]),
            most_pieces=_OFFICIAL_PIECES,
            most_words=50,
            least_words=3,
            truncates=True,
        )
        tags = read_text(labels).split()
        return _build(location, msgspec.structs.replace(source, before=(), after=()), tags, conventions, weights)


def load_package(location: Location) -> Gector:
    """A folder from that package's `save_pretrained`. It runs as the package's `predict` runs it."""
    saved = read_json(location.path / "config.json")
    if not has_tokenizer(location.path):
        problem = f"no tokenizer was saved with this model, and its encoder's does not know {START}."
        raise InputError(location.name, problem, "Call `tokenizer.save_pretrained` on this folder.")
    files = [file for file in location.contents if file.suffix == ".safetensors"]
    files = files or [file for file in location.contents if file.match("pytorch_model*.bin")]
    state = {name: value for file in files for name, value in find_state(read_payload(file), location.name).items()}
    weights = _renamed(state, _PACKAGE)
    with loading(location.name):
        source, tokenizer, _ = _encoder(location, weights)
        source = msgspec.structs.replace(source, limit=min(source.limit, saved.get("max_length") or source.limit))
        if saved.get("is_official_model"):
            source = msgspec.structs.replace(source, before=(), after=())
        conventions = Conventions(
            start=tuple(tokenizer.encode([[START]], is_split_into_words=True, add_special_tokens=False).input_ids[0]),
            start_can_be_wrong=bool(source.before),
            most_pieces=None,
            truncates=True,
            stops_at_repeat=False,
        )
        tags = [saved["id2label"][str(number)] for number in range(len(saved["id2label"]) - 1)]  # the last is padding
        return _build(location, source, tags, conventions, weights)


def _file(location: Location, name: str) -> Path | None:
    return next((file for file in location.contents if file.name == name), None)


def _renamed(state: Mapping[str, Tensor], prefixes: Sequence[str]) -> dict[str, Tensor]:
    def rename(name: str) -> str:
        pairs = zip(prefixes, _OURS, strict=True)
        return next((ours + name.removeprefix(theirs) for theirs, ours in pairs if name.startswith(theirs)), name)

    return {rename(name): value for name, value in state.items()}


def _encoder(location: Location, weights: Mapping[str, Tensor]) -> tuple[Pretrained, Tokenizer, bool]:
    """The base's encoder and the tokenizer, and whether the weights have one more embedding, for `$START`."""
    if location.base is None:
        remedy = "Pass `--base NAME_OR_DIR`, such as FacebookAI/roberta-base."
        raise InputError(location.name, "this GECToR checkpoint does not say which encoder it has.", remedy)
    config = read_config(location.base.path, location.base.name)
    tables = [
        value for name, value in weights.items() if name.endswith(("word_embeddings.weight", "word_embedding.weight"))
    ]
    has_start_token = any(len(table) == config.vocab_size + 1 for table in tables)
    config.vocab_size += has_start_token
    tokenizer = Tokenizer(location, config, None, split_words=True)
    return describe_encoder(config, tokenizer), tokenizer, has_start_token


def _build(
    location: Location, source: Pretrained, tags: list[str], conventions: Conventions, weights: dict[str, Tensor]
) -> Gector:
    tags = [UNKNOWN if tag in ("<OOV>", "@@UNKNOWN@@") else tag for tag in tags]
    rows = len(weights.get("tag_head.bias", tags))
    if rows != len(tags) or KEEP not in tags:
        problem = (
            f"it has {rows:,} tags, and its vocabulary lists {len(tags):,}{'' if KEEP in tags else ' with no $KEEP'}."
        )
        raise InputError(location.name, problem, "Use the vocabulary that it was trained with.")
    if foreign := [tag for tag in tags if not has_meaning(tag) and tag not in _NOT_EDITS]:
        problem = f"regress does not know what these of its tags do: {first_few(foreign)}."
        raise InputError(location.name, problem, "Run it with its own code, through `--factory`.")
    verbs = _file(location, VERBS)
    if verbs is None and any(tag.startswith(VERB) for tag in tags):
        remedy = f"Put GECToR's {VERBS} beside the model, or name its folder with `--vocabulary DIR`."
        raise InputError(location.name, "without its table of verb forms, this model would correct no verb.", remedy)

    config = GectorConfig(
        pretrained=source,
        tags=tuple(tags),
        verbs=read_verbs(verbs) if verbs else {},
        detection_classes=len(weights.get("detection_head.bias", range(2))),
        conventions=conventions,
    )
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        model = Gector(config)
    shapes = {name: value.shape for name, value in model.state_dict().items()}
    refuse_missing(
        location.name, [name for name in shapes if name not in weights or weights[name].shape != shapes[name]], model
    )
    refuse_unused(location.name, model.load_state_dict(weights, strict=False).unexpected_keys, model)
    return model.eval()
