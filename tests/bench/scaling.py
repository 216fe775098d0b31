"""How the time of quantize, trace and the planner grows with ten times the samples, the layers or the nodes.

usage: scaling.py BUILD_FOLDER
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from run import race, row, table

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import calibscope

TOKENS, WIDTH = 16, 32


class Size(NamedTuple):
    samples: int = 8
    blocks: int = 50
    further_nodes: int = 0
    """In each block, beside its own five. They are neither products nor layers."""


def write_model(path, size):
    """Residual blocks of a norm and two products."""
    random, nodes, weights = np.random.default_rng(0), [], []

    def node(operator, *inputs):
        nodes.append(helper.make_node(operator, inputs, [f"{operator}_{len(nodes)}"]))
        return nodes[-1].output[0]

    def weight(*shape):
        values = random.standard_normal(shape, np.float32) / WIDTH**0.5
        weights.append(numpy_helper.from_array(values, f"weight_{len(weights)}"))
        return weights[-1].name

    stream = "x"
    for _ in range(size.blocks):
        hidden = node("MatMul", node("LayerNormalization", stream, weight(WIDTH)), weight(WIDTH, WIDTH))
        for _ in range(1 + size.further_nodes):
            hidden = node("Tanh", hidden)
        stream = node("Add", stream, node("MatMul", hidden, weight(WIDTH, WIDTH)))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", TOKENS, WIDTH])]
        for name in ("x", stream)
    ]
    graph = helper.make_graph(nodes, "blocks", *ends, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def seconds(step, *arguments, **options):
    start = time.perf_counter()
    step(*arguments, **options)
    return time.perf_counter() - start


def times(cli, size):
    """The Python steps are timed without their imports, which would hide any growth."""
    inputs = list(np.random.default_rng(1).standard_normal((size.samples, 1, TOKENS, WIDTH), np.float32))
    with tempfile.TemporaryDirectory() as folder:
        model, quantized, project = (Path(folder, name) for name in ("float.onnx", "int8.onnx", "p.calibscope"))
        write_model(model, size)
        return [
            seconds(calibscope.quantize, model, inputs, quantized, project=project),
            seconds(calibscope.trace, model, quantized, inputs),
            race([cli, "calibrate", project, "--max-fallback", "25%"], rounds=3)[0].seconds,
        ]


def main(build):
    cli = os.environ["CALIBSCOPE_CLI"] = str(build.resolve() / "bin/calibscope-cli")
    warnings.simplefilter("ignore")
    times(cli, Size(blocks=2))
    table("Ten times the", "`quantize`", "`trace`", "The planner")
    for name, *sizes in (
        ("samples: 16, 160", Size(samples=16), Size(samples=160)),
        ("layers: 200, 2,000", Size(blocks=100), Size(blocks=1000)),
        ("nodes: 1,000, 10,000", Size(further_nodes=15), Size(further_nodes=195)),
    ):
        pairs = zip(*(times(cli, size) for size in sizes), strict=True)
        row(name, *(f"{small:.2f} s, {large:.2f} s: {large / small:.1f}x" for small, large in pairs))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
