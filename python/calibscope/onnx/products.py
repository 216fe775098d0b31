"""A convolution or matrix product with a constant weight, in one form whichever operator it is."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.onnx.constants import Constants
from calibscope.onnx.model import input_of, operator_of


@dataclass(frozen=True, eq=False)
class Product:
    """It reads the node's present inputs, so it follows edits of the graph."""

    node: ir.Node
    constants: Constants

    @property
    def is_convolution(self) -> bool:
        return self.node.op_type == "Conv"

    @property
    def stored(self) -> NDArray[np.float32]:
        return self.constants[self.node.inputs[1]]

    @property
    def alpha(self) -> float:
        return self.node.attributes.get_float("alpha", 1.0)

    @property
    def is_batched(self) -> bool:
        return not self.is_convolution and self.stored.ndim > 2

    @property
    def input_axis(self) -> int:
        """The activation's axis that it sums over."""
        return 1 if self.is_convolution else -2 if self.node.attributes.get_int("transA") else -1

    @property
    def trailing_axes(self) -> int:
        """How many axes of the activation follow that one."""
        return self.stored.ndim - 2 if self.is_convolution else -1 - self.input_axis

    @property
    def output_axis(self) -> int:
        """Of the stored weight."""
        return 0 if self.is_convolution or self.node.attributes.get_int("transB") else self.stored.ndim - 1

    @property
    def channels(self) -> int:
        groups, _, _, inputs = self.weight.shape
        return int(groups * inputs)

    @property
    def weight(self) -> NDArray[np.float32]:
        """By group, output channel, tap and input channel. The taps of a batched product are its matrices."""
        stored = self.stored
        if self.is_convolution:
            groups = self.node.attributes.get_int("group", 1)
            return stored.reshape(groups, len(stored) // groups, stored.shape[1], -1).swapaxes(2, 3)
        matrices = stored.T if self.output_axis == 0 else stored
        return matrices.reshape(1, -1, *matrices.shape[-2:]).transpose(0, 3, 1, 2)

    def as_stored(self, weight: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `weight`."""
        if self.is_convolution:
            return weight.swapaxes(2, 3).reshape(self.stored.shape)
        matrices = weight[0].transpose(1, 2, 0)
        return np.asarray(matrices[0].T if self.output_axis == 0 else matrices.reshape(self.stored.shape))

    def multiply_adds(self, shape: tuple[int, ...]) -> int:
        """For an activation of that shape. Borders are not counted."""
        positions = math.prod(shape) // self.channels // math.prod(self.node.attributes.get_ints("strides", ()))
        return positions * self.stored.size // (self.weight.shape[2] if self.is_batched else 1)

    def tap_shares(self) -> NDArray[np.float64]:
        """How often each tap meets the input and not its padding. All 1 unless the input's size is fixed."""
        kernel, attributes = self.stored.shape[2:] if self.is_convolution else (), self.node.attributes
        source, result, shares = self.node.inputs[0], self.node.outputs[0], np.ones(())
        for axis, taps in enumerate(kernel):
            size, steps = (value.shape[2 + axis] if value and value.shape else None for value in (source, result))
            share = np.ones(taps)
            if isinstance(size, int) and isinstance(steps, int) and "pads" in attributes:
                stride, dilation, pad = (
                    attributes.get_ints(name, [1] * len(kernel))[axis] for name in ("strides", "dilations", "pads")
                )
                places = np.arange(steps)[:, None] * stride + np.arange(taps) * dilation - pad
                share = ((places >= 0) & (places < size)).mean(0)
            shares = np.multiply.outer(shares, share)
        return shares.reshape(-1)


def product_of(node: ir.Node, constants: Constants) -> Product | None:
    """None unless an integer kernel could take its weight."""
    weight = constants.get(input_of(node, 1)) if operator_of(node) in ("Conv", "Gemm", "MatMul") else None
    if weight is None or weight.dtype != np.float32 or weight.ndim < 2 or weight.size == 0:
        return None
    return Product(node, constants) if np.isfinite([weight.min(), weight.max()]).all() else None
