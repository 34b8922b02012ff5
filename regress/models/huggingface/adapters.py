"""A PEFT adapter on its base model."""

from typing import Any

from regress.errors import InputError
from regress.models.huggingface.networks import OWN_CODE, Head, head_of, load_network, refuse_missing, refuse_unused
from regress.models.huggingface.state_dicts import fit_labels
from regress.models.weight_files import read_payload
from regress.running.sources import Location, read_json

_HEADS: dict[str | None, Head] = {
    "SEQ_CLS": "classifier",
    "TOKEN_CLS": "tagger",
    "SEQ_2_SEQ_LM": "seq2seq",
    "CAUSAL_LM": "causal",
}
# These add virtual tokens, depend on the input or bring further adapters, through PEFT's own forward pass.
_NEED_PEFTS_FORWARD = ("num_virtual_tokens", "alora_invocation_tokens", "adapters", "n_tasks")


def load_adapter(location: Location, base: Location, config: Any, precision: str) -> tuple[Any, Head | None]:
    """The base's network with the adapter's layers in place. They are not merged, which would round differently."""
    try:
        from peft import PeftModel, get_peft_model_state_dict
    except ImportError:
        remedy = 'Install it with `pip install "regress-gate[peft]"`.'
        raise InputError(location.name, "an adapter needs the `peft` extra.", remedy) from None

    settings = read_json(location.path / "adapter_config.json")
    if settings.get("megatron_config"):  # PEFT would import whichever module the file names
        raise InputError(location.name, f"this adapter needs `{settings.get('megatron_core')}`.", OWN_CODE)
    if any(map(settings.get, _NEED_PEFTS_FORWARD)):
        problem = f"this {settings.get('peft_type')} adapter does more than change the weights of its base."
        raise InputError(location.name, problem, "Run it through `--factory`.")
    weights = sorted(location.path.glob("adapter_model.*"), key=lambda file: file.suffix != ".safetensors")
    if not weights:
        raise InputError(location.name, "there is no adapter_model.safetensors here.", "Save the adapter again.")
    state: Any = read_payload(weights[0])
    fit_labels(config, state)

    head = _HEADS.get(settings.get("task_type")) or head_of(config)
    network, missing = load_network(base, config, head, precision)
    saved = {key.removeprefix("base_model.model.") for key in state}
    refuse_missing(location.name, missing - saved, network)
    adapted = PeftModel.from_pretrained(network, location.path, torch_device="cpu")
    expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    refuse_missing(location.name, expected.keys() - state.keys(), network)
    known = {*expected, *adapted.state_dict()}
    refuse_unused(location.name, state.keys() - known, network)
    return adapted.get_base_model(), head
