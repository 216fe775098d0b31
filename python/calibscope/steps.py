"""The steps. Each takes the path of an ONNX model or a PyTorch module, and imports only what that needs."""

from __future__ import annotations

import importlib.util
import os
import sys
import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from calibscope.errors import Error

if TYPE_CHECKING:
    import torch
    from torch import nn

    from calibscope.apply_report import ApplyReport
    from calibscope.io.files import PathLike
    from calibscope.io.scale_file import ScaleSource
    from calibscope.name_filter import Patterns
    from calibscope.onnx.capture import Placement
    from calibscope.onnx.input_files import Inputs
    from calibscope.onnx.quantizer import Weights
    from calibscope.output_error import Deployment, Verification
    from calibscope.progress import ProgressCallback
    from calibscope.quantize_report import QuantizeReport
    from calibscope.torch.apply import FakeQuantization
    from calibscope.torch.selection import Record


def _progress_bar() -> ProgressCallback:
    from calibscope.io.progress_bar import ProgressBar

    return ProgressBar()


def _is_onnx(model: object) -> bool:
    if isinstance(model, str | os.PathLike):
        if missing := [name for name in ("onnx", "onnx_ir", "onnxruntime") if not importlib.util.find_spec(name)]:
            raise Error(f"ONNX models need {' and '.join(missing)}; install this package with its extra [onnx]")
        return True
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return False
    if type(model).__name__ == "ExportedProgram":
        raise TypeError(
            "the model is exported, so hooks cannot see its layers; give the torch.nn.Module that it was made from"
        )
    raise TypeError(f"the model must be the path of an ONNX file or a torch.nn.Module, not {type(model).__name__}")


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def quantize(
    model: PathLike,
    inputs: Inputs,
    output: PathLike,
    *,
    target: str = "onnxruntime-cpu",
    placement: Placement | None = None,
    held_out: Inputs | None = None,
    batch_size: int | None = None,
    project: PathLike | None = None,
    exclude_samples: Collection[int] = (),
    keep_outliers: bool = False,
    importance: bool | None = None,
    max_error: float | None = None,
    max_fallback: float | str | None = None,
    flags: Sequence[str] = (),
) -> QuantizeReport:
    """Writes the int8 model `output` from a float ONNX model, and measures it on `held_out`, or else on `inputs`.

    calibscope-cli makes the choices, and `flags` are further arguments for its `calibrate`. `project` keeps them
    for the window, with the dump beside it. A sample whose values are far larger than the others' is
    left out with a warning, unless `keep_outliers` is set.

    `importance` is captured if PyTorch is installed or there is a budget. The most harmful layers then leave 8
    bits until the error on `inputs` is within `max_error`, or as far as `max_fallback` of the work (0.1 or "10%").
    """
    if not _is_onnx(model):
        raise TypeError("quantize takes the path of an ONNX model; export the module with torch.onnx.export")
    from calibscope.onnx import pipeline

    report = pipeline.quantize(
        model,
        inputs,
        output,
        target=target,
        placement=placement,
        held_out=held_out,
        batch_size=batch_size,
        project=project,
        exclude_samples=exclude_samples,
        keep_outliers=keep_outliers,
        importance=importance,
        max_error=max_error,
        max_fallback=max_fallback,
        flags=flags,
        on_progress=_progress_bar(),
    )
    _warn([*report.scales.problems, *report.warnings])
    return report


@overload
def capture(
    model: PathLike,
    path: PathLike,
    inputs: Inputs,
    *,
    include: Patterns | None = None,
    exclude: Patterns = (),
    compress: bool = False,
    batch_size: int | None = None,
    placement: Placement = "all",
    importance: bool = False,
    outputs: Patterns | None = None,
) -> Path: ...
@overload
def capture(
    model: nn.Module,
    path: PathLike,
    *,
    record: Record = "outputs",
    kv_cache: bool = False,
    skip_padding: bool = False,
    batch_first: bool | None = None,
    include: Patterns | None = None,
    exclude: Patterns = (),
    compress: bool = False,
    dtype: torch.dtype | None = None,
    importance: bool = False,
    outputs: Patterns | None = None,
) -> AbstractContextManager[Path]: ...
def capture(model: Any, path: PathLike, inputs: Any = None, **options: Any) -> Path | AbstractContextManager[Path]:
    """Streams activations to the HDF5 dump `path`, and gives its path, which under torchrun has the rank in it.

    An ONNX model is run on the inputs, and each tensor that ONNX Runtime would quantize is recorded, or with
    `placement="compute"` only those that integer kernels need:

        calibscope.capture("model.onnx", "acts.h5", batches)

    For PyTorch it is a context manager, which records the model's float inputs, as "input", and the output of
    each module that has no submodules:

        with calibscope.capture(model, "acts.h5"), torch.no_grad():
            for batch in loader:
                model(batch)

    `record="linear-inputs"` records the input of each Linear instead, as "name:input", and `kv_cache` adds the
    keys and values that enter the cache, as "kv.0.key". `skip_padding` leaves out the tokens that the call's
    `attention_mask` or key padding mask hides. `batch_first` states the order of the model's input, where none of
    its modules does.

    An earlier dump stays until the new one is complete. An interrupted capture keeps what it has, marked as
    unfinished, and says where.

    A module's second call in one pass is "name#2", and the tensors of a tuple or dict are "name[key]".
    `include` names what to record instead, containers and the model's "output" too, and `exclude` what to leave
    out; both take shell-style patterns. `dtype` stores another type than the model's own, and `compress` (shuffle
    and gzip) trades speed for size.

    `importance` also records how much each value matters to the floating-point outputs, or to those that `outputs`
    chooses by pattern. From that, calibscope predicts the output error of any scale.
    """
    if _is_onnx(model):
        if inputs is None:
            raise TypeError("an ONNX model needs inputs: capture(model, path, inputs)")
        from calibscope.onnx import capture as onnx_capture

        return onnx_capture.capture(model, path, inputs, on_progress=_progress_bar(), **options)
    if inputs is not None:
        raise TypeError("a PyTorch model takes no inputs here; run it inside `with capture(model, path):`")
    from calibscope.torch import capture as torch_capture

    return torch_capture.capture(model, path, **options)


@overload
def apply(
    model: PathLike,
    scales: ScaleSource,
    output: PathLike,
    *,
    weights: Weights = "per-channel",
    inputs: Inputs | None = None,
    batch_size: int | None = None,
) -> ApplyReport: ...
@overload
def apply(model: nn.Module, scales: ScaleSource) -> FakeQuantization: ...
def apply(model: Any, scales: ScaleSource, output: Any = None, **options: Any) -> ApplyReport | FakeQuantization:
    """Puts calibscope's scale JSON into effect, and warns of the entries for which it cannot.

    From an ONNX model it writes the QDQ model `output`, with `weights` as int8 "per-channel" or "per-tensor", or
    left "float". The report says what was read back from that file. Given the calibration `inputs`, weights under
    bias correction are rounded so that their errors cancel, as `quantize` does.

    On a PyTorch model it rounds the named activations, and no weights, until the result's `remove()` is called or
    its `with` block ends.
    """
    if _is_onnx(model):
        if output is None:
            raise TypeError("an ONNX model needs a file to write: apply(model, scales, output)")
        from calibscope.onnx import apply as onnx_apply

        report = onnx_apply.apply(model, scales, output, on_progress=_progress_bar(), **options)
        if report.problems:
            warnings.warn("\n".join(report.problems), stacklevel=2)
        return report
    if output is not None or options:
        raise TypeError("a PyTorch model is changed in place, and takes no options: apply(model, scales)")
    from calibscope.io.scale_file import read_scales
    from calibscope.torch.apply import FakeQuantization

    return FakeQuantization(model, read_scales(scales))


@overload
def verify(
    model: PathLike,
    quantized: PathLike,
    inputs: Inputs,
    *,
    outputs: Patterns | None = None,
    batch_size: int | None = None,
) -> Deployment: ...
@overload
def verify(
    model: nn.Module,
    quantized: ScaleSource,
    inputs: Iterable[Any],
    *,
    outputs: Patterns | None = None,
    skip_padding: bool = False,
) -> Verification: ...
def verify(model: Any, quantized: Any, inputs: Any, **options: Any) -> Verification:
    """The error of the quantized model's outputs, on inputs that should have had no part in calibration.

    `quantized` is the file that `apply` wrote or, for a PyTorch model, the scales. `outputs` chooses among the
    floating-point outputs by pattern. For ONNX it also measures speed and size, and warns of a model that is
    slower than float or differs from its unfused graph. For PyTorch, `skip_padding` leaves out padded positions.
    """
    if _is_onnx(model):
        from calibscope.onnx import verify as onnx_verify

        result = onnx_verify.verify(model, quantized, inputs, on_progress=_progress_bar(), **options)
        _warn(result.warnings)
        return result
    from calibscope.torch import measure as torch_measure

    return torch_measure.verify(model, quantized, inputs, on_progress=_progress_bar(), **options)


@overload
def sensitivity(
    model: PathLike,
    scales: ScaleSource,
    inputs: Inputs,
    path: PathLike | None = None,
    *,
    outputs: Patterns | None = None,
    batch_size: int | None = None,
) -> dict[str, float]: ...
@overload
def sensitivity(
    model: nn.Module,
    scales: ScaleSource,
    inputs: Iterable[Any],
    path: PathLike | None = None,
    *,
    outputs: Patterns | None = None,
    skip_padding: bool = False,
) -> dict[str, float]: ...
def sensitivity(
    model: Any, scales: ScaleSource, inputs: Any, path: PathLike | None = None, **options: Any
) -> dict[str, float]:
    """The output error, as `verify` measures it, that each layer causes when it alone is quantized.

    Layers that take another's scale are quantized with that one. It runs the model once for each layer and
    batch. With `path` it also writes the file that calibscope loads.
    """
    if _is_onnx(model):
        from calibscope.onnx import sensitivity as onnx_sensitivity

        return onnx_sensitivity.sensitivity(model, scales, inputs, path, on_progress=_progress_bar(), **options)
    from calibscope.torch import measure as torch_measure

    return torch_measure.sensitivity(model, scales, inputs, path, on_progress=_progress_bar(), **options)


def extract(quantized: PathLike, path: PathLike | None = None, *, model: PathLike | None = None) -> dict[str, Any]:
    """The activations' scales in a QDQ model from any toolkit, as scale JSON, which it also writes to `path`.

    Given the float `model`, the scales get that one's names, and smoothed ones their factors.
    """
    if not _is_onnx(quantized):
        raise TypeError("extract takes the path of a quantized ONNX model")
    from calibscope.onnx import extract as onnx_extract

    return onnx_extract.extract(quantized, path, model)


def trace(
    model: PathLike,
    quantized: PathLike,
    inputs: Inputs,
    path: PathLike | None = None,
    *,
    batch_size: int | None = None,
) -> dict[str, Any]:
    """Where the error of a QDQ model builds up: the SQNR of each tensor and each weight against the float model.

    With `path` it also writes the file that calibscope loads.
    """
    if not _is_onnx(model):
        raise TypeError("trace takes the paths of two ONNX models")
    from calibscope.onnx import trace as onnx_trace

    return onnx_trace.trace(model, quantized, inputs, path, batch_size=batch_size, on_progress=_progress_bar())
