"""A transformers network with every weight accounted for, built without running any code that came with it."""

import pickle
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from regress.errors import InputError, RegressError, first_few
from regress.models.checkpoint import read_weights
from regress.running.sources import Location, read_json

Head = Literal["classifier", "tagger", "seq2seq", "causal"]

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
OWN_CODE = "regress runs no code that comes with a model. Where you trust that code, load it with `--factory`."
_CLASSES: dict[Head, Any] = {
    "classifier": transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    "tagger": transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING,
    "seq2seq": transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    "causal": transformers.MODEL_FOR_CAUSAL_LM_MAPPING,
}
# Left over from pre-training, or fixed tables that older versions saved. No prediction depends on them.
_LEFTOVERS = re.compile(
    r"(^|\.)pooler\.|^(cls|lm_head|lm_predictions|mask_predictions)\.|\.(position_ids|token_type_ids|masked_bias)$"
)


@contextmanager
def quietly() -> Iterator[None]:
    """Keep transformers' reports off the terminal. Weights that do not match are refused, not warned of."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn whatever transformers raises over a bad file into one message."""
    try:
        with quietly():
            yield
    except RegressError:
        raise
    except Exception as error:
        remedy = "Check its files and the options. If it needs code of its own, load it with `--factory`."
        raise InputError(name, f"cannot be loaded ({reason_for(error)})", remedy) from error


def reason_for(error: Exception) -> str:
    """A library's message, on one line and cut short."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


def read_config(folder: Path, name: str) -> Any:
    saved = read_json(folder / "config.json")
    classes = [kind for kind in saved.get("architectures") or () if not kind.endswith("WithLMHeadModel")]  # an old name
    foreign = [kind for kind in classes if not hasattr(transformers, kind)]
    if foreign or saved.get("model_type") not in transformers.CONFIG_MAPPING:
        needed = (foreign or classes or [saved.get("model_type")])[0]
        raise InputError(name, f"this model needs `{needed}`, which is not part of transformers.", OWN_CODE)
    config: Any = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # Either of these may name a kernel on the hub, which transformers would download and run.
    config._attn_implementation = config._experts_implementation = None
    return config


def head_of(config: Any) -> Head | None:
    """What the saved network was built to do. None for a bare or masked-language encoder."""
    saved_as = (config.architectures or [""])[0]
    if saved_as.endswith("ForSequenceClassification"):
        return "classifier"
    if saved_as.endswith("ForTokenClassification"):
        return "tagger"
    if config.is_encoder_decoder:
        return "seq2seq"
    return "causal" if saved_as in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values() else None


def network_class(config: Any, head: Head | None, name: str) -> Any:
    if head is None or type(config) not in _CLASSES[head]:
        raise InputError(
            name,
            f"this is a `{(config.architectures or [config.model_type])[0]}`, with no trained head that regress can "
            "run: a sequence or token classifier, an encoder-decoder or a causal language model.",
            "Name the fine-tuned model, or load this one with `--factory`.",
        )
    return _CLASSES[head][type(config)]


def load_network(
    location: Location, config: Any, head: Head | None, precision: str, state: dict[str, Any] | None = None
) -> tuple[Any, set[str]]:
    """The network with the weights of `state` or else of the folder, and the names of those it was not given."""
    try:
        network, report = network_class(config, head, location.name).from_pretrained(
            location.path if state is None else None,
            state_dict=state,
            config=config,
            dtype=DTYPES.get(precision, "auto"),
            weights_only=True,
            trust_remote_code=False,
            use_kernels=False,
            ignore_mismatched_sizes=True,  # so that they are reported, and refused below
            output_loading_info=True,
        )
    except pickle.UnpicklingError:
        for file in location.path.glob("pytorch_model*.bin"):
            read_weights(file)  # raises, with the name of the class that the file needs
        raise
    refuse_unused(location.name, report["unexpected_keys"], network)
    return network, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def refuse_unused(name: str, unused: Collection[str], network: object) -> None:
    """Such as a CRF on top of a tagger: without it, the predictions are not those of the model that ships."""
    if needed := [key for key in unused if not _LEFTOVERS.search(key)]:
        raise InputError(
            name,
            f"it has weights that a `{type(network).__name__}` does not use: {first_few(sorted(needed))}.",
            "Check that the base model is the right one. Load a network of your own design with `--factory`.",
        )


def refuse_missing(name: str, missing: Collection[str], network: object) -> None:
    if missing:
        raise InputError(
            name,
            f"a `{type(network).__name__}` needs weights that are missing or of another shape here, "
            f"and would be randomly initialised: {first_few(sorted(missing))}.",
            "Save the whole fine-tuned model with its head, and check that the base model is the right one.",
        )
