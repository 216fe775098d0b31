"""Each contender turns a float model and calibration batches into a quantized model, as its users would."""

import logging
from pathlib import Path

import nncf
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

import calibscope

OURS, NNCF, DYNAMIC, STATIC = "calibscope", "NNCF", "quantize_dynamic", "quantize_static"

# ONNX Runtime's manual advises 7-bit weights for x86 without VNNI. NNCF has a remedy of its own.
REDUCE_RANGE = "vnni" not in Path("/proc/cpuinfo").read_text()

nncf.disable_logging()
logging.getLogger().setLevel(logging.ERROR)


class Reader(quantization.CalibrationDataReader):
    def __init__(self, batches):
        self.batches = iter(batches)

    def get_next(self):
        return next(self.batches, None)


def tidied(model):
    """The peers fail on the newer exporter's shapes, and on its Transpose of a tied weight."""
    proto = onnx.load(model)
    graph = proto.graph
    del graph.value_info[:]
    weights = {item.name: item for item in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "Transpose" and node.input[0] in weights]:
        turned = numpy_helper.to_array(weights[node.input[0]]).transpose(list(node.attribute[0].ints))
        graph.initializer.append(numpy_helper.from_array(turned, node.output[0]))
        graph.node.remove(node)
    return proto


def ours(model, batches, output, _is_transformer):
    calibscope.quantize(model, batches, output)


def with_nncf(model, batches, output, is_transformer):
    options = (
        {"model_type": nncf.ModelType.TRANSFORMER} if is_transformer else {"preset": nncf.QuantizationPreset.MIXED}
    )
    onnx.save(nncf.quantize(tidied(model), nncf.Dataset(batches), subset_size=len(batches), **options), output)


def dynamic(model, _batches, output, is_transformer):
    # Its convolutions take unsigned weights only, and are left out of transformers since they are slow.
    options = (
        {"op_types_to_quantize": ["MatMul", "Gemm", "Gather"], "reduce_range": REDUCE_RANGE}
        if is_transformer
        else {"weight_type": quantization.QuantType.QUInt8}
    )
    quantization.quantize_dynamic(tidied(model), output, per_channel=True, **options)


def static(model, batches, output, is_transformer):
    quantization.quantize_static(
        tidied(model),
        output,
        Reader(batches),
        per_channel=True,
        reduce_range=REDUCE_RANGE,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["MatMul", "Gemm", "Conv"] if is_transformer else None,
        extra_options={"MatMulConstBOnly": True},
    )


CONTENDERS = {OURS: ours, NNCF: with_nncf, DYNAMIC: dynamic, STATIC: static}
