"""Finds the tensors that hold a mask.

A mask is a huge number that a softmax or a maximum then discards. A grid that spans it leaves no steps for the
real values, and one that clips it lets the masked positions through, so these tensors must stay in floating point.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.onnx.model import Model, name_of, operator_of

# BERT masks with -10000, and later models with the least float. core/summary/masks.h finds the same in values.
_LEAST_MAGNITUDE = 1e4
GREATEST_MASK = -_LEAST_MAGNITUDE / 2
"""With a score added to it."""

_ALL, _FIRST = slice(None), slice(1)
# The inputs whose size passes into the output, which conditions, indices, bounds and divisors do not.
_CARRIERS = {
    **dict.fromkeys(("Add", "Concat", "Max", "Min", "Mul", "Sub", "Sum"), _ALL),
    **dict.fromkeys(
        (
            "Cast", "CastLike", "Clip", "Div", "Dropout", "Expand", "Flatten", "Gather", "GatherElements",
            "GatherND", "Identity", "Neg", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Trilu",
            "Unsqueeze",
        ),
        _FIRST,
    ),
    **dict.fromkeys(("Pad", "ScatterElements", "ScatterND"), slice(0, 3, 2)),
    **dict.fromkeys(("Constant", "ConstantOfShape", "Log"), slice(0)),
    "Where": slice(1, 3),
}  # fmt: skip
_CONSUMERS = {
    **dict.fromkeys(
        (
            "ArgMax", "ArgMin", "Exp", "GlobalMaxPool", "Hardmax", "LogSoftmax", "MaxPool", "ReduceLogSumExp",
            "ReduceMax", "ReduceMin", "Softmax", "TopK",
        ),
        _FIRST,
    ),
    **dict.fromkeys(("Max", "Min"), _ALL),
}  # fmt: skip


def _is_huge(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "fi" and bool(((values <= -_LEAST_MAGNITUDE) | (values >= _LEAST_MAGNITUDE)).any())


def _makes_huge_values(node: ir.Node) -> bool:
    """The logarithm of a mask of 0 and 1 is a mask of minus infinity and 0."""
    held = [item.value for name, item in node.attributes.items() if name.startswith("value")]
    return node.op_type == "Log" or any(_is_huge(np.asarray(value)) for value in held)


def _inputs(node: ir.Node, table: dict[str, slice]) -> Sequence[ir.Value]:
    return [value for value in node.inputs[table.get(operator_of(node), slice(0))] if value is not None]


def masked_tensors(model: Model) -> set[str]:
    """Each tensor on a way from a huge constant to a softmax or a maximum, the constant included."""
    upstream: set[ir.Value] = set()
    for node in reversed(model.graph):
        upstream.update(_inputs(node, _CONSUMERS))
        if not upstream.isdisjoint(node.outputs):
            upstream.update(_inputs(node, _CARRIERS))

    masked = {value for value in upstream if value.const_value is not None and _is_huge(value.const_value.numpy())}
    for node in model.graph:
        if operator_of(node) in _CARRIERS and (
            not masked.isdisjoint(_inputs(node, _CARRIERS)) or _makes_huge_values(node)
        ):
            masked.update(upstream.intersection(node.outputs))
    return set(map(name_of, masked))
