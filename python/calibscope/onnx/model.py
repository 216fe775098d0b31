"""Loads an ONNX model, and leaves its external weights on the disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from calibscope.errors import Error, explained, listed
from calibscope.io.files import PathLike
from calibscope.name_filter import Patterns, each_pattern, matches

_FLOAT_TYPES = (ir.DataType.FLOAT, ir.DataType.FLOAT16, ir.DataType.DOUBLE)
# Shape inference reads small tensors, such as Reshape's second input.
_LEAST_DETACHED_BYTES = 4096
_LEAST_SIZE_OF_WEIGHTS = 128


@dataclass
class Model:
    path: Path
    content: ir.Model
    files: list[Path]
    """The model's file, then those of its external data."""
    loads_by_path: bool = True
    """ONNX Runtime reads no shapes from external data, and its older releases follow no links to it."""
    half_ends: set[str] = field(default_factory=set)
    """The inputs and outputs that are float16 in the file, and float32 here."""

    @property
    def graph(self) -> ir.Graph:
        return self.content.graph

    @property
    def opset(self) -> int:
        return self.content.opset_imports.get("", 0)

    @property
    def is_quantized(self) -> bool:
        return any(node.op_type == "QuantizeLinear" for node in self.graph)

    @property
    def inputs(self) -> list[ir.Value]:
        """Those that must be fed."""
        return [value for value in self.graph.inputs if not value.is_initializer()]

    def tensors(self) -> dict[str, ir.Value]:
        """The inputs and all that the main graph computes, in execution order."""
        values = [*self.inputs, *(value for node in self.graph for value in node.outputs)]
        return {value.name: value for value in values if value.name}

    def float_outputs(self, patterns: Patterns | None) -> list[str]:
        names = [
            name_of(value) for value in dict.fromkeys(self.graph.outputs) if is_tensor_of(value, *_FLOAT_TYPES)
        ]
        if not names:
            raise Error(f"{self.path} has no floating-point output to compare")
        if patterns is None:
            return names
        for pattern in each_pattern(patterns):
            if not any(matches(name, pattern) for name in names):
                raise Error(f"{self.path} has no floating-point output '{pattern}'; it has {listed(names)}")
        return [name for name in names if matches(name, patterns)]


def name_of(value: ir.Value | None) -> str:
    """Empty for an optional input that is left out, as in the file."""
    return (value.name or "") if value is not None else ""


def operator_of(node: ir.Node | None) -> str:
    """Empty unless it is one of ONNX's own operators."""
    return node.op_type if node is not None and node.domain == "" else ""


def input_of(node: ir.Node, index: int) -> ir.Value | None:
    return node.inputs[index] if index < len(node.inputs) else None


def attributes_of(node: ir.Node) -> dict[str, Any]:
    return {name: attribute.value for name, attribute in node.attributes.items()}


def fixed_extents(value: ir.Value) -> list[int]:
    """0 for an axis that is free."""
    return [max(dim, 0) if isinstance(dim, int) else 0 for dim in value.shape or ()]


def is_tensor_of(value: ir.Value, *types: ir.DataType) -> bool:
    return isinstance(value.type, ir.TensorType) and value.dtype in types


def sole_reader(value: ir.Value) -> ir.Node | None:
    """None if the value has another use, be it as an output or in a subgraph."""
    uses = value.uses()
    node = next(iter(uses)).node if len(uses) == 1 and not value.is_graph_output() else None
    return node if node is not None and node.graph is value.graph else None


def without_weights(content: ir.Model) -> tuple[onnx.ModelProto, dict[str, ir.TensorProtocol]]:
    """A message can hold 2 GB, so large weights are marked as external in it, and are given beside it."""
    weights = {
        name: value.const_value
        for name, value in content.graph.initializers.items()
        if is_tensor_of(value, *_FLOAT_TYPES)
        and value.const_value is not None
        and value.const_value.nbytes >= _LEAST_DETACHED_BYTES
    }
    try:
        for name, tensor in weights.items():
            content.graph.initializers[name].const_value = ir.ExternalTensor(
                "weights", 0, tensor.nbytes, tensor.dtype, shape=ir.Shape(tensor.shape.numpy()), name=name
            )
        return ir.to_proto(content), weights
    finally:
        for name, tensor in weights.items():
            content.graph.initializers[name].const_value = tensor


def _data_file(model: Model, tensor: ir.ExternalTensor) -> Path:
    """It lies in the model's folder or, as in the Hugging Face cache, in the one that the model links to."""
    file = model.path.parent / tensor.location
    if not file.is_file():
        raise Error(f"{model.path} keeps weights in {file}, which is missing")
    folders = (model.path.parent.resolve(), model.path.resolve().parent)
    if not any(file.resolve().is_relative_to(folder) for folder in folders):
        raise Error(f"{model.path} keeps weights in {file}, which is outside its folder")
    if (tensor.offset or 0) + tensor.nbytes > file.stat().st_size:
        raise Error(f"{file} is cut short: it ends before the weight '{tensor.name}' of {model.path}")
    if file not in model.files:
        model.files.append(file)
    return file.resolve()


def _located(model: Model, tensor: ir.ExternalTensor) -> ir.TensorProtocol:
    file, name = _data_file(model, tensor), tensor.name or ""
    with explained(f"{model.path}: cannot read the external data of '{name}'"):
        found = ir.ExternalTensor(
            file.name,
            tensor.offset,
            tensor.length,
            tensor.dtype,
            shape=tensor.shape,
            name=name,
            base_dir=file.parent,
        )
        values = found.numpy()
    is_linked = (model.path.parent / tensor.location).is_symlink()
    model.loads_by_path &= values.nbytes >= _LEAST_SIZE_OF_WEIGHTS and not is_linked
    return ir.Tensor(values, tensor.dtype, name=name)


def _all_nodes(content: ir.Model) -> Iterator[ir.Node]:
    yield from content.graph.all_nodes()
    for function in content.functions.values():
        yield from function.all_nodes()


def _locate_external_data(model: Model) -> None:
    for value in (value for graph in model.content.graphs() for value in graph.initializers.values()):
        if isinstance(value.const_value, ir.ExternalTensor):
            value.const_value = _located(model, value.const_value)
    for node in _all_nodes(model.content):
        for name, attribute in list(node.attributes.items()):
            if isinstance(attribute.value, ir.ExternalTensor):
                node.attributes[name] = ir.AttrTensor(name, _located(model, attribute.value))


def _dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    """onnx-ir has no sparse tensors."""
    values, indices = map(onnx.numpy_helper.to_array, (sparse.values, sparse.indices))
    dense = np.zeros(sparse.dims, values.dtype)
    dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
    return onnx.numpy_helper.from_array(dense, sparse.values.name)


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
        proto = onnx.load_model_from_string(content)
        proto.graph.initializer.extend(map(_dense, proto.graph.sparse_initializer))
        model = Model(file, ir.from_proto(proto), [file])
    if len(model.graph) == 0:
        raise Error(f"{file} is not an ONNX model, or is an empty one")
    _locate_external_data(model)
    return model
