"""How far a quantized model's outputs lie from the float model's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibscope.errors import Error

METRIC = "relative RMS error of the outputs"

Arrays = Mapping[str, NDArray[Any]]

LEAST_DECIBELS = -100.0
"""JSON has no infinity."""

_PIECE = 1 << 16


@dataclass(frozen=True)
class OutputError:
    error: float
    """The RMS of the difference over the RMS of the float model's values; infinite if NaN or infinity arose."""
    max_difference: float
    top1_agreement: float | None
    """The share of rows whose greatest value, along the last axis, stays in its place. None without such rows."""


@dataclass(frozen=True)
class Verification:
    error: float
    """The RMS of the outputs' errors, so that each output counts alike whatever its size and unit."""
    outputs: dict[str, OutputError]


@dataclass(frozen=True)
class Deployment(Verification):
    """For ONNX models. The times and sizes are under the keys "float" and "quantized"."""

    latency_ms: dict[str, float]
    """The median, on the first batch."""
    size_bytes: dict[str, int]
    integer_share: float | None
    """Of the weights that products and convolutions use. None if there are none."""
    warnings: list[str]


@dataclass
class ErrorSums:
    signal: float = 0.0
    noise: float = 0.0
    max_difference: float = 0.0
    rows: int = 0
    agreeing_rows: int = 0

    def add(self, expected: NDArray[Any], found: NDArray[Any]) -> None:
        if expected.ndim > 1 and expected.shape[-1] > 1:
            agrees = expected.argmax(-1) == found.argmax(-1)
            self.rows += agrees.size
            self.agreeing_rows += int(agrees.sum())
        # In pieces, since float64 copies of a language model's logits would be large and slow.
        expected, found = expected.ravel(), found.ravel()
        for start in range(0, expected.size, _PIECE):
            self._add_values(expected[start : start + _PIECE].astype(np.float64), found[start : start + _PIECE])

    def _add_values(self, expected: NDArray[np.float64], found: NDArray[Any]) -> None:
        infinite = np.isinf(expected)
        if infinite.any():
            # Such as masked logits. They are no error as long as they stay.
            if not np.array_equal(expected[infinite], found[infinite]):
                self.noise = self.max_difference = math.inf
            expected, found = expected[~infinite], found[~infinite]
        difference = np.abs(found - expected)
        largest = float(difference.max(initial=0))
        self.signal += float(np.square(expected).sum())
        self.noise += float(np.square(difference).sum()) if math.isfinite(largest) else math.inf
        self.max_difference = max(self.max_difference, largest if math.isfinite(largest) else math.inf)

    def result(self) -> OutputError:
        error = math.sqrt(self.noise / self.signal) if self.signal else math.inf if self.noise else 0.0
        return OutputError(error, self.max_difference, self.agreeing_rows / self.rows if self.rows else None)


def decibels(signal: float, noise: float) -> float | None:
    """Of two powers. None without signal or without noise."""
    if not signal > 0 or noise == 0:
        return None
    return max(10 * math.log10(signal / noise), LEAST_DECIBELS) if math.isfinite(noise) else LEAST_DECIBELS


def check_reference(outputs: Arrays, batch: str) -> None:
    for name, values in outputs.items():
        if np.isnan(values).any():
            raise Error(f"{batch}: the float model itself gives NaN in its output '{name}'")


class ErrorMeter:
    """Pools the error over batches."""

    def __init__(self) -> None:
        self._sums: dict[str, ErrorSums] = defaultdict(ErrorSums)

    def add(self, expected: Arrays, found: Arrays) -> None:
        for name, values in expected.items():
            if name not in found or values.shape != found[name].shape:
                raise Error(
                    f"the output '{name}' has the shape {values.shape} in the float model and another once "
                    "quantized, so it cannot be compared; choose outputs whose shape does not depend on values"
                )
            if values.size:
                self._sums[name].add(values, found[name])

    def result(self) -> Verification:
        outputs = {name: sums.result() for name, sums in self._sums.items()}
        if not outputs:
            raise Error("the model gave no floating-point values to compare")
        return Verification(math.sqrt(sum(item.error**2 for item in outputs.values()) / len(outputs)), outputs)


class OutputPower:
    """The mean squares that make errors relative: of the batches given here, or else of those weighed so far."""

    def __init__(self, known: Iterable[Arrays] = ()) -> None:
        self._sums: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
        for outputs in known:
            self._add(outputs)
        self._is_known = bool(self._sums)
        self.batches = 0

    def _add(self, outputs: Arrays) -> None:
        for name, values in outputs.items():
            finite = values[np.isfinite(values)]
            self._sums[name] += np.einsum("i,i", finite, finite, dtype=np.float64), values.size

    def weights(self, outputs: Arrays) -> dict[str, float]:
        """What each output's sum of squared errors in this batch counts for. Outputs of zeros are left out."""
        if not self._is_known:
            self._add(outputs)
        self.batches += 1
        sums = {name: self._sums[name] for name, values in outputs.items() if values.size}
        return {
            name: float(count / (squares * outputs[name].size * len(sums)))
            for name, (squares, count) in sums.items()
            if squares
        }
