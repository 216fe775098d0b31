"""Measures the output error that each scale of an ONNX model causes alone.

One session serves all tensors: each gets an If that rounds it when an extra input has its owner's number.
"""

import warnings
from pathlib import Path

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike

from calibscope.errors import listed
from calibscope.grid import Grid
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.scale_file import ScaleSource, ScaleTable, read_scales
from calibscope.io.sensitivity_file import write_sensitivity
from calibscope.name_filter import Patterns
from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.input_files import Inputs, files_among
from calibscope.onnx.inputs import Batch, Batches
from calibscope.onnx.layout import Layout
from calibscope.onnx.model import name_of
from calibscope.onnx.placement import place
from calibscope.onnx.session import Session
from calibscope.output_error import Arrays, ErrorMeter, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress

_SELECTOR = "calibscope/selected"
_NONE_SELECTED = -1


def _branch(build: Builder, value: ir.Value, steps: list[tuple[str, list[ArrayLike]]]) -> ir.Graph:
    """Each step is an operator and its further inputs."""
    nodes, name = [], name_of(value)
    for op_type, operands in steps:
        constants = [build.constant(np.asarray(item, np.float32), f"{name}/operand") for item in operands]
        output = ir.val(build.unique(f"{name}/{op_type}"), ir.DataType.FLOAT)
        nodes.append(ir.node(op_type, [value, *constants], outputs=[output]))
        value = output
    return ir.Graph([], [value], nodes=nodes, name=name_of(value))


def _rounding(grid: Grid, factors: ArrayLike) -> list[tuple[str, list[ArrayLike]]]:
    """Plain operators, since QuantizeLinear ignores qmin, and has 16 bits only from opset 21."""
    step, (low, high) = grid.scale * np.asarray(factors, np.float32), grid.step_limits
    return [("Div", [step]), ("Round", []), ("Max", [low]), ("Min", [high]), ("Mul", [step])]


def _add_switches(facts: Facts, layout: Layout, table: ScaleTable, numbers: dict[str, int]) -> dict[str, str]:
    """Returns the name of each tensor that all its readers get rounded, as it then is."""
    build, graph, renamed = Builder(facts.model), facts.model.graph, {}
    selector = ir.val(_SELECTOR, ir.DataType.INT64, [])
    graph.inputs.append(selector)
    # Rounding before a Relu or Clip as well as after it changes nothing.
    for name in (name for name in layout.tensors if name not in layout.fused_into):
        value, owner, readers = facts.tensors[name], layout.owner(name), layout.readers.get(name)
        uses, factors = list(value.uses()), table.recipe_of(name).smoothing
        if factors is not None:
            factors = factors.reshape(-1, *[1] * facts.products_reading[name][0].trailing_axes)
        number = build.constant(np.int64(numbers[owner]), f"{name}/number")
        result = build.node(
            "If",
            [build.node("Equal", [selector, number], f"{name}/on")],
            f"{name}/result",
            then_branch=_branch(build, value, _rounding(table.grids[owner], 1 if factors is None else factors)),
            else_branch=_branch(build, value, [("Identity", [])]),
        )
        for node, index in uses:
            if readers is None or node in readers:
                node.replace_input_with(index, result)
        if readers is None:
            renamed[name] = name_of(result)
    graph.sort()
    return renamed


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
    renamed = _add_switches(facts, layout, table, numbers)
    fetched = [renamed.get(name, name) for name in names]

    meters, count = {name: ErrorMeter() for name in numbers}, batches.count()
    with counting("sensitivity", count and count * len(meters), on_progress) as advance:
        session = Session(source, fetched)

        def run(batch: Batch, number: int) -> Arrays:
            results = session.run(fetched, batch.feed | {_SELECTOR: np.array(number, np.int64)}, batch.label)
            return dict(zip(names, results.values(), strict=True))

        for batch in batches:
            expected = run(batch, _NONE_SELECTED)
            check_reference(expected, batch.label)
            for name, meter in meters.items():
                meter.add(expected, run(batch, numbers[name]))
                advance()

    errors = {name: meter.result().error for name, meter in meters.items()}
    if path is not None:
        write_sensitivity(errors, grids, Path(path))
    return errors
