"""Finds out how much of a model ONNX Runtime runs in integer kernels."""

import math
import tempfile
from pathlib import Path

import onnx
import onnx_ir as ir
import onnxruntime

from calibscope.errors import explained
from calibscope.onnx.model import input_of
from calibscope.onnx.session import PROVIDERS, session_options

# Which inputs of an operator may be its weights.
WEIGHT_INPUTS = {
    **dict.fromkeys(("Attention", "Conv", "ConvTranspose", "DeformConv", "FusedConv"), (1,)),
    **dict.fromkeys(("Einsum", "FusedGemm", "FusedMatMul", "Gemm", "MatMul"), (0, 1)),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), (1, 2)),
}
_INTEGER_WEIGHT_INPUTS = {
    **dict.fromkeys(("ConvInteger", "DynamicQuantizeMatMul", "QAttention"), (1,)),
    **dict.fromkeys(("MatMulInteger", "MatMulIntegerToFloat"), (0, 1)),
    **dict.fromkeys(("QGemm", "QLinearMatMul"), (0, 3)),
    "QLinearConv": (3,),
    "DynamicQuantizeLSTM": (1, 2),
}
_PASSES_WEIGHTS_ON = {"Cast", "DequantizeLinear", "Identity", "QuantizeLinear", "Reshape", "Transpose"}


def _size(value: ir.Value | None) -> int:
    """Of the constant that it comes from, or 0."""
    while value is not None and (node := value.producer()) is not None and node.op_type in _PASSES_WEIGHTS_ON:
        value = node.inputs[0]
    return math.prod(value.const_value.shape.numpy()) if value is not None and value.const_value is not None else 0


def _optimized(file: Path) -> ir.Graph:
    """Without the weights' values, and before the layout changes that pad weights and choose no other kernel."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    with explained(f"cannot get the optimized graph of {file}"), tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "optimized.onnx"))
        onnxruntime.InferenceSession(str(file), options, PROVIDERS)
        return ir.from_proto(onnx.load(options.optimized_model_filepath, load_external_data=False)).graph


def integer_share(file: Path) -> float | None:
    """Of the weights that products and convolutions use, counted once for each use. None if there are none."""
    integer = other = 0
    for node in _optimized(file).all_nodes():
        integer += sum(_size(input_of(node, index)) for index in _INTEGER_WEIGHT_INPUTS.get(node.op_type, ()))
        other += sum(_size(input_of(node, index)) for index in WEIGHT_INPUTS.get(node.op_type, ()))
        if node.op_type == "MatMulNBits":
            size = node.attributes.get_int("K", 0) * node.attributes.get_int("N", 0)
            rounds_its_input = node.attributes.get_int("accuracy_level") == 4
            integer, other = (integer + size, other) if rounds_its_input else (integer, other + size)
    return integer / (integer + other) if integer + other else None
