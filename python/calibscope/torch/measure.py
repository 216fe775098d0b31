"""Measures the output error that fake quantization causes in a PyTorch model."""

import copy
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from calibscope.errors import Error, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.scale_file import ScaleSource, ScaleTable, read_scales
from calibscope.io.sensitivity_file import write_sensitivity
from calibscope.name_filter import Patterns
from calibscope.output_error import Arrays, ErrorMeter, Verification, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress
from calibscope.torch.apply import FakeQuantization
from calibscope.torch.containers import float_outputs, tensors_in, with_tensors
from calibscope.torch.geometry import Geometry
from calibscope.torch.kv_cache import NO_CACHE, is_cache


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    """Dropout would pass for quantization error, and batch norm would learn from the inputs."""
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            model.eval()
            yield
    finally:
        for module, training in modes.items():
            module.training = training


def _fresh(argument: Any) -> Any:
    """A cache grows with each run."""
    return copy.deepcopy(argument) if is_cache(argument) else argument


def _run(model: nn.Module, batch: Any, patterns: Patterns | None, geometry: Geometry | None) -> Arrays:
    # The model may work in place, and each batch is run many times.
    batch = with_tensors(batch, {suffix: tensor.clone() for suffix, tensor in tensors_in(batch)})
    if isinstance(batch, Mapping):
        result = model(**{key: _fresh(value) for key, value in batch.items()})
    else:
        result = model(*map(_fresh, batch)) if isinstance(batch, tuple | list) else model(batch)
    outputs = float_outputs(result, patterns)
    if geometry:
        outputs = geometry.without_padding(outputs)
    return {name: item.to("cpu", torch.float32, copy=True).numpy() for name, item in outputs.items()}


def _quantization(
    model: nn.Module, table: ScaleTable, skip_padding: bool
) -> tuple[FakeQuantization, Geometry | None]:
    if not skip_padding:
        return FakeQuantization(model, table), None
    geometry = Geometry(model, skip_padding=True)
    return FakeQuantization(model, table, geometry.enter), geometry


def _sharing(table: ScaleTable, layers: Sequence[str]) -> dict[str, set[str]]:
    """For each layer that owns a scale, it and those that take that scale."""
    groups: dict[str, set[str]] = {}
    for name in layers:
        chain = [name]
        while (owner := table.scale_from.get(chain[-1])) in layers and owner not in chain:
            chain.append(str(owner))
        # Ties that lead into a cycle do not count.
        groups.setdefault(name if owner in chain else chain[-1], set()).add(name)
    return groups


def _measure(
    model: nn.Module,
    quantization: FakeQuantization,
    geometry: Geometry | None,
    trials: Sequence[Collection[str]],
    inputs: Iterable[Any],
    outputs: Patterns | None,
    step: str,
    on_progress: ProgressCallback,
) -> list[Verification]:
    """The error with each of these sets of layers rounded."""
    meters, index = [ErrorMeter() for _ in trials], -1
    with quantization, _evaluating(model):
        batches = [inputs] if isinstance(inputs, torch.Tensor | Mapping) else inputs
        total = len(batches) * len(trials) if isinstance(batches, Sized) else None
        with counting(step, total, on_progress) as advance:
            for index, batch in enumerate(batches):
                quantization.active = ()
                expected = _run(model, batch, outputs, geometry)
                if quantization.lacks_cache:
                    raise Error(f"there are scales for keys and values, but {NO_CACHE}")
                check_reference(expected, f"batch {index}")
                for layers, meter in zip(trials, meters, strict=True):
                    quantization.active = layers
                    meter.add(expected, _run(model, batch, outputs, geometry))
                    advance()
        if index < 0:
            raise Error("there are no inputs")
        if quantization.unused == quantization.layers:
            raise Error(f"the model produced none of the layers that have a scale: {listed(quantization.layers)}")
    for doubt in geometry.doubts() if geometry else ():
        warnings.warn(doubt, stacklevel=4)
    return [meter.result() for meter in meters]


def verify(
    model: nn.Module,
    scales: ScaleSource,
    inputs: Iterable[Any],
    *,
    outputs: Patterns | None = None,
    skip_padding: bool = False,
    on_progress: ProgressCallback = ignore_progress,
) -> Verification:
    quantization, geometry = _quantization(model, read_scales(scales), skip_padding)
    trials = [set(quantization.layers)]
    return _measure(model, quantization, geometry, trials, inputs, outputs, "verify", on_progress)[0]


def sensitivity(
    model: nn.Module,
    scales: ScaleSource,
    inputs: Iterable[Any],
    path: PathLike | None = None,
    *,
    outputs: Patterns | None = None,
    skip_padding: bool = False,
    on_progress: ProgressCallback = ignore_progress,
) -> dict[str, float]:
    table = read_scales(scales)
    if path is not None:
        check_output(Path(path), Kind.TEXT, table.files)
    quantization, geometry = _quantization(model, table, skip_padding)
    groups = _sharing(table, quantization.layers)
    results = _measure(
        model, quantization, geometry, list(groups.values()), inputs, outputs, "sensitivity", on_progress
    )
    # A layer that never ran has not been shown to be harmless.
    unused = set(quantization.unused)
    errors = {name: result.error for name, result in zip(groups, results, strict=True) if groups[name] - unused}
    if path is not None:
        write_sensitivity(errors, table.grids, Path(path), table.smoothed)
    return errors
