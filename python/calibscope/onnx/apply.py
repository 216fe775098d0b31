"""Makes a QDQ model from a float one and a scale table, and checks what became of each scale."""

from collections import Counter
from pathlib import Path
from typing import get_args

from onnx import external_data_helper

from calibscope.apply_report import ApplyReport
from calibscope.errors import Error, explained, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output, staged
from calibscope.io.scale_file import ScaleSource, read_scales
from calibscope.onnx.float_model import load_float
from calibscope.onnx.model import Model, load
from calibscope.onnx.precision_guards import protect_float_weights, protect_wide_products
from calibscope.onnx.quantizer import Weights, layout_for, quantize
from calibscope.onnx.read_back import report_on
from calibscope.onnx.saving import check_data_file, save
from calibscope.onnx.session import Session
from calibscope.progress import ProgressCallback, counting, ignore_progress

_OPSET_OF_16_BITS = 21


def _activation_functions(model: Model) -> Counter[str]:
    return Counter(node.op_type for node in model.graph.node if node.op_type in ("Relu", "Clip"))


def apply(
    model: PathLike,
    scales: ScaleSource,
    output: PathLike,
    *,
    weights: Weights = "per-channel",
    on_progress: ProgressCallback = ignore_progress,
) -> ApplyReport:
    if weights not in get_args(Weights):
        raise Error(f"weights is {weights!r}, but must be one of {listed(get_args(Weights))}")
    table, source, file = read_scales(scales), load_float(model), Path(output)
    check_output(file, Kind.ONNX_MODEL, [*source.files, *table.files])
    external = len(source.files) > 1
    if external:
        check_data_file(file, [*source.files, *table.files])

    with counting("apply", 3, on_progress) as advance:
        full, layout = layout_for(source, table)
        stored = {tensor.name for tensor in source.graph.initializer}
        known = {item.name for item in source.graph.input}.union(*(node.output for node in source.graph.node))
        missing = [name for name in full.tensors if name not in table.layers]
        if any(table.grids[name].type.endswith("16") for name in layout.tensors):
            source.raise_opset(_OPSET_OF_16_BITS)
        with explained(f"cannot read the external data of {source.path}"):
            external_data_helper.load_external_data_for_model(source.proto, source.folder)
        advance()

        functions = _activation_functions(source)
        quantize(source, layout, table.grids, weights)
        protect_wide_products(source)
        protect_float_weights(source)
        advance()

        with staged(file, Kind.ONNX_MODEL) as draft:
            save(source, draft, external)
            result = load(draft)
            if _activation_functions(result) != functions:
                raise Error(f"this ONNX Runtime deleted a Relu or Clip of {source.path}, so nothing was written")
            # The quantizer can make models that the runtime then refuses.
            Session(result)
            report = report_on(table, result, layout, known, stored, missing)
        advance()
    return report
