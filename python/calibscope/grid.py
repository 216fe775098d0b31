"""The values that a quantized tensor can take. Every step gets a grid's ends from here."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibscope.errors import Error


class SmallFloat(NamedTuple):
    fraction_bits: int
    least_exponent: int
    """Of a normal value."""
    largest: int


E2M1, E4M3, E5M2 = SmallFloat(1, 0, 6), SmallFloat(3, -6, 448), SmallFloat(2, -14, 57344)
SMALL_FLOATS = {"fp8-e4m3": E4M3, "fp8-e5m2": E5M2, "mxfp8": E4M3, "mxfp4": E2M1, "nvfp4": E2M1}
BLOCK_LENGTHS = {"mxfp8": 32, "mxfp4": 32, "nvfp4": 16}
"""Of the types that have a scale for each block of the last axis, computed at run time."""


def type_limits(name: object) -> tuple[int, int]:
    """The ends of the whole type. A grid may leave out the least code, so clip with `Grid.step_limits`."""
    if isinstance(name, str) and name in SMALL_FLOATS:
        return -SMALL_FLOATS[name].largest, SMALL_FLOATS[name].largest
    parts = re.fullmatch(r"(u?)int([2-9]|1[0-6])", name) if isinstance(name, str) else None
    if not parts:
        raise Error(f'"type" is {name!r}, not int2 to int16, uint2 to uint16, {", ".join(SMALL_FLOATS)} or float')
    codes = 1 << int(parts[2])
    return (0, codes - 1) if parts[1] else (-codes // 2, codes // 2 - 1)


@dataclass(frozen=True)
class Grid:
    """q = clamp(round(x / scale) + zero_point, qmin, qmax). The arrays have no axes, unless there are groups."""

    type: str
    qmin: int
    qmax: int
    symmetric: bool
    scale: NDArray[np.float32]
    zero_point: NDArray[np.int64]
    axis: int | None = None
    block: tuple[int, ...] | None = None
    dynamic: bool = False
    """Scales are computed at run time, for each token or block. `scale` is then NVFP4's global one, or else 1."""
    mx_ceil: bool = False

    @property
    def per_tensor(self) -> bool:
        return self.axis is None and self.block is None and not self.dynamic

    def rounds_like(self, other: "Grid") -> bool:
        parts = ((self.scale, other.scale), (self.zero_point, other.zero_point))
        return self.type == other.type and all(np.array_equal(mine, theirs) for mine, theirs in parts)

    def rounded(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """With a scale for the tensor, or for each index of an axis."""
        shape = () if self.axis is None else (-1, *[1] * (values.ndim - 1 - self.axis % values.ndim))
        scale, low, high = (part.reshape(shape).astype(np.float32) for part in (self.scale, *self.step_limits))
        steps = np.clip(values / scale, low, high)
        if self.type not in SMALL_FLOATS:
            return np.asarray(np.rint(steps) * scale)
        mantissa_bits, least_exponent, _ = SMALL_FLOATS[self.type]
        spacing = np.ldexp(np.float32(1), np.maximum(np.frexp(steps)[1] - 1, least_exponent) - mantissa_bits)
        return np.asarray(np.rint(steps / spacing) * spacing * scale)

    @property
    def step_limits(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where x / scale is clipped. The floor is the scale file's qmin: -127, not -128, for symmetric int8."""
        return np.asarray(self.qmin - self.zero_point), np.asarray(self.qmax - self.zero_point)
