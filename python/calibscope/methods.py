"""Custom calibration methods: what they are given, and what they may answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar


class Range(NamedTuple):
    """A clipping range. calibscope widens it to include 0, fits it to the scheme and derives the scale."""

    min: float
    max: float


@dataclass(frozen=True)
class Scales:
    """Scales that are used as given: one, or one for each index of `axis`."""

    scales: float | Sequence[float]
    zero_points: int | Sequence[int] = 0
    """A single number serves for all scales."""
    bits: int | None = None
    """By default, the scheme's. Whether the type is signed is always the scheme's choice."""
    axis: int | None = None


@dataclass(frozen=True)
class Histogram:
    """2,048 equal bins from the least finite value to the greatest, as `numpy.histogram` would count them."""

    edges: Sequence[float]
    counts: Sequence[int]


@dataclass(frozen=True)
class Statistics:
    """Of the finite values. `mean_abs` is within 0.1%; the others are exact."""

    count: int
    zeros: int
    min: float
    max: float
    mean: float
    std: float
    mean_abs: float


@dataclass(frozen=True)
class Layer:
    name: str
    op_type: str
    """Empty if the dump does not say."""
    shape: tuple[int | None, ...]
    """None where batches differ."""
    histogram: Histogram
    statistics: Statistics
    channel_axis: int | None
    channel_ranges: Sequence[Range]
    """Empty without a channel axis, or beyond 32,768 channels."""


@dataclass(frozen=True)
class Scheme:
    type: str
    bits: int
    qmin: int
    qmax: int
    symmetric: bool
    power_of_two: bool
    axis: int | None
    """Set if the user asked for a scale for each channel."""


class Calibrator(Protocol):
    def calibrate(self, layer: Layer, scheme: Scheme) -> Range | tuple[float, float] | Scales: ...


CalibratorClass = TypeVar("CalibratorClass", bound=type[Calibrator])

registered: dict[str, type[Calibrator]] = {}


def method(name: str) -> Callable[[CalibratorClass], CalibratorClass]:
    """Registers a class as the calibration method `name`.

    The class is made afresh for each layer, with the options of `--method name:key=value` as keyword arguments,
    and then its `calibrate(layer, scheme)` is called. The first line of its docstring describes it in menus.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w.-]*", name, re.ASCII):
        raise ValueError('write @calibscope.method("name"), with a name of letters, digits, "-", "_" and "."')

    def register(cls: CalibratorClass) -> CalibratorClass:
        if not callable(getattr(cls, "calibrate", None)):
            raise TypeError(f"{cls.__name__} needs a method calibrate(self, layer, scheme)")
        if name in registered:
            raise ValueError(f"the method '{name}' is defined twice")
        registered[name] = cls
        return cls

    return register
