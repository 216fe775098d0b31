"""Small ONNX models with random weights."""

import h5py
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

LEAST_FLOAT = np.finfo(np.float32).min


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def node(op_type, inputs, outputs, **attributes):
    return helper.make_node(op_type, inputs.split(), outputs.split(), **attributes)


def save(path, nodes, inputs, outputs, weights=None, opset=17, **options):
    """`inputs` and `outputs` give a shape for each name, or a type and a shape."""

    def described(tensors):
        return [
            helper.make_tensor_value_info(name, *(kind if isinstance(kind, tuple) else (TensorProto.FLOAT, kind)))
            for name, kind in tensors.items()
        ]

    stored = [numpy_helper.from_array(np.asarray(values), name) for name, values in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", described(inputs), described(outputs), stored)
    versions = {item.domain: 1 for item in nodes} | {"": opset}
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid(*item) for item in versions.items()], ir_version=8
    )
    onnx.save(model, path, **options)
    return path


def convnet(path, beta=0.5, **options):
    """The stock quantizer loses a beta other than 1."""
    nodes = [
        node("Conv", "x w1 b1", "/stem/conv", pads=[1, 1, 1, 1]),
        node("Relu", "/stem/conv", "relu"),
        node("MaxPool", "relu", "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "pool w2 b2", "conv2", pads=[1, 1, 1, 1]),
        node("Add", "conv2 pool", "sum"),
        node("Clip", "sum zero six", "clip"),
        node("Transpose", "clip", "turned", perm=[0, 2, 3, 1]),
        node("Reshape", "turned rows", "flat"),
        node("Gemm", "flat w3 b3", "y", beta=beta),
    ]
    weights = {
        "w1": normal(8, 3, 3, 3, seed=1) / 5,
        "b1": normal(8, seed=2),
        "w2": normal(8, 8, 3, 3, seed=3) / 8,
        "b2": normal(8, seed=4),
        "w3": normal(128, 10, seed=5) / 11,
        "b3": normal(10, seed=6),
        "zero": np.float32(0),
        "six": np.float32(6),
        "rows": np.array([0, -1], np.int64),
    }
    return save(path, nodes, {"x": ["n", 3, 8, 8]}, {"y": ["n", 10]}, weights, **options)


def change_constant(path, name, change):
    model = onnx.load(path)
    stored = next(item for item in model.graph.initializer if item.name == name)
    stored.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(stored)), name))
    onnx.save(model, path)


def silence_a_large_filter(path):
    """In the convnet. The Relu hides it, so it ruins one scale for all weights, and no activation's."""
    change_constant(path, "w1", lambda weight: weight * np.float32([60] + [1] * 7)[:, None, None, None])
    change_constant(path, "b1", lambda bias: bias - np.float32([1000] + [0] * 7))


def images(count, seed=0):
    return normal(count, 3, 8, 8, seed=seed)


def attention(path, huge=LEAST_FLOAT):
    """One head over embeddings, with a padding mask made as BERT makes it."""
    nodes = [
        node("Gather", "table ids", "embedded"),
        node("MatMul", "embedded w", "queries"),
        node("Transpose", "queries", "keys", perm=[0, 2, 1]),
        node("MatMul", "queries keys", "scores"),
        node("Shape", "queries", "extent", start=2),
        node("Cast", "extent", "width", to=TensorProto.FLOAT),
        node("Pow", "width minus_half", "factor"),
        node("Mul", "scores factor", "scaled"),
        node("Sub", "one real", "padding"),
        node("Constant", "", "huge", value=numpy_helper.from_array(np.array(huge, np.float32))),
        node("Mul", "padding huge", "mask"),
        node("Add", "scaled mask", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares queries", "y"),
    ]
    weights = {
        "table": normal(50, 16),
        "w": normal(16, 16, seed=1) / 6,
        "one": np.float32(1),
        "minus_half": np.float32(-0.5),
    }
    inputs = {"ids": (TensorProto.INT64, ["n", "t"]), "real": ["n", 1, "t"]}
    return save(path, nodes, inputs, {"y": ["n", "t", 16]}, weights)


def tokens(count, length, seed=0):
    random = np.random.default_rng(seed)
    real = np.arange(length) < random.integers(2, length, (count, 1, 1))
    return {"ids": random.integers(50, size=(count, length)), "real": real.astype(np.float32)}


def run(path, feed, *names, optimize=False):
    """Any tensors of a model, or else its first output."""
    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(list(names) or None, feed)
    return results if len(names) > 1 else results[0]


def importance_in(dump):
    """By layer, with its batches joined."""
    found = {}
    with h5py.File(dump) as file:
        for group in file.get("%importance", {}).values():
            batches = [group[f"batch_{index}"] for index in range(len(group))]
            bits = np.concatenate([batch[()] for batch in batches]).astype(np.int32) << 16
            found[batches[0].attrs["importance_of"]] = bits.view(np.float32)
    return found


class Reader:
    """For ONNX Runtime's own calibration."""

    def __init__(self, batches):
        self.batches = iter(batches)

    def get_next(self):
        return next(self.batches, None)


def grid(scale, zero_point=0, kind="int8", **more):
    return {"type": kind, "scale": scale, "zero_point": zero_point, **more}


def table(layers):
    return {"format": "calibscope-scales", "version": 1, "layers": layers}


def relative_error(expected, found):
    return float(np.linalg.norm(np.float64(found) - expected) / np.linalg.norm(np.float64(expected)))
