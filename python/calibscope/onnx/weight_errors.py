"""Compares the rounded weights of a QDQ model with the float model's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir

from calibscope.onnx.builder import Builder
from calibscope.onnx.model import name_of
from calibscope.onnx.pairing import Pairing, Twin
from calibscope.onnx.rescaling import Rescaling, WeightPair
from calibscope.onnx.rounding import Floats
from calibscope.output_error import decibels

# Weight decay leaves channels this far below the rest, which are dead in the float model too.
_LEAST_LIVE_POWER = 1e-8


@dataclass(frozen=True)
class WeightError:
    name: str
    layer: ir.Value
    """The float tensor that its node makes."""
    figures: dict[str, Any]
    probe: str | None = None
    """A new tensor of the float model: `layer` as it would be if only this weight were rounded."""


def _figures(exact: Floats, rounded: Floats, scales: int) -> dict[str, Any]:
    """Each row is a channel."""
    signal, noise = (np.einsum("ij,ij->i", rows, rows, dtype=np.float64) for rows in (exact, rounded - exact))
    live = (signal > _LEAST_LIVE_POWER * signal.max()) & (noise != 0)
    ratios = noise[live] / signal[live]
    return {
        "sqnr_db": decibels(signal.sum(), noise.sum()),
        "worst_channel_sqnr_db": decibels(1, ratios.max()) if ratios.size else None,
        "channels": len(exact),
        "scales": scales,
        **(
            {"per_channel_sqnr_db": decibels(signal.sum(), _noise_per_channel(exact))}
            if scales < len(exact)
            else {}
        ),
    }


def _noise_per_channel(rows: Floats) -> float:
    steps = np.maximum(abs(rows).max(1, keepdims=True) / 127, np.finfo(np.float32).tiny)
    return float(np.square(np.rint(rows / steps) * steps - rows).sum(dtype=np.float64))


def _probe(build: Builder, twin: Twin, pair: WeightPair) -> str:
    with np.errstate(all="ignore"):
        weight = np.where(pair.gains == 0, pair.product.weight, pair.rounded / pair.gains).astype(np.float32)
    replaced = {twin.node.inputs[1]: build.constant(pair.product.as_stored(weight), "rounded_weight")}
    for node in (twin.node, *twin.absorbed):
        inputs = [replaced.get(value, value) for value in node.inputs]
        result = replaced[node.outputs[0]] = build.node(node.op_type, inputs, "probe", **node.attributes)
    return name_of(result)


def weight_errors(pairing: Pairing, rescaling: Rescaling) -> list[WeightError]:
    """Adds the probes to the float model."""
    theirs, ours, found = pairing.quantized.constants, pairing.facts.constants, []
    build = Builder(pairing.facts.model)
    for node, twin in pairing.twins.items():
        layer, pair = [twin.node, *twin.absorbed][-1].outputs[0], rescaling.weights_of(node)
        for index, (mine, its) in enumerate(zip(node.inputs, twin.node.inputs, strict=False)):
            if not (scales := theirs.scales_of(mine)) or its is None or not pairing.facts.is_weight(its):
                continue
            name = name_of(ours.origin(its))
            if pair and index == 1:
                rows = pair.rounded.shape[0] * pair.rounded.shape[1]
                exact = (pair.product.weight * pair.gains).reshape(rows, -1)
                figures = _figures(exact, pair.rounded.reshape(rows, -1), scales)
                found.append(WeightError(name, layer, figures, _probe(build, twin, pair)))
            elif not pair and ours[its].size > 1 and ours[its].shape == theirs[mine].shape:
                rows = len(ours[its]) if node.op_type == "Gather" else 1
                figures = _figures(ours[its].reshape(rows, -1), theirs[mine].reshape(rows, -1), scales)
                found.append(WeightError(name, layer, figures))
    return found
