"""Reads the activations' scales from a QDQ model, as scale JSON."""

import json
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from calibscope.errors import Error, listed
from calibscope.grid import Grid
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output, write_json
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.model import name_of
from calibscope.onnx.pairing import Pairing
from calibscope.onnx.qdq import QdqModel
from calibscope.onnx.quantizer import SMOOTHED_KEY
from calibscope.onnx.rescaling import Rescaling
from calibscope.onnx.rounding import Floats

Entry = dict[str, Any]


def _entry(grid: Grid, factors: Floats | None) -> Entry:
    is_uniform = factors is not None and factors.size == 1
    scale = grid.scale * factors.item() if factors is not None and is_uniform else grid.scale
    entry = {
        "type": grid.type,
        "qmin": grid.qmin,
        "qmax": grid.qmax,
        "symmetric": grid.symmetric,
        "method": "extracted",
        "min": (scale * grid.step_limits[0]).tolist(),
        "max": (scale * grid.step_limits[1]).tolist(),
        "scale": scale.tolist(),
        "zero_point": grid.zero_point.tolist(),
    }
    if grid.axis is not None:
        entry["axis"] = grid.axis
    if factors is not None and not is_uniform:
        entry["smoothing"] = factors.reshape(-1).tolist()
    return entry


def _one_of(entries: list[Entry]) -> Entry:
    """The format has one quantizer for a tensor. That with the widest step does the most harm."""
    distinct = list({json.dumps(entry): entry for entry in entries}.values())
    coarsest = max(distinct, key=lambda entry: np.mean(entry["scale"]) * np.mean(entry.get("smoothing", 1)))
    note = f"The model has {len(distinct)} different quantizers for this tensor, and this one has the widest step."
    return coarsest | ({"notes": [note]} if len(distinct) > 1 else {})


def _scales_of(quantized: QdqModel, pairing: Pairing | None) -> dict[str, Any]:
    path, rescaling = quantized.model.path, Rescaling(pairing) if pairing else None
    entries: dict[str, list[Entry]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    for value, roundings in quantized.roundings.items():
        name = name_of(pairing.originals.get(value)) if pairing else quantized.former_name(value)
        if pairing and not name:
            left_out[f"{pairing.facts.model.path} has no such tensor"].append(name_of(value))
        elif obstacle := max(item.obstacle for item in roundings):
            left_out[obstacle].append(name)
        elif not pairing and any(SMOOTHED_KEY in item.node.metadata_props for item in roundings):
            left_out["its scale is for smoothed values, whose factors need the float model (--model)"].append(name)
        else:
            factors = rescaling.factors_of(value) if rescaling else None
            entries[name] += (_entry(item.grid, factors) for item in roundings if item.grid)

    causes = [f"{listed(names, 2)}: {reason}" for reason, names in left_out.items()]
    if not entries:
        raise Error(
            f"{path} has no activation scale to read. {causes[0] if causes else 'Only weights are quantized'}"
        )
    layers = {name: _one_of(found) for name, found in entries.items()}
    for cause in causes:
        warnings.warn(f"{path}: left out {cause}", stacklevel=4)
    if several := [name for name, entry in layers.items() if "notes" in entry]:
        warnings.warn(f"{path} has several quantizers for {listed(several)}; the coarsest is listed", stacklevel=4)
    return {
        "format": "calibscope-scales",
        "version": 2 if any("smoothing" in entry for entry in layers.values()) else 1,
        **({"unlisted": "float"} if pairing and not left_out else {}),
        "layers": layers,
    }


def extract(quantized: PathLike, path: PathLike | None, model: PathLike | None) -> dict[str, Any]:
    if path is not None:
        check_output(Path(path), Kind.TEXT, [Path(quantized)])
    source = QdqModel(quantized)
    document = _scales_of(source, None if model is None else Pairing(Facts(load_float(model)), source))
    if path is not None:
        write_json(Path(path), document)
    return document
