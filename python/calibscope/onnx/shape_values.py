"""Finds the tensors that are computed from shapes alone, such as the square root of a head's width."""

import onnx_ir as ir

from calibscope.onnx.model import Model, name_of


def shape_values(model: Model) -> set[str]:
    """They are constants of the model and not activations, and one value is too few to calibrate on."""
    found = {""} | {
        name
        for name, value in model.graph.initializers.items()
        if value.const_value is not None and (value.const_value.size == 1 or value.dtype == ir.DataType.INT64)
    }
    computed: set[str] = set()
    for node in model.graph:
        has_body = any(attribute.type == ir.AttributeType.GRAPH for attribute in node.attributes.values())
        is_derived = node.inputs and found.issuperset(map(name_of, node.inputs)) and not has_body
        if node.op_type in ("Shape", "Size") or is_derived:
            found.update(map(name_of, node.outputs))
            computed.update(map(name_of, node.outputs))
    return computed
