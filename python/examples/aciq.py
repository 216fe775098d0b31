"""ACIQ (Banner, Nahshan and Soudry, 2019) as a custom method: the best clipping value of a fitted distribution.

calibscope-cli compare acts.h5 --plugin aciq.py --method mse --method aciq --method aciq:prior=gaussian
"""

import math
from collections.abc import Callable

import calibscope
from calibscope import Layer, Range, Scheme


def _laplace_excess(clip: float) -> float:
    return math.exp(-clip)


def _gaussian_excess(clip: float) -> float:
    return math.sqrt(2 / math.pi) * math.exp(-clip * clip / 2) - clip * math.erfc(clip / math.sqrt(2))


def best_clip(excess: Callable[[float], float], cells: float) -> float:
    """The magnitude, in units of the distribution's spread, at which to clip when `cells` steps lie below it.

    Raising the clip c lowers the clipping error at the rate 2 E[max(|x| - c, 0)], and raises the rounding error,
    (c / cells)² / 12, at the rate 2 c / (12 cells²). The optimum is where the two are equal.
    """
    low, high = 0.0, 50.0
    for _ in range(60):
        clip = (low + high) / 2
        low, high = (clip, high) if excess(clip) > clip / (12 * cells * cells) else (low, clip)
    return clip


@calibscope.method("aciq")
class Aciq:
    """Analytic clipping for a Laplace or Gaussian fit. It needs few samples, as it ignores the observed tail."""

    def __init__(self, prior: str = "laplace") -> None:
        if prior not in ("laplace", "gaussian"):
            raise ValueError(f"prior is laplace or gaussian, not {prior}")
        self.prior = prior

    def calibrate(self, layer: Layer, scheme: Scheme) -> Range:
        stats = layer.statistics
        if not scheme.type.endswith(f"int{scheme.bits}"):
            raise ValueError("ACIQ assumes even steps, so it serves integer types only")
        if stats.zeros == stats.count:
            return Range(0, 0)
        # A ReLU's zeros are exact at any scale, and no part of the bell that is fitted.
        non_zero = 1 - stats.zeros / stats.count
        if self.prior == "laplace":
            excess, spread = _laplace_excess, stats.mean_abs / non_zero
        else:
            excess, spread = _gaussian_excess, math.sqrt((stats.std**2 + stats.mean**2) / non_zero)
        one_sided = (stats.min >= 0 or stats.max <= 0) and (not scheme.symmetric or scheme.qmin == 0)
        clip = spread * best_clip(excess, 2**scheme.bits if one_sided else 2 ** (scheme.bits - 1))
        return Range(max(stats.min, -clip), min(stats.max, clip))
