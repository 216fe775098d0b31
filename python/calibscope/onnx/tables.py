"""Stores embedding tables as int8, with a scale for each row."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from calibscope.onnx import rounding
from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.lookups import some_rows
from calibscope.onnx.model import name_of
from calibscope.onnx.rounding import Floats
from calibscope.onnx.weights import StoredWeight, WeightWriter, dequantized
from calibscope.weight_summary import peaks_of

# Relative to a table's values. Its own codes give 0.01, and 0.05 added a twentieth to DistilGPT2's output error.
_MOST_ERROR_OF_SHARED_CODES = 0.1


@dataclass(frozen=True)
class _Table:
    codes: ir.Value
    scales: Floats
    factors: Floats | None = None
    """What its columns were multiplied by."""


def _can_serve(stored: StoredWeight, table: Floats) -> bool:
    """Smoothing for a product's sake leaves few codes to some columns."""
    codes = stored.rounded.codes
    if codes.shape != (1, len(table), 1, table.shape[1]):
        return False
    rows = some_rows(table)
    found = (
        codes[0, rows, 0]
        * stored.rounded.scales[0, rows, None]
        / (1 if stored.factors is None else stored.factors)
    )
    return bool(np.linalg.norm(found - table[rows]) <= _MOST_ERROR_OF_SHARED_CODES * np.linalg.norm(table[rows]))


class TableWriter:
    def __init__(self, facts: Facts, build: Builder, weights: WeightWriter) -> None:
        self._facts, self._build, self._weights = facts, build, weights
        self._tables: dict[ir.Value, _Table] = {}

    def _own(self, table: ir.Value) -> _Table:
        rows = self._facts.constants[table][None, :, None]
        rounded = rounding.rounded(rows, rounding.scales_for(peaks_of(rows, (2, 3))))
        return _Table(
            self._build.constant(rounded.codes[0, :, 0], f"{name_of(table)}_quantized"), rounded.scales[0]
        )

    def _shared(self, table: ir.Value) -> _Table | None:
        """A language model's last product often uses the table as its weight, and the file should hold it once."""
        constants = self._facts.constants
        candidates = self._weights.written.get(constants.origin(table), ())
        stored = next((item for item in candidates if _can_serve(item, constants[table])), None)
        if stored is None:
            return None
        codes = stored.codes
        if stored.is_transposed:
            # A runtime transposes it once, on loading.
            codes = self._build.constant(stored.rounded.codes[0, :, 0], f"{name_of(table)}_quantized")
            stored.codes.replace_all_uses_with(self._build.node("Transpose", [codes], f"{codes.name}_transposed"))
        return _Table(codes, stored.rounded.scales[0], stored.factors)

    def write(self, lookup: ir.Node) -> None:
        """Only the rows that are looked up become floats. DequantizeLinear would expand all on each run."""
        build, (source, indices), name = self._build, lookup.inputs, name_of(lookup.outputs[0])
        assert source is not None
        table = self._tables[source] = self._tables.get(source) or self._shared(source) or self._own(source)
        rows = build.node("Gather", [table.codes, indices], f"{name}_codes")
        rows = build.node("Cast", [rows], f"{name}_whole", to=ir.DataType.FLOAT)
        if table.factors is not None:
            rows = build.node(
                "Div", [rows, build.constant(table.factors, f"{name}_smoothing")], f"{name}_unsmoothed"
            )
        scales = build.constant(table.scales[:, None], f"{name_of(source)}_scale")
        steps = build.node("Gather", [scales, indices], f"{name}_steps")
        build.take_over(lookup.outputs[0], build.node("Mul", [rows, steps], f"{name}_float"))

    def write_as_weight(self, lookup: ir.Node) -> None:
        """For TensorRT, in which an int8 tensor can only feed DequantizeLinear."""
        source = lookup.inputs[0]
        assert source is not None
        table = self._tables[source] = self._tables.get(source) or self._own(source)
        lookup.replace_input_with(0, dequantized(self._build, name_of(source), table.codes, table.scales, 0))
