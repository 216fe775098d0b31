"""The accuracy benchmark, on a model small enough to run with the tests."""

import networks
import numpy as np
import pytest
from contenders import ALL_WIDE, OURS, RANDOM, STOCK, WIDENED, contenders, score
from harness import CLI
from networks import node, normal
from onnxruntime.quantization import quantize_static

import calibscope


def inputs(seed):
    return [{"x": normal(64, 32, seed=10 * seed + index)} for index in range(4)]


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    """A perceptron in which one layer has an outlier channel, as transformers do."""
    folder, nodes, weights, last = tmp_path_factory.mktemp("loop"), [], {}, "x"
    for index in range(10):
        weights |= {f"w{index}": normal(32, 32, seed=100 + index) / 4, f"b{index}": normal(32, seed=index) / 4}
        nodes += [
            node("Gemm", f"{last} w{index} b{index}", f"sum{index}"),
            node("Relu", f"sum{index}", f"relu{index}"),
        ]
        last = f"relu{index}"
    weights["b6"][0], weights["w7"][0] = 300, 0
    nodes.append(node("Softmax", last, "y"))
    model = networks.save(folder / "m.onnx", nodes, {"x": ["n", 32]}, {"y": ["n", 32]}, weights)
    tables = contenders(CLI, model, inputs(0), folder, seed=0)
    return model, tables, {name: score(model, layers, inputs(1), folder) for name, layers in tables.items()}


def test_sensitivity_finds_the_tensor_to_widen(loop):
    _, tables, scores = loop
    assert [name for name, entry in tables[WIDENED].items() if entry["type"] == "int16"] == ["sum6", "relu6"]
    assert scores[WIDENED]["error"] < 0.7 * min(scores[name]["error"] for name in [*STOCK, OURS, RANDOM])
    assert scores[ALL_WIDE]["error"] < scores[WIDENED]["error"]


@pytest.mark.parametrize("name", STOCK)
def test_the_stock_contenders_are_what_quantize_static_gives(loop, tmp_path, name):
    model, _, scores = loop
    reader = networks.Reader(inputs(0))
    quantize_static(model, tmp_path / "stock.onnx", reader, per_channel=True, calibrate_method=STOCK[name])
    error = calibscope.verify(model, tmp_path / "stock.onnx", inputs(1)).error
    np.testing.assert_allclose(scores[name]["error"], error, rtol=1e-3)
