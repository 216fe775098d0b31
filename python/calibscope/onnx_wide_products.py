"""Keeps ONNX Runtime from rounding a 16-bit or float activation back to 8 bits.

When it loads a model, it turns a product with int8 weights for which it has no integer kernel into MatMulNBits,
and by default that operator quantizes its input to 8 bits. It only does so if the weight has a single scale or
its axis is written as 1. Written as -1, the axis means the same to any runtime, and the product stays exact.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from calibscope.onnx_model import Model

_EIGHT_BITS = (TensorProto.INT8, TensorProto.UINT8)


def protect_wide_products(model: Model) -> None:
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
