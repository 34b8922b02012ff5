"""Models from the Hugging Face hub."""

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
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    repository, _, revision = name.partition("@")
    for weights in _WEIGHT_FORMS if with_weights else ([],):
        patterns = [*weights, *(f"*{suffix}" for suffix in SETTINGS_SUFFIXES)]
        try:
            with disable_progress_bars():
                snapshot = snapshot_download(
                    repository, revision=revision or None, allow_patterns=patterns, ignore_patterns="*/*"
                )
        except (OSError, HFValidationError) as error:
            reason = str(error).strip().split("\n")[0]
            raise InputError(
                name,
                f"there is no such file or folder, and the Hugging Face hub gave no model of this name ({reason})",
                "Check the path, or the name and revision. A private model needs HF_TOKEN.",
            ) from None
        folder = Path(snapshot)
        if any(next(folder.glob(pattern), None) for pattern in weights):
            break
    return folder, [file for pattern in patterns for file in folder.glob(pattern)]
