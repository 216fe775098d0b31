"""Measures the output error that each scale of an ONNX model causes alone."""

import warnings
from pathlib import Path

from calibscope.errors import listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.scale_file import ScaleSource, ScaleTable, read_scales
from calibscope.io.sensitivity_file import write_sensitivity
from calibscope.name_filter import Patterns
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.input_files import Inputs, files_among
from calibscope.onnx.inputs import Batches
from calibscope.onnx.placement import place
from calibscope.onnx.switches import NONE_SELECTED, Steps, Switch, SwitchedSession
from calibscope.output_error import ErrorMeter, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress


def _rounding(facts: Facts, table: ScaleTable, name: str, owner: str) -> Steps:
    """Plain operators, since QuantizeLinear ignores qmin, and has 16 bits only from opset 21."""
    step, (low, high) = table.grids[owner].scale, table.grids[owner].step_limits
    if (factors := table.recipe_of(name).smoothing) is not None:
        step = step * factors.reshape(-1, *[1] * facts.products_reading[name][0].trailing_axes)
    return [("Div", [step]), ("Round", []), ("Max", [low]), ("Min", [high]), ("Mul", [step])]


def sensitivity(
    model: PathLike,
    scales: ScaleSource,
    inputs: Inputs,
    path: PathLike | None = None,
    *,
    outputs: Patterns | None = None,
    batch_size: int | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> dict[str, float]:
    table = read_scales(scales)
    if path is not None:
        check_output(Path(path), Kind.TEXT, [Path(model), *table.files, *files_among(inputs)])
    source, grids = load_float(model), table.grids
    batches, names = Batches(inputs, source, batch_size), source.float_outputs(outputs)
    facts = Facts(source, grids)
    layout = place(facts, table).layout
    if unused := sorted(grids.keys() - set(layout.tensors), key=list(grids).index):
        warnings.warn(
            f"{source.path} would not use the scales of {listed(unused)}; they are left out", stacklevel=3
        )

    numbers = {name: number for number, name in enumerate(layout.tensors) if layout.owner(name) == name}
    # Rounding before a Relu or Clip as well as after it changes nothing.
    switches = {
        name: Switch(numbers[layout.owner(name)], _rounding(facts, table, name, layout.owner(name)))
        for name in layout.tensors
        if name not in layout.fused_into
    }

    meters, count = {name: ErrorMeter() for name in numbers}, batches.count()
    with counting("sensitivity", count and count * len(meters), on_progress) as advance:
        session = SwitchedSession(facts, layout, switches, names)
        for batch in batches:
            expected = session.run(batch, NONE_SELECTED)
            check_reference(expected, batch.label)
            for name, meter in meters.items():
                meter.add(expected, session.run(batch, numbers[name]))
                advance()

    errors = {name: meter.result().error for name, meter in meters.items()}
    if path is not None:
        write_sensitivity(errors, grids, Path(path), table.smoothed)
    return errors
