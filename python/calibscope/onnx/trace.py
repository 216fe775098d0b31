"""Runs a float and a QDQ model side by side, and measures how far apart each pair of their tensors is."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from calibscope.errors import Error, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output, write_json
from calibscope.onnx.batch_size import default_batch_size
from calibscope.onnx.builder import producer_of
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.input_files import Inputs, each_item, files_among
from calibscope.onnx.inputs import Batch, Batches
from calibscope.onnx.masks import GREATEST_MASK
from calibscope.onnx.model import name_of, operator_of
from calibscope.onnx.pairing import Pairing
from calibscope.onnx.qdq import QdqModel, Rounding
from calibscope.onnx.rescaling import Rescaling
from calibscope.onnx.rounding import Floats
from calibscope.onnx.session import Session
from calibscope.onnx.weight_errors import WeightError, weight_errors
from calibscope.output_error import LEAST_DECIBELS, Arrays, check_reference, decibels
from calibscope.progress import ProgressCallback, counting, ignore_progress


@dataclass
class _Copy:
    """One tensor of the quantized model that stands for a float one."""

    name: str
    factors: Floats | None
    rounding: Rounding | None
    accumulated: float = 0.0
    local: float = 0.0


@dataclass
class _Tensor:
    copies: list[_Copy]
    is_masked: bool
    bounds: tuple[float, float] | None
    """Of a Relu or Clip that alone reads it. A quantizer may share that one's range, and lose nothing by it."""
    probes: dict[str, float] = field(default_factory=dict)
    signal: float = 0.0

    def add(self, exact: Floats, float_run: Arrays, quantized_run: Arrays) -> None:
        """Raises ValueError if the shapes do not fit."""
        # A mask would pass for a large signal, and hide what rounding it does to the scores.
        counted = exact > GREATEST_MASK if self.is_masked else np.isfinite(exact)
        counts_all = counted.all()

        def power(values: Floats) -> float:
            flat = values.reshape(-1) if counts_all else values[counted]
            total = float(np.einsum("i,i", flat, flat, dtype=np.float64))
            return math.inf if math.isnan(total) else total

        def surviving(values: Floats) -> Floats:
            return values.clip(*self.bounds) if self.bounds else values

        wanted = surviving(exact)
        self.signal += power(wanted)
        for name in self.probes:
            self.probes[name] += power(surviving(float_run[name]) - wanted)
        for copy in self.copies:
            found, factors = quantized_run[copy.name], np.float32(1) if copy.factors is None else copy.factors
            # A Gemm's tensors have their leading axes merged.
            found = (
                found.reshape(exact.shape) if found.ndim == 2 and found.shape[-1:] == exact.shape[-1:] else found
            )
            if found.shape != exact.shape:
                raise ValueError
            copy.accumulated += power(surviving(found * factors) - wanted)
            if copy.rounding:
                grid = copy.rounding.grid
                copy.local += power(surviving(grid.rounded(exact / factors) * factors) - wanted) if grid else 0

    def figures(self) -> dict[str, Any]:
        """Of the worst copy."""
        worst = max(self.copies, key=lambda copy: copy.local)
        figures: dict[str, Any] = {
            "accumulated_sqnr_db": decibels(self.signal, max(copy.accumulated for copy in self.copies)),
            "local_sqnr_db": decibels(self.signal, worst.local),
        }
        if worst.rounding:
            grid = worst.rounding.grid
            figures |= {"type": grid.type} if grid else {"fault": worst.rounding.obstacle}
        return figures | ({"masked": True} if self.is_masked else {})


def _tensors_of(pairing: Pairing, rescaling: Rescaling) -> dict[str, _Tensor]:
    facts = pairing.facts
    copies: dict[str, list[_Copy]] = defaultdict(list)
    for value, original in pairing.originals.items():
        factors, roundings = rescaling.factors_of(value), pairing.quantized.roundings.get(value, ())
        if facts.is_activation(original) or (roundings and original.name in facts.masked):
            found = [_Copy(name_of(item.result), factors, item) for item in roundings if item.result]
            copies[name_of(original)] += found or [_Copy(name_of(value), factors, None)]
    tensors = {}
    for name in filter(copies.__contains__, facts.tensors):
        rounded, later = (
            [copy for copy in copies[name] if copy.rounding],
            facts.activation_functions_after(facts.tensors[name]),
        )
        bounds = facts.bounds_of(producer_of(later[0])) if rounded and later else None
        tensors[name] = _Tensor(rounded or copies[name][-1:], name in facts.masked, bounds)
    return tensors


class _Runs:
    """Without graph optimizations, which would fuse away the tensors in question."""

    def __init__(self, pairing: Pairing, tensors: dict[str, _Tensor]) -> None:
        ours, theirs = pairing.facts.model, pairing.quantized.model
        self._inputs = {value: name_of(pairing.originals[value]) for value in theirs.inputs}
        self._ours = _computed(
            ours.inputs, [*tensors, *(name for item in tensors.values() for name in item.probes)]
        )
        self._theirs = _computed(theirs.inputs, (copy.name for item in tensors.values() for copy in item.copies))
        self._sessions = Session(ours, self._ours, optimize=False), Session(theirs, self._theirs, optimize=False)

    def of(self, batch: Batch) -> tuple[Arrays, Arrays]:
        feed = {
            name_of(value): batch.feed[name].astype((value.dtype or ir.DataType.FLOAT).numpy(), copy=False)
            for value, name in self._inputs.items()
        }
        return (
            batch.feed | self._sessions[0].run(self._ours, batch.feed, batch.label),
            feed | self._sessions[1].run(self._theirs, feed, batch.label),
        )


def _computed(inputs: list[ir.Value], names: Iterable[str]) -> list[str]:
    fed = set(map(name_of, inputs))
    return [name for name in dict.fromkeys(names) if name not in fed]


def _or_exact(sqnr: float | None) -> float:
    return math.inf if sqnr is None else sqnr


def _layer_entries(facts: Facts, tensors: dict[str, _Tensor]) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    reaching: dict[str, float] = {}
    for name, value in facts.tensors.items():
        node = value.producer()
        operands = (name_of(item) for item in (node.inputs if node else ()) if item and item.dtype == value.dtype)
        reaching[name] = before = min((reaching.get(operand, math.inf) for operand in operands), default=math.inf)
        if name in tensors:
            entries[name] = tensors[name].figures() | {
                "input_sqnr_db": before if math.isfinite(before) else None,
                "op_type": node.op_type if node else "Input",
                "order": len(entries),
            }
            reaching[name] = _or_exact(entries[name]["accumulated_sqnr_db"])
    return entries


def _weight_entries(weights: list[WeightError], tensors: dict[str, _Tensor]) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for weight in weights:
        layer = tensors.get(name_of(weight.layer))
        effect = decibels(layer.signal, layer.probes[weight.probe]) if layer and weight.probe else None
        if weight.figures["sqnr_db"] == LEAST_DECIBELS:
            effect = LEAST_DECIBELS
        elif layer and operator_of(weight.layer.producer()) == "Gather":
            # The rows of a table have no other error.
            effect = layer.figures()["accumulated_sqnr_db"]
        entry: dict[str, Any] = weight.figures | {"layer": name_of(weight.layer), "layer_sqnr_db": effect}
        # A weight that several nodes read is listed as the worst of them has it.
        if weight.name not in entries or _or_exact(entry["sqnr_db"]) < _or_exact(entries[weight.name]["sqnr_db"]):
            entries[weight.name] = entry
    return entries


def _trace_of(pairing: Pairing, batches: Batches, on_progress: ProgressCallback) -> dict[str, Any]:
    """Changes the float model."""
    facts, path, rescaling = pairing.facts, pairing.quantized.model.path, Rescaling(pairing)
    tensors, outputs = _tensors_of(pairing, rescaling), list(map(name_of, facts.model.graph.outputs))
    unpaired = [name_of(value) for value in pairing.quantized.roundings if value not in pairing.originals]
    with counting("trace", batches.count(), on_progress) as advance, np.errstate(all="ignore"):
        weights = weight_errors(pairing, rescaling)
        for weight in weights:
            if weight.probe and (layer := tensors.get(name_of(weight.layer))):
                layer.probes[weight.probe] = 0.0
        runs = _Runs(pairing, tensors)
        for batch in batches:
            float_run, quantized_run = runs.of(batch)
            check_reference({name: float_run[name] for name in outputs if name in tensors}, batch.label)
            for name, tensor in list(tensors.items()):
                try:
                    tensor.add(float_run[name], float_run, quantized_run)
                except ValueError:
                    unpaired.append(name)
                    del tensors[name]
            del float_run, quantized_run
            advance()

    if not tensors:
        raise Error(f"{path} has no float tensor in common with {facts.model.path}")
    if unpaired := [*unpaired, *(name for name in facts.model.float_outputs(None) if name not in tensors)]:
        warnings.warn(
            f"{listed(unpaired)} could not be matched between the two models, and are left out", stacklevel=4
        )
    return {
        "format": "calibscope-trace",
        "version": 1,
        "model": path.name,
        "outputs": [name for name in outputs if name in tensors],
        "layers": _layer_entries(facts, tensors),
        "weights": _weight_entries(weights, tensors),
    }


def trace(
    model: PathLike,
    quantized: PathLike,
    inputs: Inputs,
    path: PathLike | None = None,
    *,
    batch_size: int | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> dict[str, Any]:
    items = each_item(inputs)
    if path is not None:
        check_output(Path(path), Kind.TEXT, [Path(model), Path(quantized), *files_among(items)])
    pairing = Pairing(Facts(load_float(model)), QdqModel(quantized))
    source = pairing.facts.model
    if batch_size is None and isinstance(items, list | tuple):
        # Memory holds every tensor of both models for one batch.
        batch_size = default_batch_size(source, items, 1)
    document = _trace_of(pairing, Batches(items, source, batch_size), on_progress)
    if path is not None:
        write_json(Path(path), document)
    return document
