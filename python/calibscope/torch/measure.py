"""Measures the output error that fake quantization causes in a PyTorch model."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from calibscope.errors import Error, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.scale_file import ScaleSource, read_scales
from calibscope.io.sensitivity_file import write_sensitivity
from calibscope.name_filter import Patterns
from calibscope.output_error import Arrays, ErrorMeter, Verification, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress
from calibscope.torch.apply import FakeQuantization
from calibscope.torch.hooks import float_outputs, tensors_in, with_tensors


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


def _run(model: nn.Module, batch: Any, patterns: Patterns | None) -> Arrays:
    # The model may work in place, and each batch is run many times.
    batch = with_tensors(batch, {suffix: tensor.clone() for suffix, tensor in tensors_in(batch)})
    if isinstance(batch, Mapping):
        result = model(**batch)
    else:
        result = model(*batch) if isinstance(batch, tuple | list) else model(batch)
    outputs = float_outputs(result, patterns)
    return {name: item.to("cpu", torch.float32, copy=True).numpy() for name, item in outputs.items()}


def _measure(
    model: nn.Module,
    quantization: FakeQuantization,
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
                expected = _run(model, batch, outputs)
                check_reference(expected, f"batch {index}")
                for layers, meter in zip(trials, meters, strict=True):
                    quantization.active = layers
                    meter.add(expected, _run(model, batch, outputs))
                    advance()
        if index < 0:
            raise Error("there are no inputs")
        if quantization.unused == quantization.layers:
            raise Error(f"the model produced none of the layers that have a scale: {listed(quantization.layers)}")
    return [meter.result() for meter in meters]


def verify(
    model: nn.Module,
    scales: ScaleSource,
    inputs: Iterable[Any],
    *,
    outputs: Patterns | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> Verification:
    quantization = FakeQuantization(model, read_scales(scales))
    return _measure(model, quantization, [set(quantization.layers)], inputs, outputs, "verify", on_progress)[0]


def sensitivity(
    model: nn.Module,
    scales: ScaleSource,
    inputs: Iterable[Any],
    path: PathLike | None = None,
    *,
    outputs: Patterns | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> dict[str, float]:
    table = read_scales(scales)
    if path is not None:
        check_output(Path(path), Kind.TEXT, table.files)
    quantization = FakeQuantization(model, table)
    layers = quantization.layers
    trials = [{name} for name in layers]
    results = _measure(model, quantization, trials, inputs, outputs, "sensitivity", on_progress)
    # A layer that never ran has not been shown to be harmless.
    unused = set(quantization.unused)
    errors = {name: result.error for name, result in zip(layers, results, strict=True) if name not in unused}
    if path is not None:
        write_sensitivity(errors, table.grids, Path(path))
    return errors
