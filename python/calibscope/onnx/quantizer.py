"""Turns a float graph into a QDQ graph."""

from typing import Literal

import numpy as np
import onnx_ir as ir

from calibscope.grid import Grid
from calibscope.io.scale_file import ScaleTable
from calibscope.onnx import precision_guards, smoothing
from calibscope.onnx.builder import Builder, producer_of
from calibscope.onnx.facts import ACTIVATION_FUNCTIONS, Facts
from calibscope.onnx.half import restore_float16
from calibscope.onnx.layout import Layout
from calibscope.onnx.lookups import large_lookups
from calibscope.onnx.model import name_of, operator_of
from calibscope.onnx.moments import InputMoments
from calibscope.onnx.operands import OperandWriter
from calibscope.onnx.tables import TableWriter
from calibscope.onnx.weights import WeightWriter

Weights = Literal["per-channel", "per-tensor", "float"]

SOURCE_KEY = "calibscope.tensor"
"""In the metadata of a QuantizeLinear node: the float model's name for the tensor that it rounds."""
SMOOTHED_KEY = "calibscope.smoothed"
"""Likewise present if it rounds that tensor divided by smoothing factors."""


class _Quantizer:
    def __init__(
        self, facts: Facts, layout: Layout, table: ScaleTable, weights: Weights, moments: InputMoments | None
    ) -> None:
        self._facts, self._layout, self._table, self._weights = facts, layout, table, weights
        self._graph, self._build = facts.model.graph, Builder(facts.model)
        self._nodes = list(self._graph)
        self._is_compute = table.placement == "compute"
        self._grids = {name: table.grids[layout.scale_from.get(name, name)] for name in layout.tensors}
        self._writer = WeightWriter(
            facts,
            self._build,
            moments,
            per_channel=weights == "per-channel",
            integer_bias=not table.is_for_tensorrt,
        )

    def run(self) -> list[str]:
        facts, table, scaled = self._facts, self._table, frozenset(self._grids)
        sources = {node: name_of(node.inputs[0]) for node in facts.products}
        lookups = self._lookups() if self._is_compute and self._weights != "float" else []
        table_names = list(dict.fromkeys(name_of(node.inputs[0]) for node in lookups))
        smoothed = {
            name: smoothing.divided(facts, self._build, name, factors, scaled)
            for name in self._layout.tensors
            if (factors := table.recipe_of(name).smoothing) is not None
        }
        for name, value in smoothed.items():
            for product in facts.products_reading[name]:
                product.node.replace_input_with(0, value)

        operands = OperandWriter(facts, self._build, self._grids, per_channel=self._weights == "per-channel")
        quantizes_operands = not self._is_compute and self._weights != "float"
        if quantizes_operands:
            self._share_grids_of_tables(operands)
        for node in facts.products:
            self._write_product(node, sources[node])
        for node in self._nodes if quantizes_operands else ():
            if node not in facts.products:
                operands.write(node)
        tables = TableWriter(facts, self._build, self._writer)
        for node in lookups:
            (tables.write_as_weight if table.is_for_tensorrt else tables.write)(node)

        # Another node may make a tensor by now.
        tensors = facts.model.tensors()
        for name, grid in self._grids.items():
            if name in smoothed and smoothed[name] is not facts.tensors[name]:
                self._round(name, smoothed[name], grid)
            else:
                self._round(name, tensors[name], grid)
        self._finish()
        return table_names

    def _lookups(self) -> list[ir.Node]:
        """Of the large tables, unless the entry of their rows keeps them float."""
        names = (lookup.rows for lookup in large_lookups(self._facts) if not lookup.obstacle)
        chosen = (name for name in names if self._table.recipe_of(name).weights != "float")
        return [producer_of(self._facts.tensors[name]) for name in chosen]

    def _share_grids_of_tables(self, operands: OperandWriter) -> None:
        usual = next((grid for grid in self._grids.values() if grid.type.endswith("8")), None)
        by_table: dict[ir.Value, Grid | None] = {}
        for name, table in self._layout.from_weights.items():
            node = producer_of(self._facts.tensors[name])
            if node.inputs[0] is table:
                by_table[table] = operands.like(usual or next(iter(self._grids.values())), node, 0)
            if grid := by_table[table]:
                self._grids[name] = grid

    def _write_product(self, node: ir.Node, source: str) -> None:
        product, grid = self._facts.products[node], self._grids.get(source)
        recipe = self._table.recipe_of(source if grid else "")
        # A node between float tensors keeps its float weights.
        is_touched = grid is not None or (not self._is_compute and name_of(node.outputs[0]) in self._grids)
        if is_touched and "float" not in (self._weights, recipe.weights):
            self._writer.write(product, grid, recipe)
        elif recipe.smoothing is not None:
            self._writer.write_float(product, recipe.smoothing)

    def _pair(self, name: str, value: ir.Value, grid: Grid, *, is_reported: bool = True) -> ir.Value:
        build = self._build
        scale = build.constant(grid.scale, f"{name}_scale")
        zero_point = build.constant(grid.zero_point.astype(grid.type), f"{name}_zero_point")
        codes = build.linear("QuantizeLinear", [value, scale, zero_point], f"{name}_quantized")
        if is_reported:
            producer_of(codes).metadata_props[SOURCE_KEY] = name
        if name in self._table.smoothed:
            producer_of(codes).metadata_props[SMOOTHED_KEY] = "1"
        return build.linear("DequantizeLinear", [codes, scale, zero_point], f"{name}_dequantized")

    def _round(self, name: str, value: ir.Value, grid: Grid) -> None:
        uses, readers = list(value.uses()), self._layout.readers.get(name)
        result = self._pair(name, value, grid)
        for node, index in uses:
            if readers is None or node in readers:
                node.replace_input_with(index, result)
        if readers is None and value.is_graph_output() and not value.is_graph_input():
            self._build.move_outputs(value, result)
            value.name, result.name = self._build.unique(f"{name}_QuantizeLinear_Input"), name
            result.type, result.shape = value.type, value.shape
        if self._is_compute and not self._table.is_for_tensorrt:
            self._round_before_activation_function(value, grid)

    def _round_before_activation_function(self, value: ir.Value, grid: Grid) -> None:
        """A runtime drops a Relu or Clip whose work the grid does. Any other leaves its convolution float."""
        node = value.producer()
        if node is None or operator_of(node) not in ACTIVATION_FUNCTIONS or (source := node.inputs[0]) is None:
            return
        low, high = self._facts.bounds_of(node)
        limits = np.iinfo(grid.type)
        least, greatest = (np.float32(end - grid.zero_point) * grid.scale for end in (limits.min, limits.max))
        is_integer_result = operator_of(source.producer()) in ("Add", "Conv") and len(source.uses()) == 1
        if (least < low or greatest > high) and is_integer_result and name_of(source) not in self._grids:
            node.replace_input_with(0, self._pair(name_of(source), source, grid, is_reported=False))

    def _finish(self) -> None:
        if not self._table.is_for_tensorrt:
            precision_guards.protect_wide_products(self._graph, self._build)
            precision_guards.protect_float_weights(self._graph, self._build)
            precision_guards.protect_softmax(self._graph, self._build)
        precision_guards.protect_average_pools(self._graph, self._build)
        precision_guards.protect_integer_products(self._graph)
        restore_float16(self._facts.model, self._build)
        self._build.finish()


def quantize(
    facts: Facts, layout: Layout, table: ScaleTable, weights: Weights, moments: InputMoments | None
) -> list[str]:
    """Changes the model in place. Returns the names of the tables that got a scale for each row."""
    return _Quantizer(facts, layout, table, weights, moments).run()
