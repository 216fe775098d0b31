"""Finds the tensors whose values are known before a model runs."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.onnx.model import operator_of

Array = NDArray[Any]


def _reshaped(node: ir.Node, values: Array, shape: Array) -> Array:
    keeps_zeros = node.attributes.get_int("allowzero", 0)
    return values.reshape([n or (0 if keeps_zeros else values.shape[axis]) for axis, n in enumerate(shape)])


def _axes(node: ir.Node, given: Array | None) -> tuple[int, ...] | None:
    axes = node.attributes.get_ints("axes") if given is None else given.reshape(-1).tolist()
    return None if axes is None else tuple(axes)


# What exporters leave between a weight and its use.
_RULES: dict[str, Callable[..., Array]] = {
    "Identity": lambda _, values: values,
    "Transpose": lambda node, values: values.transpose(node.attributes.get_ints("perm")),
    "Cast": lambda node, values: values.astype(ir.DataType(node.attributes.get_int("to")).numpy(), copy=False),
    "Reshape": _reshaped,
    "Squeeze": lambda node, values, axes=None: values.squeeze(_axes(node, axes)),
    "Unsqueeze": lambda node, values, axes=None: np.expand_dims(values, _axes(node, axes) or ()),
}


class Constants:
    """Initializers, and rearrangements of them apart from the `activations`. The graph stays as it is."""

    def __init__(self, graph: ir.Graph, activations: Container[str] = ()) -> None:
        self._derived: set[ir.Value] = set()
        for node in graph:
            output = node.outputs[0]
            if self.rule_of(node) and all(map(self.has, node.inputs)) and output.name not in activations:
                self._derived.add(output)

    def rule_of(self, node: ir.Node) -> Callable[..., Array] | None:
        return _RULES.get(operator_of(node))

    def has(self, value: ir.Value | None) -> bool:
        return value is not None and (value.const_value is not None or value in self._derived)

    def get(self, value: ir.Value | None) -> Array | None:
        return self[value] if self.has(value) else None

    def __getitem__(self, value: ir.Value | None) -> Array:
        assert value is not None
        if value.const_value is not None:
            return value.const_value.numpy()
        node = value.producer()
        assert node is not None
        rule = self.rule_of(node)
        assert rule is not None
        return rule(node, *(self[item] for item in node.inputs))

    def origin(self, value: ir.Value) -> ir.Value:
        """The initializer that holds its values."""
        while (node := value.producer()) is not None and (source := node.inputs[0]) is not None:
            value = source
        return value
