"""Describes the weights that read an activation, so that smoothing can be chosen without the model."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_SAMPLED_COLUMNS = 64

Floats = NDArray[np.float32]


def peaks_of(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    return np.asarray(np.maximum(values.max(axis, initial=0), -values.min(axis, initial=0)))


def weight_summary(weights: Iterable[Floats], channels: int, total: int) -> tuple[Floats, int]:
    """The rows that docs/dumps.md describes, and how many of the `total` weights are not zero.

    Each weight is by group, output channel, tap and input channel.
    """
    peaks, squares, columns, count = np.zeros(channels, np.float32), np.zeros(channels, np.float32), [], 0
    for weight in weights:
        groups, outputs = weight.shape[:2]
        peaks = np.maximum(peaks, peaks_of(weight, (1, 2)).reshape(-1))
        squares += np.einsum("gotc,gotc->gc", weight, weight).reshape(-1)
        count += int(np.count_nonzero(weight))
        sampled = min(groups * outputs, max(1, _SAMPLED_COLUMNS * weight.size // total))
        for index in np.random.default_rng(0).choice(groups * outputs, sampled, replace=False):
            columns.append(np.zeros((groups, channels // groups), np.float32))
            columns[-1][index // outputs] = peaks_of(weight[index // outputs, index % outputs], 0)
    return np.stack([peaks, squares, *(column.reshape(-1) for column in columns[:_SAMPLED_COLUMNS])]), count
