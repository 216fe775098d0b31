"""Rounds weights and biases to integers. A weight is by group, output channel, tap and input channel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibscope.weight_summary import peaks_of

Floats = NDArray[np.float32]

GREATEST_CODE, GREATEST_PAIR = 127, 128
# An int32 must also hold the sum that the bias is added to.
_GREATEST_BIAS_CODE = 1 << 30
_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True)
class Rounded:
    codes: NDArray[np.int8]
    scales: Floats
    """By group and output channel."""


def peaks_of_pairs(weight: Floats, *, across_taps: bool) -> Floats:
    """Without VNNI, x86 kernels add the products of two neighbouring weights in 16 bits, and saturate.

    With activations up to 255, that takes a pair whose sum is beyond 128 codes. Scaling this peak to 127 leaves
    room for both to be rounded up.
    """
    rows = weight.reshape(*weight.shape[:2], 1, -1) if across_taps else weight
    even = rows.shape[-1] // 2 * 2
    return peaks_of(rows[..., 0:even:2] + rows[..., 1:even:2], (2, 3))


def least_scales_for(bias: Floats, input_scale: float) -> Floats:
    """Of the weights, so that the bias fits in its int32."""
    return np.asarray(np.abs(bias).astype(np.float64) / input_scale / _GREATEST_BIAS_CODE, np.float32)


def scales_for(peaks: Floats) -> Floats:
    """A channel of zeros gets the least of the others' scales, which is fine enough for its bias."""
    scales = peaks / np.float32(GREATEST_CODE)
    usable = scales >= _TINY
    return np.where(usable, scales, scales[usable].min() if usable.any() else np.float32(1e-6))


def rounded(weight: Floats, scales: Floats) -> Rounded:
    steps = weight / scales[..., None, None]
    return Rounded(np.rint(steps, out=steps).astype(np.int8), scales)


def rounded_by_kernel(weight: Floats, scales: Floats) -> Rounded:
    """Neighbouring pixels are alike, so what counts is the sum of a kernel's errors. The taps that are nearest to
    halfway are rounded the other way until that sum is within half a step, as in SQuant.

    Each code stays less than a step from its weight, so a pair that cannot overflow still cannot.
    """
    steps = weight / scales[..., None, None]
    codes = np.rint(steps)
    lost = steps - codes
    flips = np.rint(lost.sum(2, keepdims=True))
    ranks = (-lost * np.sign(flips)).argsort(2).argsort(2)
    codes += np.sign(flips) * (ranks < np.abs(flips))
    return Rounded(codes.astype(np.int8), scales)


def lost_in_rounding(weight: Floats, result: Rounded, means: Floats) -> Floats:
    """What each output channel lacks on average. `means` is by group, tap and input channel."""
    lost = weight - result.codes * result.scales[..., None, None]
    return np.asarray(np.einsum("gotc,gtc->go", lost, means)).reshape(-1)


def bias_codes(bias: Floats, scales: Floats) -> NDArray[np.int32]:
    limits = np.iinfo(np.int32)
    return np.asarray(np.clip(np.rint(bias.astype(np.float64) / scales), limits.min, limits.max), np.int32)


def on_own_range(values: Floats, type_name: str, *, symmetric: bool) -> tuple[NDArray[Any], float, int]:
    """The codes, scale and zero point of a constant that is treated like an activation."""
    limits, low, high = np.iinfo(type_name), float(values.min(initial=0)), float(values.max(initial=0))
    width = 2 * max(-low, high) / (1 - 1 / (limits.max - limits.min)) if symmetric else high - low
    scale = float(np.float32(width / (limits.max - limits.min)))
    scale = scale if scale >= _TINY else 1.0
    zero_point = 0 if symmetric else round(limits.min - low / scale)
    codes = np.clip(np.rint(values / np.float32(scale)) + zero_point, limits.min, limits.max)
    return np.asarray(codes, type_name), scale, zero_point
