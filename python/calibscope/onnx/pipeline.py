"""From a float ONNX model to a verified int8 one: capture, calibrate, apply and verify."""

import json
import tempfile
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from calibscope.errors import Error, explained
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.program import find_program, run_program
from calibscope.onnx.apply import apply
from calibscope.onnx.capture import Placement, capture
from calibscope.onnx.faulty_samples import checked_samples, exclusion_flags, outliers_to_exclude
from calibscope.onnx.input_files import Inputs, each_item, files_among
from calibscope.onnx.inputs import Batches
from calibscope.onnx.model import Model, load
from calibscope.onnx.verify import verify
from calibscope.progress import ProgressCallback, counting
from calibscope.quantize_report import QuantizeReport

_COMPUTE_TARGETS = ("onnxruntime-cpu", "tensorrt")
_BATCH_SIZE = 8


def _default_batch_size(model: Model) -> int | None:
    """Memory holds the activations of a whole batch, so files are cut if all inputs begin with one named axis."""
    names = {getattr(value.shape[0], "value", None) if value.shape else None for value in model.inputs}
    return _BATCH_SIZE if len(names) == 1 and None not in names else None


def _recipe(placement: Placement, flags: Sequence[str]) -> list[str]:
    """That of onnxruntime-cpu, which the older targets do not imply. Later flags outrank these."""
    if placement != "compute":
        return []
    has_method = any(flag.startswith("--method") for flag in flags)
    return ["--smooth=auto", "--bias-correction=on", *([] if has_method else ["--method=minmax"])]


def _dump_of(project: PathLike) -> Path:
    """A name that no dump of the user's is likely to have."""
    return Path(f"{Path(project)}.h5")


def _check_outputs(output: Path, project: PathLike | None, inputs: list[Path]) -> None:
    check_output(output, Kind.ONNX_MODEL, inputs)
    if project is not None:
        if output.resolve() in (Path(project).resolve(), _dump_of(project).resolve()):
            raise Error(f"{output} is named as both the model and the project")
        check_output(Path(project), Kind.PROJECT, inputs)
        check_output(_dump_of(project), Kind.DUMP, inputs)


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
    flags: Sequence[str],
    on_progress: ProgressCallback,
) -> QuantizeReport:
    program, source, file = find_program(), load(model), Path(output)
    # Both are read more than once.
    given, unseen = list(each_item(inputs)), [] if held_out is None else list(each_item(held_out))
    _check_outputs(file, project, [*source.files, *files_among([*given, *unseen])])
    source.float_outputs(None)
    batch_size = _default_batch_size(source) if batch_size is None else batch_size
    batches = Batches(given, source, batch_size)
    samples = checked_samples(batches)
    if held_out is not None:
        checked_samples(Batches(unseen, source, batch_size))
    placement = placement or ("compute" if target in _COMPUTE_TARGETS else "all")
    words = [f"--target={target}", f"--placement={placement}", *_recipe(placement, flags), *flags]
    words += [] if project is None else [f"--save-project={Path(project)}"]

    # Beside the output, since the system's folder for such files may be small, or in memory.
    with explained(f"cannot write beside {file}"):
        folder = tempfile.TemporaryDirectory(dir=file.resolve().parent, prefix=".calibscope-")
    with folder:
        dump = Path(folder.name, f"{source.path.stem}.h5") if project is None else _dump_of(project).absolute()
        dump = capture(model, dump, given, batch_size=batch_size, placement=placement, on_progress=on_progress)
        with counting("calibrate", 2, on_progress) as advance:
            excluded = set(exclude_samples)
            excluded |= outliers_to_exclude(program, dump, samples, excluded, keep=keep_outliers)
            advance()
            answer = run_program(program, "calibrate", dump, *words, *exclusion_flags(excluded))
            advance()
    # Those about samples were given above, with the names of the files.
    for message in (message for message in answer.warnings if "--exclude-sample" not in message):
        warnings.warn(message, stacklevel=3)

    applied = apply(model, json.loads(answer.output), file, on_progress=on_progress)
    measured_on = unseen or (batches.some_samples(excluded) if excluded else given)
    result = verify(model, file, measured_on, batch_size=batch_size, on_progress=on_progress)
    if target == "tensorrt":
        # ONNX Runtime's kernels say nothing about it.
        result = replace(result, warnings=[])
    return QuantizeReport(**vars(result), held_out=bool(unseen), excluded_samples=sorted(excluded), scales=applied)
