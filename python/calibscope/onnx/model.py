"""Loads an ONNX model, and leaves its large external weights on the disk."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, external_data_helper, numpy_helper

from calibscope.errors import Error, explained, listed
from calibscope.io.files import PathLike
from calibscope.name_filter import Patterns, each_pattern, matches

# Shape inference reads tensors such as Reshape's second input.
_SMALL_TENSOR = 64
_FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE)


@dataclass
class Model:
    path: Path
    proto: ModelProto
    """Large external weights stay on the disk."""
    files: list[Path]
    """The model's file, then those of its external data."""

    @property
    def graph(self) -> GraphProto:
        return self.proto.graph

    @property
    def folder(self) -> str:
        return str(self.path.absolute().parent)

    @property
    def is_quantized(self) -> bool:
        return any(node.op_type == "QuantizeLinear" for node in self.graph.node)

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        """Those that must be fed."""
        defaults = {tensor.name for tensor in self.graph.initializer}
        return [item for item in self.graph.input if item.name not in defaults]

    def values(self, tensor: TensorProto) -> NDArray[Any]:
        # Reading external data would otherwise leave it in the model.
        copy = TensorProto()
        copy.CopyFrom(tensor)
        return numpy_helper.to_array(copy, self.folder)

    def float_outputs(self, patterns: Patterns | None) -> list[str]:
        names = [item.name for item in self.graph.output if item.type.tensor_type.elem_type in _FLOAT_TYPES]
        if not names:
            raise Error(f"{self.path} has no floating-point output to compare")
        if patterns is None:
            return names
        for pattern in each_pattern(patterns):
            if not any(matches(name, pattern) for name in names):
                raise Error(f"{self.path} has no floating-point output '{pattern}'; it has {listed(names)}")
        return [name for name in names if matches(name, patterns)]

    def raise_opset(self, version: int) -> None:
        present = next((item.version for item in self.proto.opset_import if item.domain in ("", "ai.onnx")), 0)
        if 0 < present < version:
            with explained(f"cannot convert {self.path} from opset {present} to {version}"):
                converted = onnx.version_converter.convert_version(self.proto, version)
            # The converter drops the model's own functions.
            if not converted.functions:
                converted.functions.extend(self.proto.functions)
            needed = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", version)])
            converted.ir_version = max(converted.ir_version, needed)
            self.proto = converted


def graphs_within(graph: GraphProto) -> Iterator[GraphProto]:
    """The graph itself, and the bodies of its If, Loop and Scan nodes at any depth."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_within(attribute.g)


def _stored_tensors(graph: GraphProto) -> Iterator[TensorProto]:
    for part in graphs_within(graph):
        yield from part.initializer
        yield from (item.t for node in part.node for item in node.attribute if item.HasField("t"))


def load(path: PathLike) -> Model:
    """The model as it was saved."""
    file = Path(path)
    with explained(f"cannot read {file}"):
        content = file.read_bytes()
    if content.startswith(b"version https://git-lfs"):
        raise Error(f"{file} is a Git LFS pointer; fetch the model with `git lfs pull`")
    if content.startswith(b"PK\x03\x04"):
        raise Error(f"{file} is a zip archive, such as a PyTorch checkpoint, not an ONNX model")
    with explained(f"{file} is not an ONNX model, or is damaged"):
        model = Model(file, onnx.load_model_from_string(content), [file])
    if not model.graph.node:
        raise Error(f"{file} is not an ONNX model, or is an empty one")

    for tensor in filter(external_data_helper.uses_external_data, _stored_tensors(model.graph)):
        with explained(f"{file}: cannot read the external data of '{tensor.name}'"):
            data_file = file.parent / external_data_helper.ExternalDataInfo(tensor).location
            if data_file not in model.files:
                if not data_file.is_file():
                    raise Error(f"{file} keeps weights in {data_file}, which is missing")
                model.files.append(data_file)
            if math.prod(tensor.dims) <= _SMALL_TENSOR:
                tensor.CopyFrom(numpy_helper.from_array(model.values(tensor), tensor.name))
    return model
