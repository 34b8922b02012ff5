"""What an ONNX file says of itself, read without running it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regress.errors import InputError
from regress.models import int8

INSTALL = 'Install it with `pip install "regress-gate[onnx]"`.'


def external_files(path: Path) -> list[Path]:
    """The files beside a large export that hold its weights."""
    entries = (entry for tensor in stored_tensors(path) for entry in tensor.external_data)
    return [path.parent / name for name in sorted({entry.value for entry in entries if entry.key == "location"})]


def stored_tensors(path: Path) -> Iterator[Any]:
    """Weights are mostly a graph's initializers, but some converters make them constants."""
    for graph in _graphs(path):
        yield from graph.initializer
        yield from (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))


def precision_of(path: Path) -> str:
    import onnx

    graphs = list(_graphs(path))
    operators = {node.op_type for graph in graphs for node in graph.node}
    if any(name.startswith("DynamicQuantize") or name == "QAttention" for name in operators):
        return int8.PRECISION
    if operators & {"DequantizeLinear", "MatMulNBits"}:
        return "quantized"
    types = {tensor.data_type for graph in graphs for tensor in graph.initializer}
    return "fp16" if onnx.TensorProto.FLOAT16 in types else "fp32"


def _graphs(path: Path) -> Iterator[Any]:
    """The main graph, and those inside its branches and loops."""
    try:
        import onnx
    except ImportError:
        raise InputError(path, "an ONNX model needs the `onnx` extra.", INSTALL) from None
    from google.protobuf.message import DecodeError

    try:
        waiting = [onnx.load(path, format="protobuf", load_external_data=False).graph]
    except DecodeError:
        raise InputError(path, "this is not a whole ONNX file.", "Copy or export it again.") from None
    while waiting:
        graph = waiting.pop()
        yield graph
        waiting.extend(attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
