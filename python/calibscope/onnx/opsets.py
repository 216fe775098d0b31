"""Raises a model's opset, unless that would change what it computes."""

from dataclasses import replace

import numpy as np
import onnx
import onnx_ir as ir

from calibscope.errors import Error, explained
from calibscope.onnx.constants import Constants
from calibscope.onnx.model import Model, name_of, operator_of, without_weights
from calibscope.onnx.session import Session
from calibscope.onnx.trial import LABEL, first_run

# Before this, Resize and Upsample had one way to place samples, which is not the later default.
_OPSET_OF_RESIZE_MODES = 11


def _converted(model: Model, version: int) -> ir.Model:
    proto, weights = without_weights(model.content)
    outputs = len(proto.graph.output)
    # The converter keeps the names of outputs alone.
    present = {item.name for item in proto.graph.output}
    inner = [name for node in proto.graph.node for name in node.output if name and name not in present]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    converted = onnx.version_converter.convert_version(proto, version)
    del converted.graph.output[outputs:]
    needed = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", version)])
    converted.ir_version = max(converted.ir_version, needed)
    content = ir.from_proto(converted)
    for name, tensor in weights.items():
        content.graph.initializers[name].const_value = tensor
    return content


def _restore_resize_modes(model: Model) -> None:
    constants = Constants(model.graph)
    for node in model.graph.all_nodes():
        if operator_of(node) == "Resize":
            scales = constants.get(node.inputs[2])
            rounding = "ceil" if scales is not None and scales.min() < 1 else "floor"
            for name, text in (("coordinate_transformation_mode", "asymmetric"), ("nearest_mode", rounding)):
                node.attributes[name] = ir.AttrString(name, text)


def _is_close(expected: object, found: object) -> bool:
    if not (isinstance(expected, np.ndarray) and isinstance(found, np.ndarray) and expected.dtype.kind in "fiub"):
        return True
    size = np.abs(expected[np.isfinite(expected)].astype(float)).max(initial=0)
    return expected.shape == found.shape and np.allclose(expected, found, 0, 1e-3 * size, equal_nan=True)


def _compute_alike(before: Model, after: Model) -> bool:
    session = Session(after, optimize=False)
    run = first_run(before, Session(before, optimize=False))
    if run is None:
        return True
    found = session.run([name_of(value) for value in before.graph.outputs], run[0], LABEL)
    return all(_is_close(values, found[name]) for name, values in run[1].items())


def raised(model: Model, version: int) -> Model:
    """The model itself if it cannot be raised. ONNX's converter lacks some operators, and changes others."""
    if not 0 < model.opset < version or model.content.functions:
        return model
    try:
        with explained(f"cannot convert {model.path}"):
            result = replace(model, content=_converted(model, version))
        if model.opset < _OPSET_OF_RESIZE_MODES:
            _restore_resize_modes(result)
        return result if _compute_alike(model, result) else model
    except Error:
        return model
