"""Finds the float model's tensor for each tensor of a QDQ model.

Toolkits rename tensors, delete ReLUs, fold normalizations and insert multiplications. So the two graphs are
walked together from their inputs, and names count only where that gives no answer, or several.
"""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from calibscope.errors import Error, listed
from calibscope.onnx.constants import Constants
from calibscope.onnx.facts import ACTIVATION_FUNCTIONS, Facts
from calibscope.onnx.model import input_of, name_of, operator_of, sole_reader
from calibscope.onnx.products import product_of
from calibscope.onnx.qdq import QdqModel

_PRODUCTS = {"Conv", "Gemm", "MatMul"}
_CHANGES_NOTHING = {"Dropout", "Identity"}
_FOLDS = {("Add", True), ("BatchNormalization", False), ("Mul", True)}
_FLOATS = (ir.DataType.FLOAT, ir.DataType.FLOAT16)


@dataclass(frozen=True)
class Twin:
    """What a node of the quantized model stands for."""

    node: ir.Node
    absorbed: list[ir.Node]
    """The float model's further nodes, whose work it or its quantizer does."""


def kind_of(node: ir.Node) -> str:
    """The same for operators that toolkits exchange for each other."""
    return {"Gemm": "MatMul", "Sum": "Add"}.get(node.op_type, node.op_type)


class Pairing:
    def __init__(self, facts: Facts, quantized: QdqModel) -> None:
        self.facts, self.quantized = facts, quantized
        self.originals: dict[ir.Value, ir.Value] = {}
        """For the quantized model's tensors, in execution order."""
        self.twins: dict[ir.Node, Twin] = {}
        self.smoothers: set[ir.Node] = set()
        """The inserted Mul nodes that rescale the input of products."""
        self._taken: set[ir.Node] = set()
        self._names_hold = True

        self._pair_inputs()
        for node in quantized.nodes():
            self._pair(node)
        if not self.twins:
            raise Error(f"{quantized.model.path} has no operator in common with {facts.model.path}")

    def _pair_inputs(self) -> None:
        theirs, ours = self.quantized.model, self.facts.model
        names = [list(map(name_of, model.inputs)) for model in (theirs, ours)]
        by_name = dict(zip(names[1], ours.inputs, strict=True))
        if set(names[0]) == set(names[1]):
            self.originals = {value: by_name[name_of(value)] for value in theirs.inputs}
        elif len(names[0]) == len(names[1]) == 1:
            self.originals = {theirs.inputs[0]: ours.inputs[0]}
        else:
            raise Error(f"{theirs.path} takes {listed(names[0])}, but {ours.path} takes {listed(names[1])}")

    def original_of(self, value: ir.Value | None) -> ir.Value | None:
        source = self.quantized.unrounded(value)
        return None if source is None else self.originals.get(source)

    def _pair(self, node: ir.Node) -> None:
        output = node.outputs[0]
        named = self.facts.tensors.get(self.quantized.former_name(output))
        operands = [value for value in map(self.original_of, node.inputs) if value is not None]
        if len(operands) == 1 and self._is_inserted(node, operands[0], named):
            self.smoothers |= {node} if node.op_type == "Mul" else set()
            self.originals[output] = operands[0]
        elif not (self._names_hold and named in operands) and (twin := self._twin_of(node, operands, named)):
            self._taken.add(twin.node)
            self.twins[node] = twin
            self.originals |= zip(node.outputs, twin.node.outputs, strict=False)
            self.originals[output] = [twin.node, *twin.absorbed][-1].outputs[0]
            self._names_hold &= named is None or named.producer() in (twin.node, *twin.absorbed)
        elif len(operands) == 1 and self._completes_its_operand(node, operands[0]):
            self._take_over(node, operands[0])
        elif self._names_hold:
            for value in node.outputs:
                if (same := self.facts.tensors.get(self.quantized.former_name(value))) is not None:
                    self.originals[value] = same

    def _is_inserted(self, node: ir.Node, operand: ir.Value, named: ir.Value | None) -> bool:
        """Before products: a Mul that smooths their input, or a Reshape that flattens it for a Gemm."""
        readers = self.quantized.readers(node.outputs[0])
        return (
            operator_of(node) in ("Mul", "Reshape")
            and (named is None or named is operand or not self._names_hold)
            and any(map(self.quantized.constants.has, node.inputs))
            and name_of(operand) in self.facts.products_reading
            and bool(readers)
            and all(reader.op_type in _PRODUCTS for reader in readers)
        )

    def _completes_its_operand(self, node: ir.Node, operand: ir.Value) -> bool:
        """Such as the bias of a Gemm that became a MatMul, or one that corrects a product's rounding."""
        adds_bias = kind_of(node) == "Add" and any(map(self.quantized.constants.has, node.inputs))
        stays_float = (
            node.op_type == "Cast" and node.attributes.get_int("to") in _FLOATS and operand.dtype in _FLOATS
        )
        is_bias = adds_bias and operator_of(operand.producer()) in _PRODUCTS
        return is_bias or stays_float or node.op_type in _CHANGES_NOTHING

    def _take_over(self, node: ir.Node, operand: ir.Value) -> None:
        for source in map(self.quantized.unrounded, node.inputs if kind_of(node) == "Add" else ()):
            if source is not None:
                self.originals.pop(source, None)
        absorbed = self._absorbed(node, operand)
        self.originals[node.outputs[0]] = absorbed[-1].outputs[0] if absorbed else operand

    def _twin_of(self, node: ir.Node, operands: list[ir.Value], named: ir.Value | None) -> Twin | None:
        readers = dict.fromkeys(reader for value in operands[:1] for reader in _readers_of(value))
        twins = [
            Twin(reader, self._absorbed(node, reader.outputs[0]))
            for reader in readers
            if kind_of(reader) == kind_of(node) and self._reads_alike(node, reader)
        ]
        if len(twins) < 2:
            return twins[0] if twins else None
        for twin in twins if self._names_hold and named is not None else ():
            if named is not None and named.producer() in (twin.node, *twin.absorbed):
                return twin
        return max(twins, key=lambda twin: (self._likeness(node, twin.node), twin.node not in self._taken))

    def _reads_alike(self, node: ir.Node, other: ir.Node) -> bool:
        theirs, ours = self.quantized.constants, self.facts.constants
        read = set(map(_behind_no_ops, other.inputs))
        if any(_behind_no_ops(value) not in read for value in filter(None, map(self.original_of, node.inputs))):
            return False
        if node.op_type in _PRODUCTS:
            weights = (theirs.get(input_of(node, 1)), ours.get(input_of(other, 1)))
            return len({None if weight is None else tuple(sorted(weight.shape)) for weight in weights}) == 1
        if kind_of(node) not in ("Add", "Div", "Gather", "Mul", "Sub"):
            return True
        # A table of codes, or of scales, is not the float table. Bias correction may widen an addend.
        mine, its = (
            {
                (values.dtype.kind == "f", kind_of(node) == "Add" or values.size)
                for values in map(constants.__getitem__, filter(constants.has, item.inputs))
            }
            for constants, item in ((theirs, node), (ours, other))
        )
        return mine == its

    def _likeness(self, node: ir.Node, other: ir.Node) -> float:
        """Tells apart siblings, such as the products that make queries, keys and values, by their constants."""
        theirs, ours = self.quantized.constants, self.facts.constants
        first, second = product_of(node, theirs), self.facts.products.get(other)
        if first and second:
            a, b = first.weight.ravel(), second.weight.ravel()
            return float(abs(a @ b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
        return sum(
            np.array_equal(theirs[mine], ours[its])
            for mine, its in zip(node.inputs, other.inputs, strict=False)
            if theirs.has(mine) and ours.has(its)
        ) + sum(
            name in other.attributes and item == other.attributes[name] for name, item in node.attributes.items()
        )

    def _absorbed(self, node: ir.Node, value: ir.Value) -> list[ir.Node]:
        """The nodes after the float tensor that the quantized model lacks after `node`."""
        output = node.outputs[0]
        remaining = {_form_of(reader, self.quantized.constants) for reader in self.quantized.readers(output)}
        # A quantizer does a Relu's work only once the bias is added, and a flattened result has its shape back.
        is_flattened = (
            node.op_type == "Gemm"
            and operator_of(value.producer()) == "MatMul"
            and ("Reshape", False) in remaining
        )
        may_clip = output in self.quantized.roundings and ("Add", True) not in remaining and not is_flattened
        may_fold = node.op_type in ("Conv", "Gemm")
        chain: list[ir.Node] = []
        while (reader := sole_reader(value)) is not None:
            form = _form_of(reader, self.facts.constants)
            is_clipped = may_clip and reader.op_type in ACTIVATION_FUNCTIONS
            if form in remaining or not (
                is_clipped or (may_fold and form in _FOLDS) or form[0] in _CHANGES_NOTHING
            ):
                break
            may_fold &= not is_clipped
            chain.append(reader)
            value = reader.outputs[0]
        return chain


def _form_of(node: ir.Node, constants: Constants) -> tuple[str, bool]:
    """Tells a bias from a residual Add."""
    return kind_of(node), kind_of(node) in ("Add", "Mul") and any(map(constants.has, node.inputs))


def _readers_of(value: ir.Value) -> list[ir.Node]:
    """Also those behind nodes that an optimizer would remove."""
    found = list(value.consumers())
    return found + [
        far for node in found if node.op_type in _CHANGES_NOTHING for far in _readers_of(node.outputs[0])
    ]


def _behind_no_ops(value: ir.Value | None) -> ir.Value | None:
    while value is not None and (node := value.producer()) is not None and node.op_type in _CHANGES_NOTHING:
        value = node.inputs[0]
    return value
