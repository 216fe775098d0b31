"""Keeps ONNX Runtime from rounding to 8 bits, when it loads a model, what the model holds more precisely."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from calibscope.onnx.model import Model

_EIGHT_BITS = (TensorProto.INT8, TensorProto.UINT8)


def protect_wide_products(model: Model) -> None:
    """A product with int8 weights and no integer kernel becomes MatMulNBits, which quantizes its input to 8 bits.

    That happens only if the weight has a single scale, or its axis is written as 1. Written as -1, the axis means
    the same to any runtime.
    """
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    narrow = {name for name, tensor in stored.items() if tensor.data_type in _EIGHT_BITS}
    sources = {node.output[0]: node for node in graph.node if node.op_type == "DequantizeLinear"}
    zero_points = {name: node.input[2] for name, node in sources.items() if len(node.input) > 2}
    zero_points |= {node.input[0]: node.input[2] for node in graph.node if node.op_type == "QuantizeLinear"}

    for node in graph.node:
        if node.op_type not in ("MatMul", "Gemm") or node.input[1] not in sources:
            continue
        source = sources[node.input[1]]
        weight = stored.get(source.input[0])
        is_narrow = all(zero_points.get(name) in narrow for name in (node.input[0], node.output[0]))
        is_transposed = any(item.name == "transB" and item.i for item in node.attribute)
        if is_narrow or is_transposed or weight is None or len(weight.dims) != 2 or len(source.input) < 3:
            continue
        if not stored[source.input[1]].dims:
            for index in (1, 2):
                single = stored[source.input[index]]
                name = source.input[index] = f"{single.name}_repeated"
                stored[name] = numpy_helper.from_array(np.tile(model.values(single), weight.dims[1]), name)
                graph.initializer.append(stored[name])
        elif any(item.name == "axis" and item.i != 1 for item in source.attribute):
            continue
        del source.attribute[:]
        source.attribute.append(helper.make_attribute("axis", -1))


def protect_float_weights(model: Model) -> None:
    """The float weight of a node that is fed straight by DequantizeLinear becomes int8.

    A Sum with one input keeps the two apart. An Identity would be removed first.
    """
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    dequantized = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    for index, node in reversed(list(enumerate(graph.node))):
        if (
            node.op_type in ("Conv", "ConvTranspose", "Gemm")
            and node.input[0] in dequantized
            and node.input[1] in stored
        ):
            copy = f"{node.output[0]}_float_input"
            spacer = helper.make_node("Sum", node.input[:1], [copy], copy)
            node.input[0] = copy
            graph.node.insert(index, spacer)
