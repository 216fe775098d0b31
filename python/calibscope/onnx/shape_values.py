"""Finds the tensors that are computed from shapes alone, such as the square root of a head's width."""

import math

from onnx import TensorProto

from calibscope.onnx.model import Model


def shape_values(model: Model) -> set[str]:
    """They are constants of the model and not activations, and one value is too few to calibrate on."""
    found = {""} | {
        tensor.name
        for tensor in model.graph.initializer
        if math.prod(tensor.dims) == 1 or tensor.data_type == TensorProto.INT64
    }
    computed: set[str] = set()
    for node in model.graph.node:
        has_body = any(attribute.HasField("g") for attribute in node.attribute)
        if node.op_type in ("Shape", "Size") or (node.input and found.issuperset(node.input) and not has_body):
            found.update(node.output)
            computed.update(node.output)
    return computed
