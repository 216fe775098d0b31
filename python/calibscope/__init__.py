"""The companion of calibscope: capture activations, apply scales, measure the result, and define methods."""

# None of these imports more than the standard library, so custom methods run with nothing installed.
from calibscope.errors import Error
from calibscope.methods import Histogram, Layer, Range, Scales, Scheme, Statistics, method
from calibscope.steps import apply, capture, sensitivity, verify

__all__ = [
    "Error",
    "Histogram",
    "Layer",
    "Range",
    "Scales",
    "Scheme",
    "Statistics",
    "apply",
    "capture",
    "method",
    "sensitivity",
    "verify",
]
