"""Capture, calibrate, measure and widen, on a perceptron in which one layer has an outlier channel."""

import networks
import pytest
from harness import scales
from networks import node, normal, table

import calibscope


def perceptron(path):
    nodes, weights, last = [], {}, "x"
    for index in range(10):
        weights |= {f"w{index}": normal(32, 32, seed=100 + index) / 4, f"b{index}": normal(32, seed=index) / 4}
        nodes += [
            node("Gemm", f"{last} w{index} b{index}", f"sum{index}"),
            node("Relu", f"sum{index}", f"relu{index}"),
        ]
        last = f"relu{index}"
    weights["b6"][0], weights["w7"][0] = 300, 0
    nodes.append(node("Softmax", last, "y"))
    return networks.save(path, nodes, {"x": ["n", 32]}, {"y": ["n", 32]}, weights)


@pytest.mark.filterwarnings("ignore:.*slower than the float model")
@pytest.mark.parametrize(
    ("flags", "widened"),
    [
        (["--target", "onnxruntime"], {"sum6": "int16", "relu6": "int16"}),
        (["--target", "onnxruntime-cpu", "--smooth", "off"], {"relu6": "float"}),
    ],
)
def test_sensitivity_finds_the_tensor_to_widen(tmp_path, flags, widened):
    model, x = perceptron(tmp_path / "m.onnx"), normal(256, 32)
    dump = calibscope.capture(model, tmp_path / "a.h5", x)
    before = scales(dump, *flags)
    calibscope.sensitivity(model, table(before), x, tmp_path / "harm.json")
    after = scales(dump, *flags, "--sensitivity", tmp_path / "harm.json", "--widen", "1")
    assert {name: item["type"] for name, item in after.items() if item["type"] != before[name]["type"]} == widened

    errors = []
    for layers in (before, after):
        calibscope.apply(model, table(layers), tmp_path / "q.onnx")
        errors.append(calibscope.verify(model, tmp_path / "q.onnx", normal(256, 32, seed=1)).error)
    assert errors[1] < 0.7 * errors[0]
