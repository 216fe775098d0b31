"""Under the placement `all`, quantizes the other operators' constants, for hardware without floats."""

from collections.abc import Mapping

import numpy as np
import onnx_ir as ir

from calibscope.grid import Grid
from calibscope.onnx import rounding
from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.model import input_of, name_of, operator_of
from calibscope.onnx.placement_all import ARITHMETIC, NORMS
from calibscope.onnx.weights import dequantized
from calibscope.weight_summary import peaks_of


class OperandWriter:
    def __init__(self, facts: Facts, build: Builder, grids: Mapping[str, Grid], *, per_channel: bool) -> None:
        self._facts, self._build, self._grids, self._per_channel = facts, build, grids, per_channel
        self._written: dict[tuple[ir.Value, str], tuple[ir.Value, Grid]] = {}

    def _is_usable(self, value: ir.Value | None) -> bool:
        return self._facts.is_weight(value) and bool(np.isfinite(self._facts.constants[value]).all())

    def like(self, grid: Grid, node: ir.Node, index: int) -> Grid | None:
        """Gives the constant that grid's type, and its own range."""
        value = node.inputs[index]
        if value is None or not self._is_usable(value):
            return None
        if (value, grid.type) not in self._written:
            symmetric = grid.symmetric and grid.qmin < 0
            codes, scale, zero = rounding.on_own_range(
                self._facts.constants[value], grid.type, symmetric=symmetric
            )
            own = Grid(grid.type, grid.qmin, grid.qmax, symmetric, np.array(scale, np.float32), np.array(zero))
            self._written[value, grid.type] = self._build.constant(codes, f"{name_of(value)}_quantized"), own
        stored, own = self._written[value, grid.type]
        node.replace_input_with(
            index, dequantized(self._build, name_of(value), stored, own.scale, None, int(own.zero_point))
        )
        return own

    def write(self, node: ir.Node) -> None:
        names = [name_of(value) for value in (*node.inputs, *node.outputs)]
        grid = next((self._grids[name] for name in names if name in self._grids), None)
        if grid is None or not self._facts.masked.isdisjoint(names):
            return
        operator = operator_of(node)
        if operator in NORMS or operator == "ConvTranspose":
            self._write_weight_and_bias(node, self._grids.get(names[0]))
        elif operator in ARITHMETIC or node.op_type == "EmbedLayerNormalization" or operator == "Gemm":
            for index in range(2 if operator == "Gemm" else len(node.inputs)):
                self.like(grid, node, index)

    def _write_weight_and_bias(self, node: ir.Node, grid: Grid | None) -> None:
        if not self._is_usable(node.inputs[1]):
            return
        weight, name = self._facts.constants[node.inputs[1]], name_of(node.inputs[1])
        axis = 1 if node.op_type == "ConvTranspose" and self._per_channel else None
        by_channel = weight.swapaxes(0, 1) if axis else weight[None]
        rows = by_channel.reshape(1, len(by_channel), 1, -1)
        scales = rounding.scales_for(peaks_of(rows, (2, 3)))
        bias = self._facts.constants[node.inputs[2]] if grid and self._is_usable(input_of(node, 2)) else None
        if grid and bias is not None:
            # The groups of a transposed convolution share their scales.
            least = rounding.least_scales_for(bias, grid.scale.item()).reshape(-1, scales.size).max(0)
            scales = np.maximum(scales, least)
        codes = rounding.rounded(rows, scales).codes.reshape(by_channel.shape)
        node.replace_input_with(
            1, dequantized(self._build, name, codes.swapaxes(0, 1) if axis else codes[0], scales, axis)
        )
        if grid and bias is not None:
            scales = (np.resize(scales, bias.size) if axis else scales.reshape(())) * grid.scale
            codes_of_bias = rounding.bias_codes(bias, scales)
            node.replace_input_with(
                2, dequantized(self._build, name_of(node.inputs[2]), codes_of_bias, scales, axis and 0)
            )
