"""From a float ONNX model to a verified int8 one: capture, calibrate, apply and verify."""

import json
import tempfile
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from calibscope.errors import Error, explained
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.program import Answer, check_usage, find_program, run_program
from calibscope.io.project_file import name_model_in
from calibscope.io.scale_file import ScaleSource
from calibscope.onnx.apply import apply
from calibscope.onnx.batch_size import default_batch_size
from calibscope.onnx.budget import Budget
from calibscope.onnx.capture import Placement, capture
from calibscope.onnx.faulty_samples import Samples, checked_samples, tells_samples_apart
from calibscope.onnx.importance import has_pytorch
from calibscope.onnx.input_files import Inputs, each_item, files_among
from calibscope.onnx.inputs import Batches
from calibscope.onnx.model import Model, load
from calibscope.onnx.verify import output_error, verify
from calibscope.progress import ProgressCallback, counting
from calibscope.quantize_report import QuantizeReport

_COMPUTE_TARGETS = ("onnxruntime-cpu", "tensorrt")
_LEAST_ALARMING_ERROR = 0.3


def _calibration_flags(target: str, placement: Placement, flags: Sequence[str]) -> list[str]:
    """The older targets do not imply the recipe of onnxruntime-cpu. The user's flags come last, and outrank it."""
    words = [f"--target={target}", f"--placement={placement}"]
    if placement == "compute":
        words += ["--smooth=auto", "--bias-correction=on"]
        has_method = target == "onnxruntime-cpu" or any(flag.startswith("--method") for flag in flags)
        words += [] if has_method else ["--method=minmax"]
    return [*words, *flags]


def _dump_of(project: PathLike) -> Path:
    """A name that no dump of the user's is likely to have."""
    return Path(f"{Path(project)}.h5").absolute()


def _check_ends(model: Model, output: Path, project: PathLike | None, inputs: list[Path]) -> None:
    check_output(output, Kind.ONNX_MODEL, inputs)
    if project is not None:
        if output.resolve() in (Path(project).resolve(), _dump_of(project).resolve()):
            raise Error(f"{output} is named as both the model and the project")
        check_output(Path(project), Kind.PROJECT, inputs)
        check_output(_dump_of(project), Kind.DUMP, inputs)
    try:
        model.float_outputs(None)
    except Error as error:
        raise Error(f"{error}; export it with its scores, or use capture and apply") from None


def _samples_to_exclude(samples: Samples, named: Collection[int], *, keep_outliers: bool) -> list[int]:
    if absent := [str(sample) for sample in named if not 0 <= sample < len(samples.names)]:
        raise Error(
            f"there is no sample {', '.join(absent)}: the inputs have {len(samples.names)}, counted from 0"
        )
    faulty = [] if keep_outliers else [sample for sample in samples.oversized if sample not in named]
    for sample in faulty:
        warnings.warn(f"{samples.oversized[sample]}. It is left out; --keep-outliers keeps it", stacklevel=4)
    return sorted({*named, *faulty})


def _folder_beside(file: Path) -> "tempfile.TemporaryDirectory[str]":
    """The system's folder for such files may be small, or in memory."""
    with explained(f"cannot write beside {file}"):
        return tempfile.TemporaryDirectory(dir=file.resolve().parent, prefix=".calibscope-")


def quantize(
    model: PathLike,
    inputs: Inputs,
    output: PathLike,
    *,
    target: str,
    placement: Placement | None,
    held_out: Inputs | None,
    batch_size: int | None,
    project: PathLike | None,
    exclude_samples: Collection[int],
    keep_outliers: bool,
    importance: bool | None,
    max_error: float | None,
    max_fallback: float | str | None,
    flags: Sequence[str],
    on_progress: ProgressCallback,
) -> QuantizeReport:
    program, source, file = find_program(), load(model), Path(output)
    # Both are read more than once.
    given, unseen = list(each_item(inputs)), [] if held_out is None else list(each_item(held_out))
    _check_ends(source, file, project, [*source.files, *files_among([*given, *unseen])])
    placement = placement or ("compute" if target in _COMPUTE_TARGETS else "all")
    words = _calibration_flags(target, placement, flags)
    budget = Budget(max_error, max_fallback)
    check_usage(program, "calibrate", *words, *budget.flags())
    if budget.is_set and importance is False:
        raise Error("mixed precision needs importance, which is turned off")
    importance = budget.is_set or has_pytorch() if importance is None else importance

    batch_size = default_batch_size(source, [*given, *unseen]) if batch_size is None else batch_size
    batches = Batches(given, source, batch_size)
    samples = checked_samples(batches)
    if held_out is not None:
        checked_samples(Batches(unseen, source, batch_size))
    excluded = _samples_to_exclude(samples, exclude_samples, keep_outliers=keep_outliers)

    sound = list(batches.some_samples(excluded)) if excluded else given
    build = partial(apply, model, inputs=sound, batch_size=batch_size, on_progress=on_progress)

    with _folder_beside(file) as folder:
        path = Path(folder, f"{source.path.stem}.h5") if project is None else _dump_of(project)
        record = partial(
            capture,
            model,
            path,
            batch_size=batch_size,
            placement=placement,
            importance=importance,
            typical_inputs=sound,
            is_temporary=project is None,
            on_progress=on_progress,
        )
        dump = record(given)
        has_samples = tells_samples_apart(dump)
        if has_samples:
            words += [f"--exclude-sample={sample}" for sample in excluded]
        elif excluded:
            record(sound)

        def calibrate(*more: str) -> Answer:
            with counting("calibrate", None, on_progress):
                return run_program(program, "calibrate", dump, *words, *more)

        def measure(scales: ScaleSource) -> float:
            candidate = Path(folder, "trial.onnx")
            build(scales, candidate)
            return output_error(source, candidate, Batches(sound, source, batch_size))

        fallback = budget.choose(calibrate, measure)
        answer = calibrate(*fallback, *([] if project is None else [f"--save-project={Path(project)}"]))
    if project is not None:
        name_model_in(Path(project), source.path, given, unseen, batch_size)
    for message in answer.warnings:
        if has_samples or "--exclude-sample" not in message:
            warnings.warn(samples.with_name(message), stacklevel=3)

    scales = json.loads(answer.output)
    if max_fallback and all(entry["type"] == "float" for entry in scales["layers"].values()):
        raise Error(f"a fallback of {max_fallback} would leave nothing in 8 bits; allow a smaller share")
    applied = build(scales, file)
    result = verify(model, file, unseen or sound, batch_size=batch_size, on_progress=on_progress)
    # ONNX Runtime's kernels say nothing about TensorRT's.
    notes = [] if target == "tensorrt" else list(result.warnings)
    if not result.error < _LEAST_ALARMING_ERROR:
        notes.append(
            f"the error of {file} is {result.error:.2g}; --project and `sensitivity` help to find the cause"
        )
    notes += budget.notes(file, result.error if unseen else None)
    planner = scales.get("planner", {})
    return QuantizeReport(
        **vars(replace(result, warnings=notes)),
        held_out=bool(unseen),
        excluded_samples=excluded,
        scales=applied,
        predicted_error=scales.get("predicted_error"),
        fallback_layers=planner.get("fallback_layers", []),
        fallback_share=planner.get("fallback_share", 0.0),
        within_budget=budget.is_met,
    )
