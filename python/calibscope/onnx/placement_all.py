"""The placement `all`: each tensor next to an operator that ONNX Runtime's own quantizer would quantize."""

from collections.abc import Set

import onnx_ir as ir

from calibscope.onnx.builder import producer_of
from calibscope.onnx.facts import ACTIVATION_FUNCTIONS, Facts
from calibscope.onnx.layout import Layout, fusions, resolved_ties
from calibscope.onnx.model import input_of, name_of, operator_of

NORMS = {"BatchNormalization", "InstanceNormalization", "LayerNormalization"}
WEIGHTED = {"Conv", "ConvTranspose", "Gemm", *NORMS}
ARITHMETIC = {
    "Add", "ArgMax", "Concat", "CumSum", "GlobalAveragePool", "LeakyRelu", "MatMul", "Mul", "Sigmoid", "Softmax",
}  # fmt: skip
_PASSES_ON_ITS_SCALE = {
    "AveragePool", "Flatten", "Gather", "GatherElements", "MaxPool", "Reshape", "Resize", "Slice", "Squeeze",
    "TopK", "Transpose", "Unsqueeze",
}  # fmt: skip


def _adds_no_value(pad: ir.Node, facts: Facts) -> bool:
    if pad.attributes.get_string("mode", "constant") != "constant":
        return True
    value = input_of(pad, 2)
    if value is None:
        return not pad.attributes.get_float("value")
    return facts.constants.has(value) and not facts.constants[value].any()


class PlacementAll:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._marked: set[str] = set()
        self._providers: dict[str, str] = {}
        self._rows: dict[str, ir.Value] = {}
        for node in facts.model.graph:
            if facts.masked.isdisjoint(map(name_of, (*node.inputs, *node.outputs))):
                self._visit(node)
        self.tensors = [name for name in facts.tensors if name in self._marked and name not in self._rows]

    def _mark(self, *values: ir.Value | None) -> None:
        self._marked.update(name_of(value) for value in values if self._facts.is_activation(value))

    def _pass_on(self, source: ir.Value | None, *results: ir.Value) -> None:
        self._mark(*results)
        for name in map(name_of, filter(self._facts.is_activation, results)):
            if name_of(source) in self._rows:
                self._rows[name] = self._rows[name_of(source)]
            elif name_of(source) in self._marked:
                self._providers[name] = name_of(source)

    def _visit(self, node: ir.Node) -> None:
        operator, first, output = operator_of(node), input_of(node, 0), node.outputs[0]
        if operator in ARITHMETIC or node.op_type == "EmbedLayerNormalization":
            self._mark(*node.inputs, *node.outputs)
        elif operator in WEIGHTED:
            self._mark(*node.inputs[:2], *node.outputs)
        elif operator == "Split" or (operator == "Pad" and _adds_no_value(node, self._facts)):
            self._mark(first)
            self._pass_on(first, *node.outputs)
        elif operator == "Pad":
            self._mark(*node.inputs, output)
        elif operator == "Where" and self._marked.issuperset(map(name_of, node.inputs[1:])):
            self._mark(output)
        elif operator in ("Gather", "GatherElements") and first is not None and self._facts.is_weight(first):
            if self._facts.is_activation(output):
                self._mark(output)
                self._rows[name_of(output)] = first
        elif operator in _PASSES_ON_ITS_SCALE and name_of(first) in self._marked:
            self._pass_on(first, output)
        elif operator in ACTIVATION_FUNCTIONS and name_of(first) in self._marked:
            self._mark(output)

    def layout(self, names: Set[str], floats: Set[str] = frozenset(), untied: Set[str] = frozenset()) -> Layout:
        """If only `names` have a scale. Rows of a weight need none, but can be among the `floats`."""
        tensors = [name for name in self.tensors if name in names]
        tied = set(tensors) - untied
        scale_from = resolved_ties(self._providers, tied)
        rows: dict[str, ir.Value] = {}
        for name, table in self._rows.items():
            source = producer_of(self._facts.tensors[name]).inputs[0]
            if name not in floats and (source is table or name_of(source) in rows):
                rows[name] = table
        return Layout(tensors, scale_from, fusions(self._facts, tied, scale_from), rows)
