"""Names the weights that no scale could have made integers."""

from collections.abc import Iterator

import onnx_ir as ir

from calibscope.onnx.constants import Constants
from calibscope.onnx.facts import Facts
from calibscope.onnx.kernels import WEIGHT_INPUTS
from calibscope.onnx.model import input_of, name_of, operator_of


def _reason(facts: Facts, node: ir.Node, index: int) -> str:
    if node.graph is not facts.model.graph:
        return "it is used inside an If, Loop or Scan"
    if operator_of(node) not in ("Conv", "Gemm", "MatMul"):
        return f"this placement has no integer kernel for {node.op_type}"
    if index == 0:
        return "it is the left operand of its product"
    if name_of(node.inputs[0]) in facts.masked:
        return "it is multiplied with a mask"
    if not facts.is_activation(node.inputs[0]):
        return "it is not multiplied with a float32 activation"
    return "it is a vector, or holds NaN or infinity"


def _weights(facts: Facts) -> Iterator[tuple[ir.Node, int]]:
    constants = Constants(facts.model.graph)
    for node in facts.model.graph.all_nodes():
        for index in WEIGHT_INPUTS.get(node.op_type, ()) if node not in facts.products else ():
            value = input_of(node, index)
            if constants.has(value) and constants[value].dtype.kind == "f":
                yield node, index


class Leftovers:
    """Made before the model is changed."""

    def __init__(self, facts: Facts) -> None:
        self._found = [
            (node, index, node.inputs[index], _reason(facts, node, index)) for node, index in _weights(facts)
        ]

    def reasons(self) -> dict[str, str]:
        """By the weight's name, for those that are still in place."""
        return {
            name_of(value): reason for node, index, value, reason in self._found if input_of(node, index) is value
        }
