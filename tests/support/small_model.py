"""A small ONNX model and a dump of its activations, for loading exported scales into their consumers."""

import numpy as np
import onnx
import onnxruntime
from harness import write_dump
from onnx import helper, numpy_helper

TENSORS = ["x", "conv", "tanh", "y"]
SHAPE = [4, 3, 8, 8]


def build(folder):
    """Returns the model's path, the dump's path and the input."""
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(0, 0.3, (3, 3, 1, 1)).astype("f4"), name) for name in ("w", "v")
    ]
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["conv"], name="first"),
        helper.make_node("Tanh", ["conv"], ["tanh"], name="between"),
        helper.make_node("Conv", ["tanh", "v"], ["y"], name="second"),
    ]

    def model(outputs):
        inputs, *outputs = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPE) for name in ["x", *outputs]
        )
        graph = helper.make_graph(nodes, "small", [inputs], outputs, weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

    x = random.laplace(0.5, size=SHAPE).astype("f4")
    values = onnxruntime.InferenceSession(model(TENSORS[1:]).SerializeToString()).run(None, {"x": x})
    onnx.save(model(["y"]), folder / "model.onnx")
    return folder / "model.onnx", write_dump(folder / "acts.h5", dict(zip(TENSORS, [x, *values], strict=True))), x


def deployed_scales(path):
    """The scale and zero point of each tensor of a QDQ model."""
    graph = onnx.load(path).graph
    constants = {item.name: numpy_helper.to_array(item) for item in graph.initializer}
    return {
        node.input[0].removesuffix("_QuantizeLinear_Input"): tuple(
            constants[name].item() for name in node.input[1:]
        )
        for node in graph.node
        if node.op_type == "QuantizeLinear"
    }
