"""Writes the model and the inputs of docs/tutorial.md into the current folder."""

import math

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(0)


def weight(*shape: int) -> NDArray[np.float32]:
    return random.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape).astype(np.float32)


def classifier() -> onnx.ModelProto:
    nodes, weights, last = [], {}, "image"
    for layer in range(1, 5):
        weights[f"w{layer}"] = weight(16, 3 if layer == 1 else 16, 3, 3)
        weights[f"b{layer}"] = np.zeros(16, np.float32)
        nodes.append(helper.make_node("Conv", [last, f"w{layer}", f"b{layer}"], [f"conv{layer}"]))
        nodes.append(helper.make_node("Relu", [f"conv{layer}"], [f"relu{layer}"]))
        last = f"relu{layer}"
    # The outlier channel: it takes up the range of relu2, and the next layer has no use for it.
    weights["b2"][0] = 400
    weights["w3"][:, 0] = 0
    weights["head"] = weight(10, 16 * 4 * 4)
    nodes.append(helper.make_node("Flatten", [last], ["features"]))
    nodes.append(helper.make_node("Gemm", ["features", "head"], ["logits"], transB=1))
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 12, 12])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    onnx.save(classifier(), "model.onnx")
    for name in ("calibration", "held_out"):
        np.savez(name, image=random.normal(size=(128, 3, 12, 12)).astype(np.float32))
