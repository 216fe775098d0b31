"""The companion of calibscope: quantize a model in one step or in several, and define methods."""

import sys
from pathlib import Path

# None of these imports more than the standard library, so custom methods run with nothing installed.
from calibscope.errors import Error
from calibscope.images import Images
from calibscope.methods import Histogram, Layer, Range, Scales, Scheme, Statistics, method
from calibscope.old_paths import OldPathImporter
from calibscope.steps import apply, capture, extract, quantize, sensitivity, trace, verify

__all__ = [
    "Error",
    "Histogram",
    "Images",
    "Layer",
    "Range",
    "Scales",
    "Scheme",
    "Statistics",
    "apply",
    "capture",
    "extract",
    "method",
    "quantize",
    "sensitivity",
    "trace",
    "verify",
]


def _is_this_folder(entry: str) -> bool:
    try:
        return Path(entry).samefile(__path__[0])
    except (OSError, TypeError):
        return False


# Running one of our files as a script puts this folder on the path, where onnx/ and torch/ hide the libraries.
sys.path[:] = [entry for entry in sys.path if not _is_this_folder(entry)]
sys.meta_path.append(OldPathImporter())
