"""A classifier or a tagger as an ONNX export with ONNX Runtime's dynamic int8."""

import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from regress.errors import InputError
from regress.models.huggingface.opening import probe_rows
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.labellers.onnx_graph import INSTALL
from regress.models.labellers.padded_encoder import FIELDS
from regress.models.padding import pad


def require_onnx(name: str) -> None:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError(name, "--int8 writes a Hugging Face model as ONNX, which needs the `onnx` extra.", INSTALL)


def write_int8(network: Any, tokenizer: Tokenizer, per_token: bool, folder: Path) -> None:
    """`model.onnx` and `config.json`."""
    from onnxruntime.quantization import quantize_dynamic

    rows = probe_rows(tokenizer, per_token)  # of two lengths, or the export would leave out the mask
    columns: list[Any] = [
        [row.ids for row in rows],
        [[1] * len(row.ids) for row in rows],
        [row.type_ids for row in rows],
    ]
    example: dict[str, Any] = {
        name: pad(column, 0, network.device) for name, column in zip(FIELDS, columns, strict=True) if column[0]
    }
    free = {0: "batch", 1: "length"}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        export = Path(scratch, "fp32.onnx")
        torch.onnx.export(
            _Logits(network, list(example)).eval(),
            tuple(example.values()),
            export,
            input_names=list(example),
            output_names=["logits"],
            dynamic_axes=dict.fromkeys(example, free) | {"logits": free if per_token else {0: "batch"}},
            dynamo=False,
        )
        logging.root.addFilter(_is_not_advice)
        # With 7 bits for a weight, processors without VNNI do not overflow, and all give the same result.
        quantize_dynamic(export, folder / "model.onnx", per_channel=True, reduce_range=True)
    network.config.save_pretrained(folder)


def _is_not_advice(record: logging.LogRecord) -> bool:
    """ONNX Runtime recommends a step of its own that no user of `regress compress` could add."""
    return "run pre-processing before quantization" not in record.getMessage()


class _Logits(torch.nn.Module):
    """The exporter passes its inputs by position, and each network has them in its own order."""

    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network = network
        self.names = names

    def forward(self, *fields: torch.Tensor) -> Any:
        return self.network(**dict(zip(self.names, fields, strict=True))).logits
