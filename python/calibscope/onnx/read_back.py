"""Reads the scales back from a QDQ model, and compares them with the table."""

from typing import NamedTuple

from calibscope.apply_report import ApplyReport
from calibscope.io.scale_file import ScaleTable
from calibscope.onnx.model import Model
from calibscope.onnx.quantizer import Layout


class _Parameters(NamedTuple):
    type: str
    scale: float
    zero_point: int

    def __str__(self) -> str:
        return f"{self.type} with scale {self.scale:.9g} and zero point {self.zero_point}"


def _read_back(result: Model) -> dict[str, _Parameters]:
    """By the tensor's name in the float model."""
    stored = {tensor.name: tensor for tensor in result.graph.initializer}
    outputs = {item.name for item in result.graph.output}
    # A graph's output keeps its name, so there it is the quantizer's input that has a new one.
    renamed = {
        node.input[0]: node.output[0]
        for node in result.graph.node
        if node.op_type == "DequantizeLinear" and node.output[0] in outputs
    }
    found = {}
    for node in result.graph.node:
        if node.op_type == "QuantizeLinear":
            scale, zero_point = (result.values(stored[name]) for name in node.input[1:])
            if scale.size == 1:
                name = renamed.get(node.output[0], node.input[0])
                found[name] = _Parameters(zero_point.dtype.name, scale.item(), zero_point.item())
    return found


def _why_ignored(name: str, found: _Parameters | None, layout: Layout, weights: set[str]) -> str:
    if name in weights:
        return "it is a weight, and those get their scales from their own values"
    if name in layout.masked:
        return "it holds an attention mask, so it stays in floating point"
    if found is None:
        return "ONNX Runtime quantizes none of the operators next to it, so it stays in floating point"
    if name in layout.from_weights:
        return f"it is taken from a weight and keeps that one's grid, {found}"
    if name in layout.scale_from:
        return f"it takes its grid from '{layout.scale_from[name]}', {found}"
    return f"the model has {found}"


def report_on(
    table: ScaleTable,
    result: Model,
    layout: Layout,
    known: set[str],
    weights: set[str],
    missing: list[str],
) -> ApplyReport:
    found, report = _read_back(result), ApplyReport({}, [], {}, [], missing)
    for name, grid in table.layers.items():
        asked = grid and _Parameters(grid.type, grid.scale.item(), grid.zero_point.item())
        if name not in known | weights:
            report.unmatched.append(name)
        elif name in weights or found.get(name) != asked:
            report.ignored[name] = _why_ignored(name, found.get(name), layout, weights)
        elif grid:
            report.applied[name] = grid.type
        else:
            report.kept_float.append(name)
    return report
