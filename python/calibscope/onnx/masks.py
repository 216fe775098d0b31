"""Finds the tensors that hold an attention mask.

A mask is a huge negative number that a softmax turns into 0. A grid that spans it leaves no steps for the scores,
and one that clips it lets the masked positions through, so these tensors must stay in floating point.
"""

import numpy as np
from onnx import NodeProto, TensorProto

from calibscope.onnx.model import Model

# BERT masks with -10000, and later models with the least float. core/summary/masks.h finds the same in values.
_LEAST_MAGNITUDE = 1e4
_CARRIERS = {
    "Add", "Cast", "CastLike", "Clip", "Concat", "ConstantOfShape", "Div", "Expand", "Flatten", "Gather",
    "Identity", "Max", "Min", "Mul", "Neg", "Pad", "Reshape", "ScatterND", "Slice", "Squeeze", "Sub", "Tile",
    "Transpose", "Trilu", "Unsqueeze", "Where",
}  # fmt: skip
_CONSUMERS = {"Softmax", "LogSoftmax", "ReduceMax"}


def _is_huge(model: Model, tensor: TensorProto) -> bool:
    if tensor.data_type not in (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE):
        return False
    return bool((np.abs(model.values(tensor)) >= _LEAST_MAGNITUDE).any())


def _value_inputs(node: NodeProto) -> list[str]:
    """Without conditions, indices and bounds, whose size does not pass into the output."""
    if node.op_type == "Where":
        return list(node.input[1:])
    return list(node.input[:1] if node.op_type in ("Clip", "Gather", "CastLike") else node.input)


def masked_tensors(model: Model) -> set[str]:
    """Each tensor on a way from a huge constant to a softmax, the constant included."""
    carriers = [node for node in model.graph.node if node.op_type in _CARRIERS]
    upstream = {node.input[0] for node in model.graph.node if node.op_type in _CONSUMERS}
    for node in reversed(carriers):
        if node.output[0] in upstream:
            upstream.update(_value_inputs(node))

    masked = {item.name for item in model.graph.initializer if item.name in upstream and _is_huge(model, item)}
    for node in carriers:
        if node.output[0] in upstream and (
            not masked.isdisjoint(_value_inputs(node))
            or any(item.HasField("t") and _is_huge(model, item.t) for item in node.attribute)
        ):
            masked.add(node.output[0])
    return masked
