"""Makes a QDQ model from a float one and a scale table, and checks what became of each scale."""

import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple, get_args

import onnx
from onnx import external_data_helper

from calibscope.apply_report import ApplyReport
from calibscope.errors import Error, explained, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output, staged
from calibscope.io.scale_file import ScaleSource, ScaleTable, read_scales
from calibscope.onnx.model import Model, Session, graphs_within, load, load_float
from calibscope.onnx.precision_guards import protect_float_weights, protect_wide_products
from calibscope.onnx.quantizer import Layout, Weights, layout_for, quantize
from calibscope.progress import Progress

_OPSET_OF_16_BITS = 21
_LEAST_EXTERNAL_BYTES = 1024
# A model whose weights are external holds little more than its graph.
_LARGEST_GRAPH_BYTES = 64 << 20


class _Parameters(NamedTuple):
    type: str
    scale: float
    zero_point: int

    def __str__(self) -> str:
        return f"{self.type} with scale {self.scale:.9g} and zero point {self.zero_point}"


def _read_back(result: Model) -> dict[str, _Parameters]:
    """By the tensor's name in the float model."""
    stored = {tensor.name: tensor for tensor in result.graph.initializer}
    outputs = {item.name for item in result.graph.output}
    # A graph's output keeps its name, so there it is the quantizer's input that has a new one.
    renamed = {
        node.input[0]: node.output[0]
        for node in result.graph.node
        if node.op_type == "DequantizeLinear" and node.output[0] in outputs
    }
    found = {}
    for node in result.graph.node:
        if node.op_type == "QuantizeLinear":
            scale, zero_point = (result.values(stored[name]) for name in node.input[1:])
            if scale.size == 1:
                name = renamed.get(node.output[0], node.input[0])
                found[name] = _Parameters(zero_point.dtype.name, scale.item(), zero_point.item())
    return found


def _why_ignored(name: str, found: _Parameters | None, layout: Layout, weights: set[str]) -> str:
    if name in weights:
        return "it is a weight, and those get their scales from their own values"
    if name in layout.masked:
        return "it holds an attention mask, so it stays in floating point"
    if found is None:
        return "ONNX Runtime quantizes none of the operators next to it, so it stays in floating point"
    if name in layout.from_weights:
        return f"it is taken from a weight and keeps that one's grid, {found}"
    if name in layout.scale_from:
        return f"it takes its grid from '{layout.scale_from[name]}', {found}"
    return f"the model has {found}"


def _report(
    table: ScaleTable,
    found: dict[str, _Parameters],
    layout: Layout,
    known: set[str],
    weights: set[str],
    missing: list[str],
) -> ApplyReport:
    report = ApplyReport({}, [], {}, [], missing)
    for name, grid in table.layers.items():
        asked = grid and _Parameters(grid.type, grid.scale.item(), grid.zero_point.item())
        if name not in known | weights:
            report.unmatched.append(name)
        elif name in weights or found.get(name) != asked:
            report.ignored[name] = _why_ignored(name, found.get(name), layout, weights)
        elif grid:
            report.applied[name] = grid.type
        else:
            report.kept_float.append(name)
    return report


def _activation_functions(model: Model) -> Counter[str]:
    return Counter(node.op_type for node in model.graph.node if node.op_type in ("Relu", "Clip"))


def _data_file(output: Path) -> Path:
    target = output.resolve()
    return target.with_name(f"{target.name}.data")


def _reads_weights_from(model: Path, data: Path) -> bool:
    try:
        return model.stat().st_size <= _LARGEST_GRAPH_BYTES and data in load(model).files
    except (Error, OSError):
        return False


def _check_data_file(output: Path, inputs: list[Path]) -> None:
    data = _data_file(output)
    check_output(data, Kind.BINARY, inputs)
    # A copy of an earlier result, under whatever name, still reads its weights from that file.
    for other in data.parent.glob("*.onnx") if data.exists() else ():
        if other.resolve() != output.resolve() and _reads_weights_from(other, data):
            raise Error(f"will not write {data}: it holds the weights of {other.name}; choose another name")


def _save(model: Model, path: Path, external: bool) -> None:
    if external:
        # onnx's own converter refuses a name that exists in the working directory, such as our earlier result's.
        for tensor in (tensor for graph in graphs_within(model.graph) for tensor in graph.initializer):
            if len(tensor.raw_data) >= _LEAST_EXTERNAL_BYTES:
                external_data_helper.set_external_data(tensor, _data_file(path).name)
    onnx.save_model(model.proto, path, format="protobuf")
    if _data_file(path).exists():
        # onnx makes it readable by its owner alone.
        shutil.copymode(path, _data_file(path))


def apply(
    model: PathLike, scales: ScaleSource, output: PathLike, *, weights: Weights = "per-channel"
) -> ApplyReport:
    if weights not in get_args(Weights):
        raise Error(f"weights is {weights!r}, but must be one of {listed(get_args(Weights))}")
    table, source, file = read_scales(scales), load_float(model), Path(output)
    check_output(file, Kind.ONNX_MODEL, [*source.files, *table.files])
    external = len(source.files) > 1
    if external:
        _check_data_file(file, [*source.files, *table.files])

    with Progress("apply", 3) as progress:
        full, layout = layout_for(source, table)
        stored = {tensor.name for tensor in source.graph.initializer}
        known = {item.name for item in source.graph.input}.union(*(node.output for node in source.graph.node))
        missing = [name for name in full.tensors if name not in table.layers]
        if any(table.grids[name].type.endswith("16") for name in layout.tensors):
            source.raise_opset(_OPSET_OF_16_BITS)
        with explained(f"cannot read the external data of {source.path}"):
            external_data_helper.load_external_data_for_model(source.proto, source.folder)
        progress.advance()

        functions = _activation_functions(source)
        quantize(source, layout, table.grids, weights)
        protect_wide_products(source)
        protect_float_weights(source)
        progress.advance()

        with staged(file, Kind.ONNX_MODEL) as draft:
            _save(source, draft, external)
            result = load(draft)
            if _activation_functions(result) != functions:
                raise Error(f"this ONNX Runtime deleted a Relu or Clip of {source.path}, so nothing was written")
            # The quantizer can make models that the runtime then refuses.
            Session(result)
            report = _report(table, _read_back(result), layout, known, stored, missing)
        progress.advance()
    return report
