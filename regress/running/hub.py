"""Models from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regress.errors import InputError

# Configs, tokenizers and chat templates. Code is never downloaded.
SETTINGS_SUFFIXES = (".json", ".txt", ".model", ".spm", ".codes", ".tiktoken", ".jinja")
# A repository often holds the same weights several times. Only the first form that it has is fetched.
_WEIGHT_FORMS = (
    ["model.safetensors", "model-*.safetensors", "adapter_model.safetensors"],
    ["pytorch_model.bin", "pytorch_model-*.bin", "adapter_model.bin"],
    ["model.onnx", "model.onnx_data", "model.onnx.data"],
)


def download(name: str, with_weights: bool) -> tuple[Path, list[Path]]:
    """The local folder of `owner/name` or `owner/name@revision`, and the files in it that make up the model.

    Files that other programs fetched into that folder are not listed, so that a hash is the same on every machine.
    """
    from huggingface_hub import is_offline_mode, model_info, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    repository, _, revision = name.partition("@")
    with _asking_for(name), disable_progress_bars():
        if not is_offline_mode():
            # With the hub out of reach, the download would quietly give an earlier copy of a branch that has moved.
            model_info(repository, revision=revision or None)
        for weights in _WEIGHT_FORMS if with_weights else ([],):
            patterns = [*weights, *(f"*{suffix}" for suffix in SETTINGS_SUFFIXES)]
            folder = Path(
                snapshot_download(repository, revision=revision or None, allow_patterns=patterns, ignore_patterns="*/*")
            )
            if any(next(folder.glob(pattern), None) for pattern in weights):
                break
    return folder, [file for pattern in patterns for file in folder.glob(pattern)]


@contextmanager
def _asking_for(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's own errors and those of its HTTP client share no class
        reason = str(error).strip().split("\n")[0] or type(error).__name__
        raise InputError(
            name,
            f"there is no such file or folder, and the Hugging Face hub gave no model of this name ({reason})",
            "Check the path, or the name and revision. A private model needs HF_TOKEN. "
            "HF_HUB_OFFLINE=1 takes the copy that was downloaded before.",
        ) from None
