"""Replaces a product's float weight and bias by integers, in the forms that a runtime has integer kernels for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.grid import Grid
from calibscope.io.scale_file import Recipe
from calibscope.onnx import rounding
from calibscope.onnx.builder import Builder, producer_of
from calibscope.onnx.compensation import compensated
from calibscope.onnx.facts import Facts
from calibscope.onnx.model import input_of, name_of, operator_of, sole_reader
from calibscope.onnx.moments import InputMoments
from calibscope.onnx.products import Product
from calibscope.onnx.rounding import Floats, Rounded
from calibscope.weight_summary import peaks_of


def dequantized(
    build: Builder, name: str, codes: NDArray[Any] | ir.Value, scales: Any, axis: int | None, zero_point: int = 0
) -> ir.Value:
    stored = codes if isinstance(codes, ir.Value) else build.constant(codes, f"{name}_quantized")
    assert stored.dtype is not None
    scales = np.asarray(scales, np.float32).reshape(() if axis is None else -1)
    zero_points = np.full(scales.shape, zero_point, stored.dtype.numpy())
    inputs = [stored, build.constant(scales, f"{name}_scale"), build.constant(zero_points, f"{name}_zero_point")]
    return build.linear("DequantizeLinear", inputs, f"{name}_dequantized", axis)


def set_input(node: ir.Node, index: int, value: ir.Value | None) -> None:
    node.resize_inputs(max(len(node.inputs), index + 1))
    node.replace_input_with(index, value)


@dataclass(frozen=True)
class StoredWeight:
    codes: ir.Value
    rounded: Rounded
    factors: Floats | None
    is_transposed: bool
    """Whether the output channels come last in `codes`."""


class WeightWriter:
    def __init__(
        self, facts: Facts, build: Builder, moments: InputMoments | None, *, per_channel: bool, integer_bias: bool
    ) -> None:
        self._facts, self._build, self._moments = facts, build, moments
        self._per_channel, self._integer_bias = per_channel, integer_bias
        self.written: dict[ir.Value, list[StoredWeight]] = {}
        """By the initializer of the float weight."""

    def write(self, product: Product, grid: Grid | None, recipe: Recipe) -> None:
        """`grid` and `recipe` are those of its input."""
        node, weight = product.node, _effective(product, recipe.smoothing)
        bias = self._take_bias(product)
        input_scale = grid.scale.item() if grid and self._integer_bias and node.op_type != "MatMul" else None
        per_channel = self._per_channel and not product.is_batched
        peaks = peaks_of(weight, (2, 3))
        if _can_overflow(product, grid, recipe):
            peaks = np.maximum(peaks, rounding.peaks_of_pairs(weight, across_taps=product.is_convolution))
        scales = rounding.scales_for(peaks)
        if input_scale and bias is not None:
            scales = np.maximum(scales, rounding.least_scales_for(bias, input_scale).reshape(scales.shape))
        scales = scales if per_channel else np.full_like(scales, scales.max())
        rounded, means = self._round(product, weight, scales, grid, recipe)
        if means is not None:
            bias = rounding.lost_in_rounding(weight, rounded, means) + (0 if bias is None else bias)

        name, axis = name_of(node.inputs[1]), product.output_axis if per_channel else None
        scales = rounded.scales.reshape(-1)[: None if per_channel else 1]
        codes = self._stored(product, rounded, recipe.smoothing)
        node.replace_input_with(1, dequantized(self._build, name, codes, scales, axis))
        node.attributes.pop("alpha", None)
        if bias is not None and input_scale:
            scales = scales * np.float32(input_scale)
            codes_of_bias = rounding.bias_codes(bias, scales)
            set_input(node, 2, dequantized(self._build, f"{name}_bias", codes_of_bias, scales, axis and 0))
        elif bias is not None:
            self._add_float_bias(node, bias, name)

    def write_float(self, product: Product, factors: Floats) -> None:
        values = product.as_stored(_effective(product, factors))
        product.node.attributes.pop("alpha", None)
        product.node.replace_input_with(
            1, self._build.constant(values, f"{name_of(product.node.inputs[1])}_smoothed")
        )

    def _round(
        self, product: Product, weight: Floats, scales: Floats, grid: Grid | None, recipe: Recipe
    ) -> tuple[Rounded, Floats | None]:
        """Under bias correction, also the means of what the weight multiplies."""
        if recipe.channel_means is None or product.is_batched:
            return rounding.rounded(weight, scales), None
        groups, _, taps, _ = weight.shape
        if self._moments and (moments := self._moments.of(product.node)):
            moments = moments if recipe.smoothing is None else moments.divided(recipe.smoothing)
            rounded = compensated(weight, scales, moments, in_pairs=_can_overflow(product, grid, recipe))
            return rounded, moments.means.reshape(groups, taps, -1)
        means = recipe.channel_means / (1 if recipe.smoothing is None else recipe.smoothing)
        by_tap = means.reshape(groups, 1, -1) * product.tap_shares()[:, None].astype(np.float32)
        return (rounding.rounded_by_kernel if taps > 1 else rounding.rounded)(weight, scales), by_tap

    def _stored(self, product: Product, rounded: Rounded, factors: Floats | None) -> ir.Value:
        """Products that share a weight go on sharing it, if they round it alike."""
        source = product.node.inputs[1]
        assert source is not None
        earlier, codes = (
            self.written.setdefault(self._facts.constants.origin(source), []),
            product.as_stored(rounded.codes),
        )
        for item in earlier:
            if item.codes.const_value is not None and np.array_equal(item.codes.const_value.numpy(), codes):
                return item.codes
        value = self._build.constant(codes, f"{name_of(source)}_quantized")
        earlier.append(StoredWeight(value, rounded, factors, product.output_axis != 0))
        return value

    def _take_bias(self, product: Product) -> Floats | None:
        """One value for each output channel. Any other third input of a Gemm is added after it."""
        node, outputs = product.node, product.stored.shape[product.output_axis]
        given, beta = input_of(node, 2), np.float32(node.attributes.get_float("beta", 1.0))
        node.attributes.pop("beta", None)
        if given is None:
            return None
        node.resize_inputs(2)
        values = self._facts.constants.get(given)
        if values is not None and values.shape[:-1] in ((), (1,)) and np.isfinite(values).all():
            return np.asarray(np.broadcast_to(values.reshape(-1) * beta, outputs))
        if product.is_convolution:
            shape = self._build.constant(np.array([-1] + [1] * product.trailing_axes), f"{name_of(given)}_shape")
            given = self._build.node("Reshape", [given, shape], f"{name_of(given)}_by_channel")
        elif beta != 1:
            given = self._build.node(
                "Mul", [given, self._build.constant(beta, "beta")], f"{name_of(given)}_scaled"
            )
        self._add_after(node, given)
        return None

    def _add_after(self, node: ir.Node, addend: ir.Value) -> None:
        output = node.outputs[0]
        self._build.take_over(output, self._build.node("Add", [output, addend], f"{name_of(output)}_product"))

    def _add_float_bias(self, node: ir.Node, bias: Floats, name: str) -> None:
        if node.op_type != "MatMul":
            set_input(node, 2, self._build.constant(bias, f"{name}_bias"))
            return
        reader = sole_reader(node.outputs[0])
        for index, other in enumerate(reader.inputs if reader and operator_of(reader) == "Add" else ()):
            if reader and self._facts.is_weight(other):
                corrected = self._facts.constants[other] + bias
                reader.replace_input_with(index, self._build.constant(corrected, f"{name_of(other)}_corrected"))
                return
        self._add_after(node, self._build.constant(bias, f"{name}_bias"))


def _can_overflow(product: Product, grid: Grid | None, recipe: Recipe) -> bool:
    groups, outputs, _, channels = product.weight.shape
    is_depthwise = product.is_convolution and groups > 1 and outputs == channels == 1
    return not (grid is None or grid.type.endswith("16") or recipe.weights == "int8-full" or is_depthwise)


def _effective(product: Product, factors: Floats | None) -> Floats:
    """With Gemm's alpha in it, which an integer kernel would apply to the bias too."""
    weight = product.weight
    if factors is None and product.alpha == 1:
        return weight
    scaling = np.float32(product.alpha) * (np.ones(product.channels, np.float32) if factors is None else factors)
    return weight * scaling.reshape(len(weight), 1, 1, -1)


def is_dequantized_weight(value: ir.Value | None) -> bool:
    if value is None or value.producer() is None or producer_of(value).op_type != "DequantizeLinear":
        return False
    codes = producer_of(value).inputs[0]
    return codes is not None and codes.const_value is not None
