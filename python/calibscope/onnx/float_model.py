"""Brings a float ONNX model into the form that capturing and quantizing work on."""

import numpy as np
import onnx
from onnx import GraphProto, numpy_helper

from calibscope.errors import Error, explained
from calibscope.io.files import PathLike
from calibscope.onnx.model import Model, load

# Weights need it for a scale per channel.
_LEAST_OPSET = 13


def _constants_to_initializers(graph: GraphProto) -> None:
    """The quantizer takes any node's output for an activation, even a weight that an exporter put in a node."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    outputs = {item.name for item in graph.output}
    folded = []
    for index, node in enumerate(graph.node):
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            value = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in weights:
            value = weights[node.input[0]]
        else:
            continue
        if node.output[0] not in outputs:
            weight = weights[node.output[0]] = graph.initializer.add()
            weight.CopyFrom(value)
            weight.name = node.output[0]
            folded.append(index)
    for index in reversed(folded):
        del graph.node[index]


def _fold_gemm_beta(model: Model) -> None:
    """The quantizer resets beta to 1 and leaves the bias as it was, which changes the result."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Gemm" and len(node.input) == 3 and node.input[2] in weights:
            for beta in (item for item in node.attribute if item.name == "beta" and item.f != 1):
                bias = model.values(weights[node.input[2]])
                node.input[2] = f"{node.output[0]}_bias"
                scaled = np.asarray(bias * beta.f, bias.dtype)
                model.graph.initializer.append(numpy_helper.from_array(scaled, node.input[2]))
                beta.f = 1


def _sort_nodes(model: Model) -> None:
    """Runtimes forgive nodes that are out of order, but which tensor owns a scale depends on it."""
    waiting = list(model.graph.node)
    unmade = {name for node in waiting for name in node.output if name}
    ordered = []
    while waiting:
        blocked = []
        for node in waiting:
            if unmade.isdisjoint(node.input):
                unmade.difference_update(node.output)
                ordered.append(node)
            else:
                blocked.append(node)
        if len(blocked) == len(waiting):
            raise Error(f"{model.path} is damaged: its graph has a cycle")
        waiting = blocked
    del model.graph.node[:]
    model.graph.node.extend(ordered)


def load_float(path: PathLike) -> Model:
    """The model made ready for quantization. Its tensors keep their names."""
    model = load(path)
    if model.is_quantized:
        raise Error(f"{model.path} is already quantized; give the float model")
    _sort_nodes(model)
    model.raise_opset(_LEAST_OPSET)
    for index in reversed(range(len(model.graph.input))):
        # Old exporters list the weights among the inputs, which keeps a runtime from folding them.
        if any(model.graph.input[index].name == tensor.name for tensor in model.graph.initializer):
            del model.graph.input[index]
    _constants_to_initializers(model.graph)
    _fold_gemm_beta(model)
    for index, node in enumerate(model.graph.node):
        # The quantizer tells nodes apart by name.
        node.name = node.name or f"unnamed_{node.op_type}_{index}"
    with explained(f"cannot infer the types of the tensors in {model.path}"):
        model.proto = onnx.shape_inference.infer_shapes(model.proto)
    return model
