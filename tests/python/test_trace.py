"""Where the error of a QDQ model builds up."""

import json
import tracemalloc

import networks
import numpy as np
import pytest
import torch
from harness import report
from networks import change_constant, node, normal, relative_error, run
from toolkit_models import WEIGHTS, by_onnxruntime, by_pytorch, folded_by_onnxruntime, pair, two_products

import calibscope
from calibscope.__main__ import main
from calibscope.grid import Grid

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
IMAGES = networks.images(32)


def sqnr(expected, found):
    return pytest.approx(-20 * np.log10(relative_error(expected, found)), abs=0.01)


def rounded(values, step, low=-128, high=127):
    return np.clip(np.rint(values / step), low, high) * step


def test_each_figure_is_what_numpy_gives(tmp_path):
    x, a, b = normal(20, 8), *WEIGHTS.values()
    nodes = [*pair("x", "q", 0.125, np.int8(0)), *pair("a", "qa", 0.25, np.int8(0))]
    quantized = two_products(tmp_path / "q.onnx", nodes, ("q", "x"), ("qa", "b"))
    found = calibscope.trace(two_products(tmp_path / "m.onnx"), quantized, x)
    qx, qa = rounded(x, 0.125), rounded(a, 0.25)
    assert {
        name: (item["accumulated_sqnr_db"], item["local_sqnr_db"]) for name, item in found["layers"].items()
    } == {
        "x": (sqnr(x, qx), sqnr(x, qx)),
        "xa": (sqnr(x @ a, qx @ qa), None),
        "xb": (None, None),
        "y": (sqnr(x @ a + x @ b, qx @ qa + x @ b), None),
    }
    assert found["layers"]["y"]["input_sqnr_db"] == found["layers"]["xa"]["accumulated_sqnr_db"]
    worst = max(range(8), key=lambda column: relative_error(a[:, column], qa[:, column]))
    assert found["weights"] == {
        "a": {
            "sqnr_db": sqnr(a, qa),
            "worst_channel_sqnr_db": sqnr(a[:, worst], qa[:, worst]),
            "per_channel_sqnr_db": sqnr(a, rounded(a, abs(a).max(0) / 127)),
            "layer_sqnr_db": sqnr(x @ a, x @ qa),
            "layer": "xa",
            "channels": 8,
            "scales": 1,
        }
    }


def test_a_deleted_relu_is_no_error(convnet):
    quantized = by_onnxruntime(convnet, [{"x": IMAGES}], per_channel=True)
    layers = calibscope.trace(convnet, quantized, IMAGES)["layers"]
    assert "/stem/conv" not in layers
    assert layers["relu"]["accumulated_sqnr_db"] > 30
    assert layers["y"]["accumulated_sqnr_db"] == sqnr(run(convnet, {"x": IMAGES}), run(quantized, {"x": IMAGES}))


@pytest.mark.parametrize(("converted", "fold"), [(True, True), (True, False), (False, True)])
def test_pytorchs_tensors_and_weights_are_paired_rightly(tmp_path, converted, fold):
    model, quantized, _ = by_pytorch(tmp_path, IMAGES, converted=converted, fold=fold)
    found = calibscope.trace(model, quantized, IMAGES)
    assert {"/left/Conv_output_0", "/right/Conv_output_0", "y"} <= set(found["layers"])
    assert min(item["accumulated_sqnr_db"] for item in found["layers"].values()) > 20
    assert len(found["weights"]) == 4
    assert min(min(item["sqnr_db"], item["layer_sqnr_db"]) for item in found["weights"].values()) > 35


def frozen_batch_norm(path):
    nodes = [
        node("Conv", "x w1", "conv"),
        node("Mul", "conv gain", "scaled"),
        node("Add", "scaled shift", "shifted"),
        node("Relu", "shifted", "relu"),
        node("Conv", "relu w2", "y"),
    ]
    weights = {"w1": normal(8, 3, 3, 3), "w2": normal(4, 8, 1, 1, seed=1)}
    weights |= {"gain": 1 + abs(normal(8, 1, 1, seed=2)), "shift": normal(8, 1, 1, seed=3)}
    return networks.save(path, nodes, {"x": ["n", 3, 8, 8]}, {"y": ["n", 4, 6, 6]}, weights), IMAGES


def fixed_sequence(path):
    nodes = [node("MatMul", "x a", "xa"), node("Add", "xa bias", "sum"), node("Relu", "sum", "relu")]
    nodes += [node("MatMul", "relu b", "xb"), node("Add", "xb bias", "y")]
    weights = WEIGHTS | {"bias": normal(8, seed=3)}
    return networks.save(path, nodes, {"x": [4, 5, 8]}, {"y": [4, 5, 8]}, weights), normal(4, 5, 8)


@pytest.mark.parametrize("make", [frozen_batch_norm, fixed_sequence])
def test_what_onnx_runtime_folds_beforehand_is_no_error(tmp_path, make):
    model, x = make(tmp_path / "m.onnx")
    found = calibscope.trace(model, by_onnxruntime(folded_by_onnxruntime(model), [{"x": x}], per_channel=True), x)
    assert {"relu", "y"} <= set(found["layers"])
    assert min(item["accumulated_sqnr_db"] for item in found["layers"].values()) > 28
    assert [item["sqnr_db"] > 35 for item in found["weights"].values()] == [True, True]


def test_a_gemm_that_was_split_is_paired_after_its_bias(tmp_path):
    ends, weights = ({"x": ["n", 8]}, {"y": ["n", 8]}), WEIGHTS | {"bias": 3 * normal(8, seed=3)}
    last = node("MatMul", "relu b", "y")
    model = networks.save(
        tmp_path / "m.onnx", [node("Gemm", "x a bias", "sum"), node("Relu", "sum", "relu"), last], *ends, weights
    )
    nodes = [node("MatMul", "x a", "p"), *pair("p", "q", 0.1, np.int8(0)), node("Add", "q bias", "s")]
    quantized = networks.save(
        tmp_path / "q.onnx", [*nodes, *pair("s", "relu", 0.08, np.uint8(0)), last], *ends, weights
    )
    with pytest.warns(UserWarning, match="'p' could not be matched"):
        assert calibscope.trace(model, quantized, normal(50, 8))["layers"]["relu"]["accumulated_sqnr_db"] > 30


def test_a_weight_with_nan_has_the_least_sqnr(convnet):
    quantized = by_onnxruntime(convnet, [{"x": IMAGES}])
    change_constant(quantized, "w2_scale", lambda scale: scale * np.float32("nan"))
    weight = calibscope.trace(convnet, quantized, IMAGES)["weights"]["w2"]
    assert (weight["sqnr_db"], weight["worst_channel_sqnr_db"], weight["layer_sqnr_db"]) == (-100, -100, -100)


def diagnosed(model, quantized, inputs, folder):
    calibscope.trace(model, quantized, inputs, folder / "trace.json")
    dump = calibscope.capture(model, folder / "acts.h5", inputs)
    findings = report("diagnose", dump, "--trace", folder / "trace.json")["findings"]
    return [item for item in findings if item["code"] in ("error_jump", "weight_error")]


def test_per_tensor_weights_are_named_as_the_cause(tmp_path):
    convnet = networks.convnet(tmp_path / "m.onnx", beta=1.0)
    networks.silence_a_large_filter(convnet)
    jump, weights = diagnosed(convnet, by_onnxruntime(convnet, [{"x": IMAGES}]), IMAGES, tmp_path)
    assert (jump["code"], jump["severity"], jump["layers"]) == ("error_jump", "serious", ["relu"])
    assert "the cause is the per-tensor weight w1" in jump["message"]
    assert "ort.onnx has per-tensor weights" in weights["message"]
    assert diagnosed(convnet, by_onnxruntime(convnet, [{"x": IMAGES}], per_channel=True), IMAGES, tmp_path) == []


def test_an_operator_that_the_toolkit_changed_is_named(convnet, tmp_path):
    (jump,) = diagnosed(convnet, by_onnxruntime(convnet, [{"x": IMAGES}], per_channel=True), IMAGES, tmp_path)
    assert jump["layers"] == ["y"]
    assert "compute different things" in jump["message"]


def test_a_quantized_mask_is_named_as_the_cause(tmp_path):
    model, tokens = networks.attention(tmp_path / "m.onnx", -1e4), networks.tokens(16, 12)
    jump = diagnosed(model, by_onnxruntime(model, [tokens]), tokens, tmp_path)[0]
    assert jump["layers"] == ["masked"]
    assert "attention mask" in jump["message"]


def test_a_wrong_weight_scale_does_not_pass_for_smoothing(convnet):
    quantized = by_onnxruntime(convnet, [{"x": IMAGES}], per_channel=True)
    change_constant(quantized, "w1_scale", lambda scales: scales * np.linspace(0.3, 1, 8, dtype=np.float32))
    found = calibscope.trace(convnet, quantized, IMAGES)
    assert found["weights"]["w1"]["sqnr_db"] < 10 < 35 < found["weights"]["w2"]["sqnr_db"]


@pytest.mark.parametrize("kind", ["fp8-e4m3", "fp8-e5m2"])
@pytest.mark.skipif(not hasattr(torch, "float8_e5m2"), reason="this PyTorch has no float8")
def test_float8_is_rounded_as_pytorch_does(kind):
    dtype = {"fp8-e4m3": torch.float8_e4m3fn, "fp8-e5m2": torch.float8_e5m2}[kind]
    values, largest = np.exp(4 * normal(2000)) * np.sign(normal(2000, seed=1)), int(torch.finfo(dtype).max)
    grid = Grid(kind, -largest, largest, True, np.array(1, np.float32), np.array(0))
    assert np.array_equal(grid.rounded(values), torch.from_numpy(values).clip(-largest, largest).to(dtype).float())


def test_memory_does_not_grow_with_the_inputs(convnet):
    quantized = by_onnxruntime(convnet, [{"x": IMAGES}])

    def peak(batches):
        tracemalloc.start()
        calibscope.trace(convnet, quantized, (networks.images(256, seed) for seed in range(batches)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(40) < 1.2 * peak(4)


def test_a_tensor_of_another_shape_is_left_out_with_a_warning(tmp_path):
    model = two_products(tmp_path / "m.onnx", [node("Neg", "x", "t")], ("t", "x"))
    nodes = [node("ReduceMax", "x", "t", keepdims=1), *pair("x", "q", 0.125, np.int8(0))]
    with pytest.warns(UserWarning, match="'t' could not be matched"):
        layers = calibscope.trace(model, two_products(tmp_path / "q.onnx", nodes, ("q", "q")), normal(4, 8))[
            "layers"
        ]
    assert "t" not in layers


def test_the_command_writes_the_trace_and_protects_its_inputs(convnet, tmp_path, capfd):
    quantized, inputs, file = by_onnxruntime(convnet, [{"x": IMAGES}]), tmp_path / "x.npy", tmp_path / "t.json"
    np.save(inputs, IMAGES)
    words = ["trace", str(convnet), str(quantized), str(inputs), "-o"]
    assert main([*words, str(file)]) == 0
    assert "worst weights" in capfd.readouterr().out
    assert json.loads(file.read_text()) == calibscope.trace(convnet, quantized, inputs)
    assert main([*words, str(quantized)]) == 1
    assert main(["trace", str(quantized), str(convnet), str(inputs), "-o", str(file)]) == 1
    assert "give the float model" in capfd.readouterr().err
