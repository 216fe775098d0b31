"""Writes an ONNX model and its external data, without harm to the data of another."""

import shutil
from pathlib import Path

import onnx_ir as ir

from calibscope.errors import Error
from calibscope.io.file_kinds import Kind
from calibscope.io.files import check_output
from calibscope.onnx.model import Model, load

_LEAST_EXTERNAL_BYTES = 1024
_LARGEST_FILE_BYTES = 2 << 30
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


def is_too_large_for_one_file(model: Model) -> bool:
    tensors = (value.const_value for graph in model.content.graphs() for value in graph.initializers.values())
    return (
        sum(tensor.nbytes for tensor in tensors if tensor is not None) > _LARGEST_FILE_BYTES - _LARGEST_GRAPH_BYTES
    )


def save(model: Model, path: Path, external: bool) -> None:
    data = _data_file(path)
    ir.save(model.content, path, "protobuf", data.name if external else None, _LEAST_EXTERNAL_BYTES)
    if data.exists():
        # It may have been made readable by its owner alone.
        shutil.copymode(path, data)
