"""What placing and writing quantizers need to know about a float model."""

import math
from collections import defaultdict
from collections.abc import Container

import onnx_ir as ir

from calibscope.onnx.constants import Constants
from calibscope.onnx.masks import masked_tensors
from calibscope.onnx.model import Model, input_of, is_tensor_of, name_of, operator_of, sole_reader
from calibscope.onnx.products import Product, product_of
from calibscope.onnx.shape_values import shape_values

ACTIVATION_FUNCTIONS = ("Relu", "Clip")


class Facts:
    """`scaled` names tensors that count as activations even if they are rearranged weights."""

    def __init__(self, model: Model, scaled: Container[str] = ()) -> None:
        self.model = model
        self.tensors = model.tensors()
        self.constants = Constants(model.graph, scaled)
        self.masked = masked_tensors(model)
        self._shape_values = shape_values(model)
        self.products: dict[ir.Node, Product] = {}
        self.products_reading: dict[str, list[Product]] = defaultdict(list)
        for node in model.graph:
            product = product_of(node, self.constants)
            if product and self.is_activation(node.inputs[0]):
                self.products[node] = product
                self.products_reading[name_of(node.inputs[0])].append(product)
        self.products_reading = dict(self.products_reading)

    def is_activation(self, value: ir.Value | None) -> bool:
        """Whether it can have a scale."""
        return (
            value is not None
            and is_tensor_of(value, ir.DataType.FLOAT)
            and not self.constants.has(value)
            and value.name not in self._shape_values
            and value.name not in self.masked
        )

    def is_weight(self, value: ir.Value | None) -> bool:
        return value is not None and self.constants.has(value) and self.constants[value].dtype == "float32"

    def activation_functions_after(self, value: ir.Value) -> list[ir.Value]:
        """The outputs of the chain of Relu and Clip nodes that alone reads it."""
        outputs = []
        while (
            (node := sole_reader(value)) is not None
            and operator_of(node) in ACTIVATION_FUNCTIONS
            and node.inputs[0] is value
            and self.is_activation(node.outputs[0])
        ):
            value = node.outputs[0]
            outputs.append(value)
        return outputs

    def bounds_of(self, node: ir.Node) -> tuple[float, float]:
        """What a Relu or Clip lets through. A bound that is no constant counts as none."""
        low, high = (self.constants.get(input_of(node, index)) for index in (1, 2))
        least = 0.0 if node.op_type == "Relu" else -math.inf
        return least if low is None else low.item(), math.inf if high is None else high.item()
