"""The placement `compute`: only the tensors that integer kernels need."""

from collections.abc import Set
from typing import Literal

import onnx_ir as ir

from calibscope.onnx.facts import Facts
from calibscope.onnx.layout import Layout, resolved_ties
from calibscope.onnx.lookups import large_lookups
from calibscope.onnx.model import name_of, operator_of
from calibscope.onnx.products import Product

Role = Literal["input", "output", "table"]

# Between two convolutions, these run on the integers. Some need one scale on both sides for that.
_MOVES_VALUES = {"Flatten", "MaxPool", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"}
_COMBINES_VALUES = {"Add", "AveragePool", "Concat", "GlobalAveragePool"}


def _operands(node: ir.Node) -> list[str]:
    operator = operator_of(node)
    count = 1 if operator in _MOVES_VALUES else len(node.inputs) if operator in _COMBINES_VALUES else 0
    return list(map(name_of, node.inputs[:count]))


class PlacementCompute:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._made_by: dict[str, ir.Node] = {}
        """The tensors that come out of an integer kernel as integers, in execution order."""
        self._between: set[ir.Node] = set()
        self._follow_convolutions()

        table_rows = [lookup.rows for lookup in large_lookups(facts) if not lookup.obstacle]
        roles: dict[str, Role] = dict.fromkeys(table_rows, "table")
        roles |= dict.fromkeys(self._made_by, "output")
        roles |= dict.fromkeys(facts.products_reading, "input")
        self.roles = {name: roles[name] for name in facts.tensors if name in roles}

    def _results(self, node: ir.Node) -> list[str]:
        outputs = filter(self._facts.is_activation, node.outputs)
        return [name_of([value, *self._facts.activation_functions_after(value)][-1]) for value in outputs]

    def _follow_convolutions(self) -> None:
        """Finds the nodes on a way from one convolution to another whose operands are all integers."""
        convolutions = {node for node, product in self._facts.products.items() if product.is_convolution}
        needed = {name_of(node.inputs[0]) for node in convolutions}
        available, possible = set(needed), []
        for node in self._facts.model.graph:
            if node in convolutions or (_operands(node) and available.issuperset(_operands(node))):
                available.update(self._results(node))
                possible.append(node)
        for node in reversed(possible):
            if node not in convolutions and not needed.isdisjoint(self._results(node)):
                self._between.add(node)
                needed.update(_operands(node))
        for node in possible:
            if node in convolutions or node in self._between:
                self._made_by |= dict.fromkeys(self._results(node), node)

    def is_kernel_output(self, name: str) -> bool:
        return name in self._made_by

    def convolution_before(self, name: str) -> Product | None:
        """The one whose integer kernel writes the tensor."""
        return self._facts.products.get(self._made_by[name]) if name in self._made_by else None

    def only_products_read(self, name: str) -> bool:
        """Whether no other integer kernel does."""
        return self._between.isdisjoint(self._facts.tensors[name].consumers())

    def layout(self, names: Set[str], untied: Set[str] = frozenset()) -> Layout:
        """If only `names` have a scale. Any activation may be among them."""
        facts = self._facts
        tensors = [name for name, value in facts.tensors.items() if name in names and facts.is_activation(value)]
        providers = {
            name: _operands(node)[0]
            for name, node in self._made_by.items()
            if operator_of(node) in _MOVES_VALUES and facts.tensors[name].producer() is node
        }
        # The residual stream, for one, goes on unrounded.
        readers = {
            name: {
                node for node in facts.tensors[name].consumers() if node in facts.products or node in self._between
            }
            for name in tensors
            if name in facts.products_reading and name not in self._made_by
        }
        return Layout(tensors, resolved_ties(providers, set(tensors) - untied), readers=readers)
