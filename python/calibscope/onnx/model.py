"""Loads an ONNX model in the form that every step works on, and runs it."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, external_data_helper, numpy_helper

from calibscope.errors import Error, explained, listed
from calibscope.io.files import PathLike
from calibscope.name_filter import Patterns, each_pattern, matches
from calibscope.output_error import Arrays

# Weights need it for a scale per channel.
_LEAST_OPSET = 13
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


class Session:
    """Runs a model on the CPU, with as many threads as OMP_NUM_THREADS says, or else one for each core."""

    def __init__(self, model: Model) -> None:
        self._path = model.path
        options = onnxruntime.SessionOptions()
        # Errors come as exceptions.
        options.log_severity_level = 4
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", model.folder)
        # Without VNNI, the faster 8-bit kernels of x86 overflow, and the result would depend on the processor.
        options.add_session_config_entry("session.x64quantprecision", "1")
        with explained(f"ONNX Runtime cannot load {model.path}"):
            content = model.proto.SerializeToString()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def run(self, names: Sequence[str], feed: Arrays, batch: str) -> dict[str, NDArray[Any]]:
        with explained(f"{self._path} fails on {batch}"):
            return dict(zip(names, self._session.run(list(names), dict(feed)), strict=True)) if names else {}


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


def _constants_to_initializers(graph: GraphProto) -> None:
    """The quantizer takes any node's output for an activation, even a weight that an exporter put in a node."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    outputs = {item.name for item in graph.output}
    folded = []
    for index, node in enumerate(graph.node):
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            value = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in weights:
            value = weights[node.input[0]]
        else:
            continue
        if node.output[0] not in outputs:
            weight = weights[node.output[0]] = graph.initializer.add()
            weight.CopyFrom(value)
            weight.name = node.output[0]
            folded.append(index)
    for index in reversed(folded):
        del graph.node[index]


def _fold_gemm_beta(model: Model) -> None:
    """The quantizer resets beta to 1 and leaves the bias as it was, which changes the result."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Gemm" and len(node.input) == 3 and node.input[2] in weights:
            for beta in (item for item in node.attribute if item.name == "beta" and item.f != 1):
                bias = model.values(weights[node.input[2]])
                node.input[2] = f"{node.output[0]}_bias"
                scaled = np.asarray(bias * beta.f, bias.dtype)
                model.graph.initializer.append(numpy_helper.from_array(scaled, node.input[2]))
                beta.f = 1


def _sort_nodes(model: Model) -> None:
    """Runtimes forgive nodes that are out of order, but which tensor owns a scale depends on it."""
    waiting = list(model.graph.node)
    unmade = {name for node in waiting for name in node.output if name}
    ordered = []
    while waiting:
        blocked = []
        for node in waiting:
            if unmade.isdisjoint(node.input):
                unmade.difference_update(node.output)
                ordered.append(node)
            else:
                blocked.append(node)
        if len(blocked) == len(waiting):
            raise Error(f"{model.path} is damaged: its graph has a cycle")
        waiting = blocked
    del model.graph.node[:]
    model.graph.node.extend(ordered)


def load_float(path: PathLike) -> Model:
    """The model made ready for quantization. Its tensors keep their names."""
    model = load(path)
    if model.is_quantized:
        raise Error(f"{model.path} is already quantized; give the float model")
    _sort_nodes(model)
    model.raise_opset(_LEAST_OPSET)
    for index in reversed(range(len(model.graph.input))):
        # Old exporters list the weights among the inputs, which keeps a runtime from folding them.
        if any(model.graph.input[index].name == tensor.name for tensor in model.graph.initializer):
            del model.graph.input[index]
    _constants_to_initializers(model.graph)
    _fold_gemm_beta(model)
    for index, node in enumerate(model.graph.node):
        # The quantizer tells nodes apart by name.
        node.name = node.name or f"unnamed_{node.op_type}_{index}"
    with explained(f"cannot infer the types of the tensors in {model.path}"):
        model.proto = onnx.shape_inference.infer_shapes(model.proto)
    return model
