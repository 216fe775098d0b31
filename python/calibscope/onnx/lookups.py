"""Finds the embedding tables that are worth storing as int8."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from calibscope.onnx import rounding
from calibscope.onnx.facts import Facts
from calibscope.onnx.model import name_of, operator_of
from calibscope.weight_summary import peaks_of

# Rounding a smaller table, such as one of positions, adds error and saves next to nothing.
_LEAST_SHARE = 0.01
_MOST_ERROR_OF_MEDIAN_COLUMN = 0.05


@dataclass(frozen=True)
class Lookup:
    rows: str
    table: str
    obstacle: str
    """Why it must stay float, if it must."""


def some_rows(table: rounding.Floats) -> slice:
    """Enough to judge an error by."""
    return slice(None, None, len(table) // 1024 + 1)


def _obstacle(table: rounding.Floats, rows: ir.Value) -> str:
    if not np.isfinite([table.min(), table.max()]).all():
        return "the table holds NaN or infinity"
    sample = table[some_rows(table)]
    casts = [node.outputs[0].dtype for node in rows.consumers() if operator_of(node) == "Cast"]
    if (
        any(kind is not None and not kind.is_floating_point() for kind in casts)
        or (sample == np.rint(sample)).all()
    ):
        return "the table holds indices or codes, which must stay exact"
    steps = rounding.scales_for(peaks_of(sample, 1))[:, None]
    lost, whole = (np.linalg.norm(values, axis=0) for values in (np.rint(sample / steps) * steps - sample, sample))
    if np.median(lost[whole > 0] / whole[whole > 0]) > _MOST_ERROR_OF_MEDIAN_COLUMN:
        return "a few columns of the table are so wide that 8 bits would erase the rest"
    return ""


def large_lookups(facts: Facts) -> list[Lookup]:
    stored = (value.const_value for value in facts.model.graph.initializers.values())
    least, found = _LEAST_SHARE * sum(tensor.size for tensor in stored if tensor is not None), []
    for node in facts.model.graph:
        if operator_of(node) != "Gather" or node.attributes.get_int("axis", 0) != 0:
            continue
        source, rows = node.inputs[0], node.outputs[0]
        if facts.is_weight(source) and facts.is_activation(rows):
            table = facts.constants[source]
            if table.ndim == 2 and table.size >= max(least, 1):
                found.append(Lookup(name_of(rows), name_of(source), _obstacle(table, rows)))
    return found
