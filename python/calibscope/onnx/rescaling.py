"""Finds the tensors of a QDQ model that are not meant to equal the float model's, since they were smoothed.

Smoothing divides a tensor's channels by factors, in a Mul of its own or in the constants before it. A change of
those constants counts as that only if a later weight makes up for it. Any other is an error of the model.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from calibscope.onnx.model import operator_of
from calibscope.onnx.pairing import Pairing, Twin, kind_of
from calibscope.onnx.products import Product, product_of
from calibscope.onnx.rounding import Floats

_KEEPS_FACTORS = {
    "Add", "AveragePool", "Cast", "Flatten", "GlobalAveragePool", "Identity", "LeakyRelu", "MaxPool", "Relu",
    "Reshape",
}  # fmt: skip
_SCALES_BY_A_CONSTANT = {"LayerNormalization", "Mul", "RMSNormalization", "SimplifiedLayerNormalization"}
# Rounding alone changes the gain of a well-resolved channel by far less.
_LEAST_CHANGE_OF_GAIN, _LEAST_SQUARED_COSINE = 0.05, 0.99


@dataclass(frozen=True)
class _Factors:
    values: Floats
    """The tensor is the float model's divided by these, which broadcast."""
    makers: frozenset[ir.Node]


@dataclass(frozen=True)
class WeightPair:
    """Both are laid out as `Product.weight`."""

    product: Product
    """The float model's."""
    rounded: Floats
    gains: Floats
    """What the float weight was multiplied by before it was rounded."""


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("gotc,gotc->go", a, b))


def _squared_cosines(a: Floats, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(_dots(a, b) ** 2 / (_dots(a, a) * _dots(b, b)), posinf=0))


def _ratio(a: Floats, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        ratio = np.asarray(a / b, np.float32)
    return np.where(np.isfinite(ratio) & (ratio > 0), ratio, np.float32(1))


class Rescaling:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, self._theirs, self._ours = pairing, pairing.quantized.constants, pairing.facts.constants
        self._factors: dict[ir.Value, _Factors] = {}
        self._made_up_for: set[ir.Node] = set()
        self._propagate(pairing.twins)
        if self._factors:
            self._propagate(frozenset(self._made_up_for))

    def factors_of(self, value: ir.Value | None) -> Floats | None:
        factors = self._operand(value)
        return None if factors is None else factors.values

    def _operand(self, value: ir.Value | None) -> _Factors | None:
        source = self._pairing.quantized.unrounded(value)
        return None if source is None else self._factors.get(source)

    def _propagate(self, allowed: Container[ir.Node]) -> None:
        self._factors = {}
        for node in self._pairing.quantized.nodes():
            inherited = [factors for factors in map(self._operand, node.inputs) if factors is not None]
            parts = (
                inherited if node.op_type == "Mul" else inherited[:1] if kind_of(node) in _KEEPS_FACTORS else []
            )
            own = self._own_factors(node) if node in allowed or node in self._pairing.smoothers else None
            # Its own are fitted to what is left of those that it reads.
            makers = frozenset([node]).union(*(factors.makers for factors in inherited))
            parts += [] if own is None else [_Factors(own, makers)]
            if parts and _broadcast_together(parts):
                values = np.prod(np.broadcast_arrays(*(part.values for part in parts)), 0)
                self._factors[node.outputs[0]] = _Factors(
                    values, frozenset().union(*(part.makers for part in parts))
                )

    def _own_factors(self, node: ir.Node) -> Floats | None:
        if pair := self.weights_of(node, with_own_factors=False):
            return self._factors_in_weight(node, pair)
        mine = next((value for value in node.inputs if self._theirs.has(value)), None)
        if operator_of(node) not in _SCALES_BY_A_CONSTANT or mine is None or self._theirs[mine].dtype.kind != "f":
            return None
        if node in self._pairing.smoothers:
            return _ratio(np.ones((), np.float32), self._theirs[mine])
        its = next((value for value in self._pairing.twins[node].node.inputs if self._ours.has(value)), None)
        if its is None or self._theirs.scales_of(mine) or self._ours[its].shape != self._theirs[mine].shape:
            return None
        factors = _ratio(self._ours[its], self._theirs[mine])
        return None if np.allclose(factors, 1, rtol=1e-3) else factors

    def _factors_in_weight(self, node: ir.Node, pair: WeightPair) -> Floats | None:
        unscaled = pair.product.weight * pair.product.alpha
        expected = pair.product.weight * pair.gains
        cosines = _squared_cosines(pair.rounded, expected)
        read = self._operand(node.inputs[0])
        # The second test serves depthwise convolutions, whose filters keep their direction.
        if read and (
            cosines.mean() > _squared_cosines(pair.rounded, unscaled).mean() + 1e-6
            or np.linalg.norm(pair.rounded - expected) < np.linalg.norm(pair.rounded - unscaled) / 2
        ):
            self._made_up_for |= read.makers
        factors = _ratio(_dots(expected, expected), _dots(pair.rounded, expected))
        if not (abs(factors - 1) > _LEAST_CHANGE_OF_GAIN)[cosines > _LEAST_SQUARED_COSINE].any():
            return None
        return factors.reshape(-1, *[1] * (pair.product.trailing_axes if pair.product.is_convolution else 0))

    def weights_of(self, node: ir.Node, *, with_own_factors: bool = True) -> WeightPair | None:
        """If the node is a product, and so is its twin."""
        twin = self._pairing.twins.get(node)
        ours = self._pairing.facts.products.get(twin.node) if twin else None
        theirs = product_of(node, self._theirs) if ours else None
        if not twin or not ours or not theirs or theirs.weight.shape != ours.weight.shape:
            return None
        groups, outputs = ours.weight.shape[:2]
        gains = np.float32(ours.alpha / theirs.alpha) * self._folded_gains(twin, groups * outputs)
        gains = gains.reshape(groups, outputs, 1, 1)
        if (read := self.factors_of(node.inputs[0])) is not None and read.size in (1, ours.channels):
            gains = gains * np.broadcast_to(read.reshape(-1), ours.channels).reshape(groups, 1, 1, -1)
        if with_own_factors and (written := self.factors_of(node.outputs[0])) is not None:
            gains = gains / written.reshape(groups, outputs, 1, 1)
        return WeightPair(ours, theirs.weight, gains)

    def _folded_gains(self, twin: Twin, channels: int) -> Floats:
        gains = np.ones(channels, np.float32)
        for node in twin.absorbed:
            found = [self._ours[value].reshape(-1) for value in node.inputs if self._ours.has(value)]
            if node.op_type == "BatchNormalization" and len(found) == 4:
                gains *= found[0] / np.sqrt(found[3] + node.attributes.get_float("epsilon", 1e-5))
            elif node.op_type == "Mul" and found[0].size in (1, channels):
                gains *= found[0]
        return gains


def _broadcast_together(parts: list[_Factors]) -> bool:
    try:
        np.broadcast_shapes(*(part.values.shape for part in parts))
    except ValueError:
        return False
    return True
