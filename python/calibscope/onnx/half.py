"""Lets a float16 model be quantized: its scales need float32, in which a CPU computes it anyway."""

import numpy as np
import onnx_ir as ir

from calibscope.errors import Error, listed
from calibscope.onnx.builder import Builder
from calibscope.onnx.model import Model, is_tensor_of, name_of

_HALF, _FLOAT = ir.DataType.FLOAT16, ir.DataType.FLOAT
_LEAST_LARGE_WEIGHT = 1024


def _widened(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
    return ir.LazyTensor(
        lambda: ir.Tensor(tensor.numpy().astype(np.float32)),
        _FLOAT,
        ir.Shape(tensor.shape.numpy()),
        name=tensor.name,
    )


def widen_to_float32(model: Model) -> None:
    model.half_ends = {name_of(end) for end in (*model.inputs, *model.graph.outputs) if is_tensor_of(end, _HALF)}
    if names := [
        name_of(end)
        for end in (*model.inputs, *model.graph.outputs)
        if end.dtype == _HALF and end.name not in model.half_ends
    ]:
        raise Error(f"{model.path}: {listed(names)} hold float16 but are not plain tensors; export as float32")
    for graph in model.content.graphs():
        for value in (*graph.inputs, *graph.initializers.values(), *(v for node in graph for v in node.outputs)):
            if value.const_value is not None and value.const_value.dtype == _HALF:
                value.const_value = _widened(value.const_value)
            if value.dtype == _HALF:
                value.dtype = _FLOAT
        for node in graph:
            for name, attribute in list(node.attributes.items()):
                if attribute.type == ir.AttributeType.TENSOR and attribute.value.dtype == _HALF:
                    node.attributes[name] = ir.AttrTensor(name, _widened(attribute.value))
                elif name in ("to", "dtype") and attribute.value == _HALF:
                    node.attributes[name] = ir.AttrInt64(name, _FLOAT)


def restore_float16(model: Model, build: Builder) -> None:
    """Callers go on passing and getting float16, and large weights that stay float keep their size."""
    graph, outer = model.graph, {}
    for name, value in list(graph.initializers.items()):
        if (
            isinstance(tensor := value.const_value, ir.LazyTensor)
            and tensor.size >= _LEAST_LARGE_WEIGHT
            and value.uses()
        ):
            half = build.constant(tensor.numpy().astype(np.float16), f"{name}_float16")
            value.replace_all_uses_with(build.node("Cast", [half], f"{name}_float32", to=_FLOAT))
    for index, value in enumerate(graph.inputs):
        if (name := name_of(value)) in model.half_ends:
            value.name = build.unique(f"{name}_float32")
            graph.inputs[index] = outer[value] = ir.val(name, _HALF, value.shape)
            inner = build.node("Cast", [outer[value]], f"{name}_float32", to=_FLOAT)
            value.replace_all_uses_with(inner, replace_graph_outputs=True)
            outer[inner] = outer[value]
    for index, value in enumerate(graph.outputs):
        if value not in outer and (name := name_of(value)) in model.half_ends:
            outer[value] = build.node("Cast", [value], f"{name}_float32", to=_HALF)
            value.name, outer[value].name = outer[value].name, name
            outer[value].type, outer[value].shape = ir.TensorType(_HALF), value.shape
        graph.outputs[index] = outer.get(value, value)
