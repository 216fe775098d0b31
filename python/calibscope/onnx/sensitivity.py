"""Measures the output error that each scale of an ONNX model causes alone.

One session serves all tensors: each gets an If that rounds it when an extra input has its owner's number.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from calibscope.errors import listed
from calibscope.grid import Grid
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output
from calibscope.io.scale_file import ScaleSource, read_scales
from calibscope.io.sensitivity_file import write_sensitivity
from calibscope.name_filter import Patterns
from calibscope.onnx.float_model import load_float
from calibscope.onnx.inputs import Batch, Batches, Inputs, files_among
from calibscope.onnx.model import Model
from calibscope.onnx.quantizer import layout_for
from calibscope.onnx.session import Session
from calibscope.output_error import Arrays, ErrorMeter, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress

_SELECTOR = "calibscope/selected"
_NONE_SELECTED = -1


def _branch(nodes: list[NodeProto], constants: Mapping[str, float]) -> GraphProto:
    result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    tensors = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()]
    return helper.make_graph(nodes, result.name, [], [result], tensors)


def _switch(graph: GraphProto, name: str, grid: Grid, number: int) -> list[NodeProto]:
    """Plain operators round, since QuantizeLinear ignores qmin, and has 16 bits only from opset 21."""
    at, (low, high) = f"calibscope/{name}", grid.step_limits
    rounding = _branch(
        [
            helper.make_node("Div", [name, f"{at}/scale"], [f"{at}/steps"]),
            helper.make_node("Round", [f"{at}/steps"], [f"{at}/whole"]),
            helper.make_node("Clip", [f"{at}/whole", f"{at}/low", f"{at}/high"], [f"{at}/held"]),
            helper.make_node("Mul", [f"{at}/held", f"{at}/scale"], [f"{at}/rounded"]),
        ],
        {
            f"{at}/scale": grid.scale.item(),
            f"{at}/low": low.item(),
            f"{at}/high": high.item(),
        },
    )
    unchanged = _branch([helper.make_node("Identity", [name], [f"{at}/same"])], {})
    graph.initializer.append(numpy_helper.from_array(np.array(number, np.int64), f"{at}/number"))
    return [
        helper.make_node("Equal", [_SELECTOR, f"{at}/number"], [f"{at}/on"]),
        helper.make_node("If", [f"{at}/on"], [f"{at}/result"], then_branch=rounding, else_branch=unchanged),
    ]


def _add_switches(model: Model, switches: Mapping[str, tuple[Grid, int]]) -> dict[str, str]:
    """Returns the name that each switched tensor goes on under."""
    graph = model.graph
    renamed = {name: f"calibscope/{name}/result" for name in switches}

    def after(names: list[str]) -> list[NodeProto]:
        return [node for name in names if name in switches for node in _switch(graph, name, *switches[name])]

    nodes = after([item.name for item in graph.input])
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        nodes += [node, *after(list(node.output))]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.input.append(helper.make_tensor_value_info(_SELECTOR, TensorProto.INT64, []))
    graph.output.extend([ValueInfoProto(name=renamed[item.name]) for item in graph.output if item.name in renamed])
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
    source = load_float(model)
    batches, names = Batches(inputs, source, batch_size), source.float_outputs(outputs)
    _, layout = layout_for(source, table)
    grids = table.grids
    if unused := [name for name in grids if name not in layout.tensors]:
        warnings.warn(
            f"{source.path} would not use the scales of {listed(unused)}; they are left out", stacklevel=3
        )

    numbers = {name: number for number, name in enumerate(layout.tensors) if layout.owner(name) == name}
    # Rounding before a Relu or Clip as well as after it changes nothing.
    owners = {name: layout.owner(name) for name in layout.tensors if name not in layout.fused_into}
    renamed = _add_switches(source, {name: (grids[owner], numbers[owner]) for name, owner in owners.items()})
    fetched = [renamed.get(name, name) for name in names]

    meters, count = {name: ErrorMeter() for name in numbers}, batches.count()
    with counting("sensitivity", count and count * len(meters), on_progress) as advance:
        session = Session(source)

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
