"""Adds nodes and constants to a model's main graph, under names that it does not have yet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike
from onnx_ir.passes import common as passes

from calibscope.onnx.model import Model, name_of

_CONTRIB = "com.microsoft"
OPSET_OF_AXES, OPSET_OF_16_BITS = 13, 21


class Builder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._names: set[str | None] = set()
        for graph in model.content.graphs():
            self._names.update(graph.initializers, map(name_of, graph.inputs))
            for node in graph:
                self._names.update([node.name], map(name_of, node.outputs))
        self._repeats: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            self._repeats[wanted] = self._repeats.get(wanted, 1) + 1
            name = f"{wanted}_{self._repeats[wanted]}"
        self._names.add(name)
        return name

    def constant(self, values: ArrayLike, name: str) -> ir.Value:
        tensor = ir.Tensor(np.asarray(values, order="C"), name=self.unique(name))
        value = ir.val(tensor.name, tensor.dtype, tensor.shape, const_value=tensor)
        self._model.graph.register_initializer(value)
        return value

    def node(self, op_type: str, inputs: Sequence[ir.Value | None], name: str, **attributes: Any) -> ir.Value:
        """Returns its output. Attributes that are None are left out."""
        given = {key: value for key, value in attributes.items() if value is not None}
        output = ir.val(self.unique(name))
        self._model.graph.append(ir.node(op_type, inputs, given, outputs=[output], name=output.name))
        return output

    def linear(self, op_type: str, inputs: Sequence[ir.Value], name: str, axis: int | None = None) -> ir.Value:
        """QuantizeLinear or DequantizeLinear: ONNX Runtime's own, if the model's opset could not be raised."""
        output = self.node(op_type, inputs, name, axis=axis)
        is_wide = inputs[2].dtype in (ir.DataType.INT16, ir.DataType.UINT16)
        if self._model.opset < (OPSET_OF_16_BITS if is_wide else OPSET_OF_AXES):
            self._model.content.opset_imports.setdefault(_CONTRIB, 1)
            producer_of(output).domain = _CONTRIB
        return output

    def take_over(self, old: ir.Value, new: ir.Value) -> None:
        """`new` is computed from `old`, and takes its place and name."""
        for node, index in list(old.uses()):
            if node is not new.producer():
                node.replace_input_with(index, new)
        self.move_outputs(old, new)
        old.name, new.name = new.name, old.name
        new.type, new.shape = old.type, old.shape

    def move_outputs(self, old: ir.Value, new: ir.Value) -> None:
        outputs = self._model.graph.outputs
        for index in (
            [index for index, value in enumerate(outputs) if value is old] if old.is_graph_output() else ()
        ):
            outputs[index] = new

    def finish(self) -> None:
        """Puts the nodes in order, and removes the float weights that nothing reads any more."""
        self._model.graph.sort()
        passes.RemoveUnusedNodesPass()(self._model.content)


def producer_of(value: ir.Value) -> ir.Node:
    node = value.producer()
    assert node is not None
    return node
