"""Brings a float ONNX model into the form that capturing and quantizing work on."""

import logging

import onnx_ir as ir
from onnx_ir.passes import common as passes

from calibscope.errors import Error, explained
from calibscope.io.files import PathLike
from calibscope.onnx.builder import OPSET_OF_AXES
from calibscope.onnx.half import widen_to_float32
from calibscope.onnx.model import Model, load, name_of
from calibscope.onnx.opsets import raised
from calibscope.onnx.session import Session

# From here on, an initializer need not be an input too.
_LEAST_IR_VERSION = 4

# Without a handler, its remarks on shapes that it could not infer would go to standard error.
logging.getLogger("onnx_ir").addHandler(logging.NullHandler())


def infer_types(model: Model) -> None:
    """ONNX's inference stops at operators of other domains, so ONNX Runtime is asked about the rest."""
    passes.ShapeInferencePass(check_type=False, strict_mode=False)(model.content)
    untyped = {name: value for name, value in model.tensors().items() if value.type is None}
    if not untyped:
        return
    for name, (kind, shape) in Session(model, list(untyped), optimize=False).output_types().items():
        if name in untyped and kind == "tensor(float)":
            untyped[name].type = ir.TensorType(ir.DataType.FLOAT)
            untyped[name].shape = ir.Shape(shape) if shape else None


def _decode_weights(model: Model) -> None:
    """A tensor that stays in its message is copied out at every reading."""
    for value in model.graph.initializers.values():
        if isinstance(tensor := value.const_value, ir.TensorProtoTensor) and tensor.dtype != ir.DataType.STRING:
            value.const_value = ir.Tensor(
                tensor.numpy(),
                tensor.dtype,
                name=tensor.name,
                doc_string=tensor.doc_string,
                metadata_props=tensor.metadata_props,
            )


def load_float(path: PathLike, opset: int | None = None) -> Model:
    """The model made ready for quantization. Its tensors keep their names."""
    model = load(path)
    if model.is_quantized:
        raise Error(f"{model.path} is already quantized; give the float model")
    content = model.content
    content.ir_version = max(content.ir_version, _LEAST_IR_VERSION)
    # Runtimes forgive nodes that are out of order, but which tensor owns a scale depends on it.
    with explained(f"{model.path} is damaged"):
        content.graph.sort()
    with explained(f"cannot prepare {model.path}"):
        passes.InlinePass()(content)
        # Old exporters list the weights among the inputs, which keeps a runtime from folding them.
        passes.RemoveInitializersFromInputsPass()(content)
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(content)
        _decode_weights(model)
        widen_to_float32(model)
        for value in [value for value in content.graph.initializers.values() if not value.uses()]:
            if not value.is_graph_output():
                del content.graph.initializers[name_of(value)]
        model = raised(raised(model, OPSET_OF_AXES), opset or OPSET_OF_AXES)
        # Raising the opset turns attributes into Constant nodes.
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model.content)
        infer_types(model)
    return model
