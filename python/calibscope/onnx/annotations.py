"""What a dump says about an ONNX model besides its activations. docs/dumps.md has the attributes."""

import json
import math
from collections.abc import Iterable

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.onnx.facts import Facts
from calibscope.onnx.layout import Layout
from calibscope.onnx.model import name_of
from calibscope.onnx.placement_compute import PlacementCompute
from calibscope.onnx.smoothing import Folding, summary_of_weights

Attributes = dict[str, int | str]

_CHANNELS_FIRST = {
    "AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "GlobalAveragePool", "InstanceNormalization",
    "MaxPool",
}  # fmt: skip
_CHANNELS_LAST = {"Gemm", "LayerNormalization", "MatMul"}
_KEEPS_AXES = {
    "Add", "Clip", "Concat", "Div", "Erf", "LeakyRelu", "Mul", "Pad", "Relu", "Resize", "Sigmoid", "Sub", "Tanh",
}  # fmt: skip


def _channel_axes(graph: ir.Graph) -> dict[str, int]:
    axes: dict[str, int] = {}
    for node in graph:
        inherited = [axes[name] for name in map(name_of, node.inputs) if name in axes]
        if node.op_type in _CHANNELS_FIRST | _CHANNELS_LAST:
            axis = axes[name_of(node.outputs[0])] = 1 if node.op_type in _CHANNELS_FIRST else -1
            axes.setdefault(name_of(node.inputs[0]), axis)
        elif node.op_type in _KEEPS_AXES and inherited:
            axes[name_of(node.outputs[0])] = inherited[0]
    return axes


class Annotations:
    def __init__(self, facts: Facts, layout: Layout, compute: PlacementCompute) -> None:
        self._facts, self._layout, self._compute = facts, layout, compute
        self._order = {name: order for order, name in enumerate(layout.tensors)}
        self._channel_axes = _channel_axes(facts.model.graph)

    def _trailing_axes(self, name: str) -> int | None:
        """After the axis that its products sum over, if they agree on one."""
        found = {product.trailing_axes for product in self._facts.products_reading.get(name, ())}
        return found.pop() if len(found) == 1 else None

    def of(self, name: str, shape: tuple[int, ...], samples: int | None) -> Attributes:
        """For one batch of a tensor."""
        node, products = self._facts.tensors[name].producer(), self._facts.products_reading.get(name, ())
        found: Attributes = {
            "op_type": node.op_type if node is not None else "Input",
            "order": self._order[name],
            "kernel_role": self._compute.roles.get(name, "none"),
        }
        for attribute, owners in (
            ("scale_from", self._layout.scale_from),
            ("fused_into", self._layout.fused_into),
        ):
            if name in owners:
                found[attribute] = owners[name]
        if shape[:1] == (samples,):
            found["sample_axis"] = 0
        if len(shape) > 1 and name in self._channel_axes:
            found["channel_axis"] = self._channel_axes[name] % len(shape)
        if products:
            found["macs"] = sum(product.multiply_adds(shape) for product in products)
        if convolution := self._compute.convolution_before(name):
            found["producer_input"] = name_of(convolution.node.inputs[0])
            found["producer_macs"] = shape[0] * math.prod(shape[2:]) * convolution.stored.size
        # Batches are joined along axis 0, so that cannot hold channels.
        if (trailing := self._trailing_axes(name)) is not None and len(shape) - 1 - trailing > 0:
            found["kernel_axis"] = found["channel_axis"] = len(shape) - 1 - trailing
        return found

    def _can_be_smoothed(self, name: str) -> bool:
        """A Mul between two integer kernels would cost their speed, and the tensor would be rounded before it."""
        if not self._compute.only_products_read(name):
            return False
        return not self._compute.is_kernel_output(name) or bool(Folding(self._facts, name).divisions)

    def weights(self, name: str) -> tuple[NDArray[np.float32], Attributes] | None:
        """Of those that read the tensor, if it can be smoothed."""
        if not self._can_be_smoothed(name):
            return None
        rows, count = summary_of_weights(self._facts.products_reading[name])
        return rows, {"weights_of": name, "weight_count": count}

    def _activations(self, values: Iterable[ir.Value | None]) -> list[str]:
        facts = self._facts
        computed = (value for value in values if not facts.constants.has(value))
        return [
            name_of(value) for value in computed if facts.is_activation(value) or name_of(value) in facts.masked
        ]

    def graph(self) -> str:
        readers, nodes = self._compute.layout(self._compute.roles.keys()).readers, []
        for node in self._facts.model.graph:
            if outputs := self._activations(node.outputs):
                inputs = self._activations(node.inputs)
                nodes.append({"op_type": node.op_type, "inputs": inputs, "outputs": outputs})
                if unrounded := [name for name in inputs if node not in readers.get(name, [node])]:
                    nodes[-1]["float_inputs"] = unrounded
        return json.dumps({"nodes": nodes}, separators=(",", ":"))
