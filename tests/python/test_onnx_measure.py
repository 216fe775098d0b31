import json
import math

import networks
import numpy as np
import pytest
from networks import grid, images, node, normal, relative_error, run, table

import calibscope


def rounded(values, scale):
    return np.clip(np.rint(values / np.float32(scale)), -128, 127) * np.float32(scale)


def test_verify_pools_the_batches(convnet, layers, tmp_path):
    calibscope.apply(convnet, table(layers), tmp_path / "q.onnx")
    feed = {"x": images(200, seed=9)}
    expected, found = run(convnet, feed), run(tmp_path / "q.onnx", feed)
    result = calibscope.verify(convnet, tmp_path / "q.onnx", feed, batch_size=64)
    assert result.error == pytest.approx(relative_error(expected, found), rel=0.01)
    assert result.outputs["y"].max_difference == pytest.approx(abs(expected - found).max(), rel=0.01)
    assert result.outputs["y"].top1_agreement == (expected.argmax(1) == found.argmax(1)).mean()


def scaling(path, small, large):
    nodes = [node("Mul", "x a", "small"), node("Mul", "x b", "large")]
    weights = {"a": np.float32(small), "b": np.float32(large)}
    return networks.save(path, nodes, {"x": ["n"]}, {"small": ["n"], "large": ["n"]}, weights)


def test_a_large_output_does_not_hide_a_small_one(tmp_path):
    models = scaling(tmp_path / "a.onnx", 1, 1000), scaling(tmp_path / "b.onnx", 1.5, 1000)
    assert calibscope.verify(*models, normal(9)).error == pytest.approx(0.5 / math.sqrt(2))
    assert calibscope.verify(*models, normal(9), outputs="large").error == 0
    with pytest.raises(calibscope.Error, match="no floating-point output 'typo'; it has 'small', 'large'"):
        calibscope.verify(*models, normal(9), outputs=["small", "typo"])


def test_nan_and_infinity_never_pass_for_a_small_error(tmp_path):
    sound, broken = scaling(tmp_path / "a.onnx", 1, 1), scaling(tmp_path / "b.onnx", np.nan, 1)
    assert calibscope.verify(sound, broken, normal(9)).error == math.inf
    with pytest.raises(calibscope.Error, match="the float model itself gives NaN in its output 'small'"):
        calibscope.verify(broken, sound, normal(9))
    masked = np.float32([1, -np.inf])
    assert calibscope.verify(sound, scaling(broken, 2, 2), masked).error == 1
    assert calibscope.verify(sound, scaling(broken, -1, 1), masked).error == math.inf


def test_verify_refuses_models_that_are_no_pair(convnet, layers, tmp_path):
    quantized = tmp_path / "q.onnx"
    calibscope.apply(convnet, table(layers), quantized)
    for pair, message in [
        ((quantized, convnet), "give the float model first"),
        ((convnet, convnet), "as both"),
        ((convnet, scaling(tmp_path / "a.onnx", 1, 1)), "lacks the output 'y'"),
    ]:
        with pytest.raises(calibscope.Error, match=message):
            calibscope.verify(*pair, images(1))


def test_sensitivity_is_the_error_of_each_tensor_alone(tmp_path):
    nodes = [
        node("MatMul", "x w", "a"),
        node("Relu", "a", "r"),
        node("Transpose", "r", "t"),
        node("Mul", "t t", "y"),
    ]
    w, x = normal(4, 6), normal(40, 4, seed=1)
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n", 4]}, {"y": [6, "n"]}, {"w": w})
    layers = {"x": grid(0.01), "a": grid(0.2), "r": grid(0.2), "t": grid(0.2), "y": grid(0.5)}
    errors = calibscope.sensitivity(model, table(layers), x, tmp_path / "s.json", batch_size=16)
    relu = np.maximum(x @ w, 0)
    assert errors == pytest.approx(
        {
            "x": relative_error(relu**2, np.maximum(rounded(x, 0.01) @ w, 0) ** 2),
            "r": relative_error(relu**2, rounded(relu, 0.2) ** 2),
            "y": relative_error(relu**2, rounded(relu**2, 0.5)),
        },
        rel=1e-4,
    )
    assert json.loads((tmp_path / "s.json").read_text()) == {
        "format": "calibscope-sensitivity",
        "version": 1,
        "metric": "relative RMS error of the outputs",
        "layers": {
            name: {"error": error, "type": "int8", "symmetric": True}
            | {"scale": pytest.approx(layers[name]["scale"]), "zero_point": 0}
            for name, error in errors.items()
        },
    }


def test_sensitivity_agrees_with_a_model_that_has_only_that_scale(tmp_path):
    """An average is rounded again on its input's grid, and that counts against the input."""
    nodes = [node("Sigmoid", "x", "a"), node("AveragePool", "a", "y", kernel_shape=[2, 2])]
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n", 3, 8, 8]}, {"y": None})
    chosen, feed = table(dict.fromkeys("ay", grid(0.0625, 3, "uint8"))), {"x": images(8)}
    calibscope.apply(model, chosen, tmp_path / "q.onnx")
    expected = relative_error(run(model, feed), run(tmp_path / "q.onnx", feed))
    assert calibscope.sensitivity(model, chosen, feed) == pytest.approx({"a": expected}, rel=1e-5)


def test_a_tensor_that_breaks_the_output_ranks_first_with_a_finite_number(tmp_path):
    nodes = [node("Sigmoid", "x", "a"), node("Log", "a", "y")]
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n"]}, {"y": ["n"]})
    layers = {"x": grid(0.1), "a": grid(0.01), "typo": grid(1)}
    with pytest.warns(UserWarning, match="would not use the scales of 'typo'"):
        errors = calibscope.sensitivity(model, table(layers), np.float32([-9.03, 1]), tmp_path / "s.json")
    assert errors["a"] == math.inf
    written = json.loads((tmp_path / "s.json").read_text())["layers"]
    assert 0 < written["x"]["error"] < written["a"]["error"] < math.inf
    assert (written["a"]["type"], written["a"]["symmetric"]) == ("int8", True)
