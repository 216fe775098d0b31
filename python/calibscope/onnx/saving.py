"""Writes an ONNX model and its external data, without harm to the data of another."""

import shutil
from pathlib import Path

import onnx
from onnx import external_data_helper

from calibscope.errors import Error
from calibscope.io.file_kinds import Kind
from calibscope.io.files import check_output
from calibscope.onnx.model import Model, graphs_within, load

_LEAST_EXTERNAL_BYTES = 1024
# A model whose weights are external holds little more than its graph.
_LARGEST_GRAPH_BYTES = 64 << 20


def _data_file(output: Path) -> Path:
    target = output.resolve()
    return target.with_name(f"{target.name}.data")


def _reads_weights_from(model: Path, data: Path) -> bool:
    try:
        return model.stat().st_size <= _LARGEST_GRAPH_BYTES and data in load(model).files
    except (Error, OSError):
        return False


def check_data_file(output: Path, inputs: list[Path]) -> None:
    data = _data_file(output)
    check_output(data, Kind.BINARY, inputs)
    # A copy of an earlier result, under whatever name, still reads its weights from that file.
    for other in data.parent.glob("*.onnx") if data.exists() else ():
        if other.resolve() != output.resolve() and _reads_weights_from(other, data):
            raise Error(f"will not write {data}: it holds the weights of {other.name}; choose another name")


def save(model: Model, path: Path, external: bool) -> None:
    if external:
        # onnx's own converter refuses a name that exists in the working directory, such as our earlier result's.
        for tensor in (tensor for graph in graphs_within(model.graph) for tensor in graph.initializer):
            if len(tensor.raw_data) >= _LEAST_EXTERNAL_BYTES:
                external_data_helper.set_external_data(tensor, _data_file(path).name)
    onnx.save_model(model.proto, path, format="protobuf")
    if _data_file(path).exists():
        # onnx makes it readable by its owner alone.
        shutil.copymode(path, _data_file(path))
