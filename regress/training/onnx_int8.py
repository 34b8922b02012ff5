"""A classifier or a tagger as an ONNX export with ONNX Runtime's dynamic int8."""

import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from regress.errors import InputError
from regress.models.huggingface.networks import reason_for
from regress.models.huggingface.tokenizing import PROBE, Tokenizer
from regress.models.labellers.onnx_graph import INSTALL
from regress.models.labellers.padded_encoder import FIELDS
from regress.models.padding import pad

LONGEST_TRIED = 512  # tokens
_TOLERANCE = 1e-3  # of the largest logit: more than rounding gives, and less than int8 does
_FATAL_ONLY = 4  # of ONNX Runtime's log
_NO_EXPORT = "Leave out --int8, or export it with another tool and compare the result here."


def require_onnx(name: str) -> None:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError(name, "--int8 writes a Hugging Face model as ONNX, which needs the `onnx` extra.", INSTALL)


def write_int8(network: Any, tokenizer: Tokenizer, per_token: bool, folder: Path, name: str) -> None:
    """`model.onnx` and `config.json`."""
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        export = Path(scratch, "fp32.onnx")
        try:
            _export(network, tokenizer, per_token, export)
            is_faithful = _is_faithful(export, network, tokenizer)
        except OSError:
            raise
        except Exception as error:  # the exporter and the runtime share no class of error
            raise InputError(name, f"cannot be exported to ONNX ({reason_for(error)})", _NO_EXPORT) from error
        if not is_faithful:
            raise InputError(name, "its ONNX export gives other scores than it does on some inputs.", _NO_EXPORT)
        logging.root.addFilter(_is_not_advice)
        # With 7 bits for a weight, processors without VNNI do not overflow, and all give the same result.
        quantize_dynamic(export, folder / "model.onnx", per_channel=True, reduce_range=True)
    network.config.save_pretrained(folder)


def _export(network: Any, tokenizer: Tokenizer, per_token: bool, path: Path) -> None:
    # Of two lengths, or the export would leave out the mask. A decoder with no padding token takes one row at a time.
    can_pad = per_token or getattr(network.config, "pad_token_id", None) is not None
    example = _fields(tokenizer, PROBE if can_pad else PROBE[1:], network)
    free = {0: "batch", 1: "length"} if can_pad else {1: "length"}
    torch.onnx.export(
        _Logits(network, list(example)).eval(),
        tuple(example.values()),
        path,
        input_names=list(example),
        output_names=["logits"],
        dynamic_axes=dict.fromkeys(example, free) | {"logits": free if per_token else {0: "batch"}},
        dynamo=False,
    )


@torch.no_grad()
def _is_faithful(path: Path, network: Any, tokenizer: Tokenizer) -> bool:
    """An export records one run, and so can keep a size or a branch that suits only the example."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level, settings.intra_op_num_threads = _FATAL_ONLY, torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    for text in (PROBE[0], " ".join(PROBE * LONGEST_TRIED)):
        fields = _fields(tokenizer, [text], network)
        [logits] = session.run(None, {field.name: fields[field.name].numpy() for field in session.get_inputs()})
        plain = network(**fields).logits
        if (
            logits.shape != plain.shape
            or (torch.from_numpy(logits) - plain).abs().max() > _TOLERANCE * plain.abs().max()
        ):
            return False
    return True


def _fields(tokenizer: Tokenizer, texts: Any, network: Any) -> dict[str, Tensor]:
    encoded = tokenizer.encode(texts, truncation=True, max_length=min(tokenizer.limit, LONGEST_TRIED))
    encoded["attention_mask"] = [[1] * len(ids) for ids in encoded.input_ids]
    return {name: pad(encoded[name], 0, network.device) for name in FIELDS if name in encoded}


def _is_not_advice(record: logging.LogRecord) -> bool:
    """ONNX Runtime recommends a step of its own that no user of `regress compress` could add."""
    return "run pre-processing before quantization" not in record.getMessage()


class _Logits(torch.nn.Module):
    """The exporter passes its inputs by position, and each network has them in its own order."""

    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network = network
        self.names = names

    def forward(self, *fields: Tensor) -> Any:
        return self.network(**dict(zip(self.names, fields, strict=True))).logits
