"""Writes the file that the window and `calibscope-cli --sensitivity` load."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from calibscope.io.file_kinds import Kind
from calibscope.io.files import staged
from calibscope.output_error import METRIC

# JSON has no infinity, and such a layer must still rank first.
_UNBOUNDED = {"error": float(np.finfo(np.float32).max), "note": "the error has no bound"}


def write_sensitivity(errors: Mapping[str, float], path: Path) -> None:
    layers = {name: {"error": error} if math.isfinite(error) else _UNBOUNDED for name, error in errors.items()}
    document = {"format": "calibscope-sensitivity", "version": 1, "metric": METRIC, "layers": layers}
    with staged(path, Kind.TEXT) as draft:
        draft.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
