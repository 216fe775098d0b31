"""The means and covariances of what each product multiplies its weight with, from runs of the float model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from numpy.lib.stride_tricks import sliding_window_view

from calibscope.errors import Error
from calibscope.onnx.inputs import Batch
from calibscope.onnx.model import Model, attributes_of, name_of
from calibscope.onnx.products import Product
from calibscope.onnx.rounding import Floats
from calibscope.onnx.session import Session
from calibscope.onnx.windows import Window

# Products beyond this wait for another pass over the inputs.
_MOST_BYTES_IN_A_PASS = 2 << 30
# Neighbouring positions of a large image add little but time.
_MOST_ROWS_OF_A_SAMPLE = 2048


@dataclass(frozen=True)
class Moments:
    """By group and by term of the product's sum: tap, then input channel."""

    means: Floats
    covariance: Floats
    rows: int

    def divided(self, factors: Floats) -> "Moments":
        """Of the smoothed input."""
        by_group = factors.reshape(len(self.means), -1)
        inverse = np.tile(1 / by_group, self.means.shape[1] // by_group.shape[1])
        return Moments(self.means * inverse, self.covariance * inverse[:, None] * inverse[..., None], self.rows)


def _patches(values: Floats, window: Window) -> Floats:
    """By sample, position, channel and tap, with as many axes for positions and taps as the kernel has."""
    padded = np.pad(np.moveaxis(values, 1, -1), [(0, 0), *window.padding(values.shape[2:]), (0, 0)])
    patches = sliding_window_view(padded, window.spans, tuple(range(1, values.ndim - 1)))  # type: ignore[call-overload]
    return np.asarray(
        patches[tuple(slice(None, None, step) for step in (1, *window.strides, 1, *window.dilations))]
    )


@dataclass(frozen=True)
class _Reading:
    """How a product reads a tensor. Those that read alike, as a query's and a key's do, share their moments."""

    tensor: str
    axis: int
    groups: int
    terms: int
    window: Window | None

    @classmethod
    def of(cls, product: Product) -> "_Reading":
        node, (groups, _, taps, channels) = product.node, product.weight.shape
        window = Window.of(attributes_of(node), product.stored.shape[2:]) if product.is_convolution else None
        return cls(name_of(node.inputs[0]), product.input_axis, groups, taps * channels, window)

    @property
    def size_bytes(self) -> int:
        return 4 * self.groups * self.terms**2

    def rows(self, values: Floats, random: np.random.Generator) -> Floats:
        """By group, row and term."""
        if self.window is None:
            return np.moveaxis(values, self.axis, -1).reshape(1, -1, self.terms)
        patches, taps = _patches(values, self.window), math.prod(self.window.kernel)
        places = patches.shape[: values.ndim - 1]
        chosen = np.sort(random.permutation(math.prod(places))[: len(values) * _MOST_ROWS_OF_A_SAMPLE])
        rows = patches[np.unravel_index(chosen, places)].reshape(len(chosen), self.groups, -1, taps)
        return rows.transpose(1, 0, 3, 2).reshape(self.groups, -1, self.terms)


class _Sums:
    """Of the differences from the first rows' means, so float32 keeps a small variance beside a large mean."""

    def __init__(self, first: Floats) -> None:
        self._origin, self._count = first.mean(1, keepdims=True), 0
        self._sums = np.zeros_like(self._origin)
        self._products = np.zeros((len(first), first.shape[2], first.shape[2]), np.float32)
        self._waiting: list[Floats] = []

    def add(self, rows: Floats) -> None:
        self._waiting.append(rows - self._origin)
        # Adding to the matrix costs as much as some hundred rows do.
        if sum(item.shape[1] for item in self._waiting) >= rows.shape[2] // 4:
            self._add_waiting()

    def _add_waiting(self) -> None:
        if self._waiting:
            rows, self._waiting = np.concatenate(self._waiting, 1), []
            self._count += rows.shape[1]
            self._sums += rows.sum(1, keepdims=True)
            self._products += rows.swapaxes(1, 2) @ rows

    def moments(self) -> Moments:
        """Ends the summing."""
        self._add_waiting()
        offsets, covariance = self._sums / self._count, self._products
        covariance /= self._count
        covariance -= offsets.swapaxes(1, 2) * offsets
        return Moments((self._origin + offsets)[:, 0], covariance, self._count)


class InputMoments:
    """Made before the model is changed. Ask in the order of `products`, and memory holds one pass."""

    def __init__(self, model: Model, products: Sequence[Product], batches: Iterable[Batch]) -> None:
        self._path, self._batches = model.path, batches
        self._readings = {product.node: _Reading.of(product) for product in products}
        self._pending = list(dict.fromkeys(self._readings.values()))
        self._inputs = set(map(name_of, model.inputs))
        self._session = Session(model, self._computed(self._pending))
        self._known: dict[_Reading, Moments | None] = {}

    def _computed(self, readings: Iterable[_Reading]) -> list[str]:
        return sorted({reading.tensor for reading in readings} - self._inputs)

    def of(self, node: ir.Node) -> Moments | None:
        """None if it is not among the products, or never saw a row."""
        reading = self._readings.get(node)
        if reading is not None and reading not in self._known:
            self._known.clear()
            self._measure(list(self._next_pass(reading)))
        return self._known[reading] if reading else None

    def _next_pass(self, first: _Reading) -> Iterator[_Reading]:
        room = _MOST_BYTES_IN_A_PASS
        for reading in self._pending[self._pending.index(first) :]:
            yield reading
            if (room := room - reading.size_bytes) < 0:
                return

    def _measure(self, readings: list[_Reading]) -> None:
        sums: dict[_Reading, _Sums] = {}
        names = self._computed(readings)
        for index, batch in enumerate(self._batches):
            tensors = batch.feed | self._session.run(names, batch.feed, batch.label)
            for reading in readings:
                values = tensors[reading.tensor]
                if not np.isfinite(values).all():
                    raise Error(f"'{reading.tensor}' of {self._path} has NaN or infinity on {batch.label}")
                if values.size:
                    rows = reading.rows(values, np.random.default_rng(index))
                    sums[reading] = sums.get(reading) or _Sums(rows)
                    sums[reading].add(rows)
        self._known = {reading: sums.pop(reading).moments() if reading in sums else None for reading in readings}
