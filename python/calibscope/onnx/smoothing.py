"""Divides the channels of an activation by factors, which the weights that read it are multiplied by."""

import numpy as np
import onnx_ir as ir

from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.model import input_of, name_of, operator_of
from calibscope.onnx.products import Product
from calibscope.onnx.rounding import Floats
from calibscope.weight_summary import weight_summary

_NORMS = {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}
# Dividing their input by positive factors divides their output, if the channels stay where they are.
_ELEMENTWISE = {"Cast", "Identity", "LeakyRelu", "Relu"}
_RESHAPES = {"Flatten", "Reshape"}

Division = tuple[ir.Node, int, int]
"""A node, which of its inputs is a constant to divide, and how many axes of that follow the channels."""


def _value_readers(value: ir.Value) -> list[ir.Node]:
    return [use.node for use in value.uses() if operator_of(use.node) not in ("Shape", "Size")]


class Folding:
    """Finds the constants before a tensor that can take over the division, which then costs nothing."""

    def __init__(self, facts: Facts, name: str, rounded: frozenset[str] = frozenset()) -> None:
        """`rounded` names the tensors that have a scale, and so must keep their values."""
        products, value = facts.products_reading[name], facts.tensors[name]
        self._facts, self._rounded, self._maker = facts, rounded, value.producer()
        self._channels, self._trailing = products[0].channels, products[0].trailing_axes
        is_private = len(_value_readers(value)) == len(products) and not value.is_graph_output()
        self.divisions = self._within(self._maker) if is_private else None

    def _spans_channels(self, value: ir.Value | None) -> bool:
        shape = value.shape if value is not None else None
        return shape is not None and len(shape) > self._trailing and shape[-1 - self._trailing] == self._channels

    def _constant(self, node: ir.Node, index: int, trailing: int) -> list[Division] | None:
        """A single number is left alone, since it may be part of a GELU that the runtime would fuse."""
        value = input_of(node, index)
        if value is None:
            return []
        shape = self._facts.constants[value].shape if self._facts.is_weight(value) else ()
        fits = len(shape) > trailing and shape[-1 - trailing] == self._channels
        return [(node, index, trailing)] if fits else None

    def _operand(self, node: ir.Node, index: int) -> list[Division] | None:
        value = node.inputs[index]
        if value is None or self._facts.constants.has(value):
            return self._constant(node, index, self._trailing)
        is_private = len(_value_readers(value)) == 1 and not value.is_graph_output()
        if not is_private or value.name in self._rounded or value.dtype != ir.DataType.FLOAT:
            return None
        return self._within(value.producer())

    def _within(self, node: ir.Node | None) -> list[Division] | None:
        if node is None or any(value.uses() or value.is_graph_output() for value in node.outputs[1:]):
            return None
        operator, product = operator_of(node), self._facts.products.get(node)
        if product and (product.trailing_axes if product.is_convolution else 0) == self._trailing:
            weight = self._constant(node, 1, product.stored.ndim - 1 - product.output_axis)
            return _both(weight, self._constant(node, 2, 0))
        if operator in _NORMS and self._trailing == 0:
            return _both(self._constant(node, 1, 0), self._constant(node, 2, 0))
        if operator == "Add":
            return _both(self._operand(node, 0), self._operand(node, 1))
        if operator == "Mul":
            order = sorted((0, 1), key=lambda index: not self._facts.constants.has(node.inputs[index]))
            return self._operand(node, order[0]) or self._operand(node, order[1])
        keeps_channels = operator in _RESHAPES and self._trailing == 0 and self._spans_channels(node.inputs[0])
        # Further up, an operand may be broadcast along the channels.
        keeps_channels = keeps_channels and (node is self._maker or self._spans_channels(node.outputs[0]))
        return self._operand(node, 0) if operator in _ELEMENTWISE or keeps_channels else None


def _both(first: list[Division] | None, second: list[Division] | None) -> list[Division] | None:
    return None if first is None or second is None else first + second


def _along_channels(factors: Floats, trailing: int) -> Floats:
    return factors.reshape(-1, *[1] * trailing)


def divided(facts: Facts, build: Builder, name: str, factors: Floats, rounded: frozenset[str]) -> ir.Value:
    """The smoothed tensor, for its products to read."""
    value, divisions = facts.tensors[name], Folding(facts, name, rounded).divisions
    if not divisions:
        inverse = _along_channels(1 / factors, facts.products_reading[name][0].trailing_axes)
        return build.node("Mul", [value, build.constant(inverse, f"{name}_smoothing")], f"{name}_smoothed")
    for node, index, trailing in divisions:
        values = facts.constants[node.inputs[index]] / _along_channels(factors, trailing)
        node.replace_input_with(index, build.constant(values, f"{name_of(node.inputs[index])}_smoothed"))
    return value


def summary_of_weights(products: list[Product]) -> tuple[Floats, int]:
    weights = (item.weight * np.float32(item.alpha) if item.alpha != 1 else item.weight for item in products)
    return weight_summary(weights, products[0].channels, sum(item.stored.size for item in products))
