"""Keeps ONNX Runtime, when it loads a model, from rewriting it into one that is coarser, wrong or slow.

A Sum serves where an Identity would be removed, or an Add merged into its neighbour.
"""

import numpy as np
import onnx_ir as ir

from calibscope.onnx.builder import Builder, producer_of
from calibscope.onnx.constants import Constants
from calibscope.onnx.model import input_of, name_of, operator_of, sole_reader
from calibscope.onnx.weights import is_dequantized_weight

_EIGHT_BITS = (ir.DataType.INT8, ir.DataType.UINT8)


def _dequantized_type(value: ir.Value | None) -> ir.DataType | None:
    node = value.producer() if value is not None else None
    zero_point = input_of(node, 2) if node is not None and node.op_type == "DequantizeLinear" else None
    return zero_point.dtype if zero_point is not None else None


def _has_integer_operands(node: ir.Node) -> bool:
    return all(_dequantized_type(value) in _EIGHT_BITS for value in node.inputs[:2])


def _separate_from_input(build: Builder, node: ir.Node) -> None:
    node.replace_input_with(0, build.node("Sum", node.inputs[:1], f"{name_of(node.outputs[0])}_float_input"))


def protect_wide_products(graph: ir.Graph, build: Builder) -> None:
    """A product with int8 weights and no integer kernel becomes MatMulNBits, which quantizes its input to 8 bits.

    That happens only if the weight has a single scale, or its axis is written as 1. Written as -1, the axis means
    the same to any runtime.
    """
    constants = Constants(graph)
    for node in list(graph):
        if operator_of(node) not in ("MatMul", "Gemm") or not is_dequantized_weight(weight := node.inputs[1]):
            continue
        assert weight is not None
        source = producer_of(weight)
        shape = constants[source.inputs[0]].shape
        if _has_integer_operands(node) or node.attributes.get_int("transB") or len(shape) != 2:
            continue
        for index in (1, 2) if constants[source.inputs[1]].ndim == 0 else ():
            repeated = np.tile(constants[source.inputs[index]], shape[1])
            source.replace_input_with(index, build.constant(repeated, f"{name_of(source.inputs[index])}_repeated"))
        source.attributes["axis"] = ir.AttrInt64("axis", -1)


def protect_float_weights(graph: ir.Graph, build: Builder) -> None:
    """The float weight of a node that is fed straight by DequantizeLinear becomes int8."""
    constants = Constants(graph)
    for node in list(graph):
        is_product = operator_of(node) in ("Conv", "ConvTranspose", "Gemm", "MatMul")
        if is_product and _dequantized_type(node.inputs[0]) and constants.has(node.inputs[1]):
            _separate_from_input(build, node)


def protect_softmax(graph: ir.Graph, build: Builder) -> None:
    """The integer Softmax overflows, and gives zeros, when its grids are finer than usual."""
    for node in list(graph):
        if operator_of(node) == "Softmax" and _dequantized_type(node.inputs[0]) in _EIGHT_BITS:
            _separate_from_input(build, node)


def protect_average_pools(graph: ir.Graph, build: Builder) -> None:
    """The integer one has no dilations, not even of 1, and divides wrongly where a window overhangs."""
    for node in list(graph):
        if operator_of(node) != "AveragePool" or not _dequantized_type(node.inputs[0]):
            continue
        if set(node.attributes.get_ints("dilations", ())) == {1}:
            del node.attributes["dilations"]
        overhangs = node.attributes.get_int("ceil_mode") and node.attributes.get_int("count_include_pad")
        if overhangs or "dilations" in node.attributes:
            _separate_from_input(build, node)


def protect_integer_products(graph: ir.Graph) -> None:
    """A MatMul of two axes or of a fixed shape is merged with the Add after it into a float Gemm."""
    for node in graph:
        reader = sole_reader(node.outputs[0]) if operator_of(node) == "MatMul" else None
        if reader is not None and operator_of(reader) == "Add" and any(map(_dequantized_type, node.inputs)):
            reader.op_type = "Sum"
