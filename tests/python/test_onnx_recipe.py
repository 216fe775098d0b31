"""How `apply` writes the compute placement, smoothing, guarded weights, bias correction and tables."""

import json
from collections import Counter

import h5py
import networks
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import cli, parse, report
from networks import grid, images, node, normal, relative_error, run, table
from onnx import TensorProto, numpy_helper

import calibscope

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*slower than the float model")


def stored(path):
    return {item.name: numpy_helper.to_array(item) for item in onnx.load(path).graph.initializer}


def operators(path):
    return Counter(item.op_type for item in onnx.load(path).graph.node)


def kernels(path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(path.with_name("optimized.onnx")), 3
    onnxruntime.InferenceSession(path, options)
    return operators(options.optimized_model_filepath)


def calibrated(model, feed, folder, *flags, placement="compute"):
    dump = calibscope.capture(model, folder / "a.h5", feed, placement=placement)
    return parse(cli("calibrate", dump, "--target", "onnxruntime-cpu", *flags).stdout)


def compute_table(layers):
    return table(layers) | {"version": 2, "placement": "compute", "target": "onnxruntime-cpu"}


def block(path, *, norm_first, shape=("n", "t", 32)):
    """Half a transformer block, in which the norm makes one channel 60 times wider than the rest."""
    gain, w1 = np.ones(32, np.float32), normal(32, 64, seed=1) / 6
    gain[3], w1[3] = 60, w1[3] / 60
    nodes = [
        node("LayerNormalization", "x gain shift", "normed"),
        node("MatMul", "normed w1", "up"),
        node("Add", "up b1", "biased"),
        node("Tanh", "biased", "hidden"),
        node("MatMul", "hidden w2", "down"),
        node("Add", f"{'x' if norm_first else 'normed'} down", "sum"),
        node("Tanh", "sum", "y"),
    ]
    weights = {"gain": gain, "shift": normal(32) / 4, "w1": w1, "b1": normal(64) / 4, "w2": normal(64, 32) / 8}
    return networks.save(path, nodes, {"x": list(shape)}, {"y": list(shape)}, weights)


def test_a_compute_dump_holds_what_the_kernels_need_and_the_graph(convnet, tmp_path):
    with h5py.File(calibscope.capture(convnet, tmp_path / "a.h5", images(4), placement="compute")) as file:
        found = {name: dict(group["batch_0"].attrs) for name, group in file.items() if name != "%weights"}
        graph, flat = json.loads(file.attrs["graph"])["nodes"], file["%weights/flat"][()]
    assert {
        name: (item["kernel_role"], item.get("macs"), item.get("scale_from")) for name, item in found.items()
    } == {
        "x": ("input", 4 * 64 * 8 * 27, None),
        "relu": ("output", None, None),
        "pool": ("input", 4 * 16 * 8 * 72, "relu"),
        "conv2": ("output", None, None),
        "flat": ("input", 4 * 1280, None),
    }
    assert (len(graph), graph[4]) == (9, {"op_type": "Add", "inputs": ["conv2", "pool"], "outputs": ["sum"]})
    w3 = stored(convnet)["w3"]
    np.testing.assert_allclose(flat[:2], [abs(w3).max(1), (w3**2).sum(1)], rtol=1e-5)
    assert sorted(map(tuple, flat[2:])) == sorted(map(tuple, abs(w3.T)))


def test_a_dump_of_everything_gives_the_same_choices(tmp_path):
    model, feed = block(tmp_path / "m.onnx", norm_first=True), normal(8, 16, 32)
    needed, everything = (
        calibrated(model, feed, tmp_path, placement=name)["layers"] for name in ("compute", "all")
    )
    assert list(needed) == ["normed", "hidden"]
    scales = {name: entry["scale"] for name, entry in everything.items() if entry["type"] != "float"}
    assert scales == pytest.approx({name: entry["scale"] for name, entry in needed.items()}, rel=1e-5)


def test_tokens_that_a_reshape_merges_keep_their_samples(tmp_path):
    nodes = [node("Reshape", "x rows", "flat"), node("Gemm", "flat w", "y")]
    model = networks.save(
        tmp_path / "m.onnx", nodes, {"x": ["n", 5, 8]}, {"y": None}, {"rows": [-1, 8], "w": normal(8, 8)}
    )
    layer = report("inspect", calibscope.capture(model, tmp_path / "a.h5", normal(3, 5, 8), placement="compute"))
    assert [layer["layers"]["flat"][key] for key in ("shape", "sample_axis", "channel_axis")] == [[3, 5, 8], 0, 2]


def test_convolutions_and_what_lies_between_them_get_integer_kernels(tmp_path):
    nodes = [
        node("Conv", "x w1", "a"),
        node("Clip", "a low high", "clipped"),
        node("MaxPool", "clipped", "pool", kernel_shape=[2, 2]),
        node("Conv", "pool w2", "b"),
        node("Add", "b pool", "sum"),
        node("Relu", "sum", "relu"),
        node("Concat", "relu pool", "both", axis=1),
        node("Conv", "both w3", "y"),
    ]
    weights = {"w1": normal(8, 3, 1, 1), "w2": normal(8, 8, 1, 1), "w3": normal(4, 16, 1, 1)}
    weights |= {"low": np.float32(0.1), "high": np.float32(6)}
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n", 3, 8, 8]}, {"y": None}, weights)
    calibscope.quantize(model, images(16), tmp_path / "q.onnx")
    found = kernels(tmp_path / "q.onnx")
    assert [found[name] for name in ("QLinearConv", "QLinearAdd", "QLinearConcat", "Relu")] == [3, 1, 1, 0]


@pytest.mark.parametrize("shape", [("n", "t", 32), ("n", 32), (8, 16, 32)], ids=str)
def test_a_product_and_its_bias_get_an_integer_kernel_at_any_shape(tmp_path, shape):
    model = block(tmp_path / "m.onnx", norm_first=True, shape=shape)
    result = calibscope.quantize(model, normal(*(8, 16, 32)[-len(shape) :]).clip(-1, 1), tmp_path / "q.onnx")
    assert (kernels(tmp_path / "q.onnx")["MatMulIntegerToFloat"], result.integer_share) == (2, 1)


@pytest.mark.parametrize(("norm_first", "multiplications"), [(True, 0), (False, 1)])
def test_smoothing_goes_into_a_norm_that_nothing_else_reads(tmp_path, norm_first, multiplications):
    model, errors = block(tmp_path / "m.onnx", norm_first=norm_first), {}
    for choice in ("off", "auto"):
        scales = calibrated(model, normal(32, 16, 32), tmp_path, "--smooth", "off", "--smooth", f"normed={choice}")
        calibscope.apply(model, scales, tmp_path / "q.onnx")
        errors[choice] = calibscope.verify(model, tmp_path / "q.onnx", normal(8, 16, 32, seed=1)).error
    assert errors["auto"] < min(0.015, errors["off"] / 10)
    assert operators(tmp_path / "q.onnx")["Mul"] == multiplications


def test_sensitivity_rounds_as_apply_does(tmp_path):
    model, feed = block(tmp_path / "m.onnx", norm_first=False), {"x": normal(8, 16, 32)}
    scales = calibrated(model, feed, tmp_path, "--override", "hidden=float")
    assert "smoothing" in scales["layers"]["normed"]
    calibscope.apply(model, scales, tmp_path / "q.onnx", weights="float")
    expected = relative_error(run(model, feed), run(tmp_path / "q.onnx", feed))
    assert calibscope.sensitivity(model, scales, feed) == pytest.approx({"normed": expected}, rel=0.01)


@pytest.mark.parametrize(
    ("product", "shape", "by_output"),
    [
        (node("MatMul", "x w", "y"), (33, 8), lambda codes: codes.T),
        (node("Gemm", "x w", "y", transB=1), (8, 33), lambda codes: codes),
        (node("Conv", "x w", "y"), (8, 33, 3, 3), lambda codes: codes.transpose(0, 2, 3, 1).reshape(8, -1)),
    ],
    ids=["MatMul", "Gemm", "Conv"],
)
def test_neighbouring_weights_cannot_overflow(tmp_path, product, shape, by_output):
    x = np.ones((2, 33, 4, 4)[: len(shape)], np.float32)
    model = networks.save(
        tmp_path / "m.onnx", [product], {"x": list(x.shape)}, {"y": None}, {"w": 3 + normal(*shape)}
    )
    greatest = {}
    for choice in ("int8-full", "int8"):
        layers = {"x": grid(1 / 255, kind="uint8", weights=choice), "y": grid(4, kind="uint8")}
        calibscope.apply(model, table(layers), tmp_path / "q.onnx")
        codes = by_output(stored(tmp_path / "q.onnx")["w_quantized"]).astype(int)
        greatest[choice] = (codes[:, :-1:2] + codes[:, 1::2]).max(1)
    assert 126 <= greatest["int8"].min() <= greatest["int8"].max() <= 128 < greatest["int8-full"].min()
    assert relative_error(run(model, {"x": x}), run(tmp_path / "q.onnx", {"x": x}, optimize=True)) < 0.02


def test_a_depthwise_convolution_keeps_the_whole_range(tmp_path):
    nodes, weights = [node("Conv", "x w", "y", group=3)], {"w": 3 + normal(3, 1, 3, 3)}
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n", 3, 8, 8]}, {"y": None}, weights)
    assert calibscope.quantize(model, images(8), tmp_path / "q.onnx").error < 0.02
    assert stored(tmp_path / "q.onnx")["w_quantized"].max((1, 2, 3)).tolist() == [127] * 3


@pytest.mark.parametrize(
    ("nodes", "shape", "weight"),
    [
        ([node("MatMul", "x w", "y")], (64, 64), (64, 8)),
        ([node("MatMul", "x w", "a"), node("Add", "b a", "y")], (64, 2, 64), (64, 8)),
        ([node("Gemm", "x w b", "y", alpha=2.0, beta=3.0)], (64, 64), (64, 8)),
        ([node("Conv", "x w", "y", group=2, pads=[1] * 4)], (64, 16, 2, 2), (8, 8, 3, 3)),
    ],
    ids=["no bias", "Add", "Gemm", "padded Conv"],
)
def test_bias_correction_removes_the_mean_error(tmp_path, nodes, shape, weight):
    weights, x = {"w": normal(*weight), "b": normal(8)}, np.rint(20 + normal(*shape, seed=1))
    model, shifts = networks.save(tmp_path / "m.onnx", nodes, {"x": list(shape)}, {"y": None}, weights), []
    axis = 1 if x.ndim == 4 else -1
    for more in ({}, {"channel_means": np.moveaxis(x, axis, 0).reshape(shape[axis], -1).mean(1).tolist()}):
        calibscope.apply(model, compute_table({"x": grid(0.125, kind="uint8", **more)}), tmp_path / "q.onnx")
        error = run(tmp_path / "q.onnx", {"x": x}) - run(model, {"x": x})
        shifts.append(np.linalg.norm(np.moveaxis(error, axis, 0).reshape(8, -1).mean(1)))
    assert shifts[1] < shifts[0] / 50


def test_bias_correction_lets_the_errors_of_a_kernel_cancel(tmp_path):
    x = np.rint(8 * normal(16, 33, 1, 1)) * np.ones((3, 3), np.float32)
    model = networks.save(
        tmp_path / "m.onnx",
        [node("Conv", "x w", "y")],
        {"x": list(x.shape)},
        {"y": None},
        {"w": normal(64, 33, 3, 3)},
    )
    errors = []
    for more in ({}, {"channel_means": [0] * 33}):
        calibscope.apply(model, compute_table({"x": grid(1, 128, "uint8", **more)}), tmp_path / "q.onnx")
        errors.append(relative_error(run(model, {"x": x}), run(tmp_path / "q.onnx", {"x": x})))
    assert errors[1] < 0.4 * errors[0]
    codes = stored(tmp_path / "q.onnx")["w_quantized"].transpose(0, 2, 3, 1).reshape(64, -1).astype(int)
    assert abs(codes[:, :-1:2] + codes[:, 1::2]).max() <= 128


def language_model(path):
    """Its last product uses the embedding table, whose rows differ a hundredfold in size."""
    nodes = [
        node("Gather", "table ids", "rows"),
        node("LayerNormalization", "rows gain", "normed"),
        node("Transpose", "table", "head"),
        node("MatMul", "normed head", "y"),
    ]
    weights = {
        "table": normal(1000, 64) * np.geomspace(0.1, 10, 1000, dtype=np.float32)[:, None],
        "gain": np.exp(normal(64)),
    }
    return networks.save(path, nodes, {"ids": (TensorProto.INT64, ["n", "t"])}, {"y": None}, weights)


def test_a_table_is_int8_with_a_scale_for_each_row_and_is_stored_once(tmp_path):
    model, feed = language_model(tmp_path / "m.onnx"), {"ids": np.arange(1000).reshape(20, 50)}
    result = calibscope.quantize(model, feed, tmp_path / "q.onnx")
    assert (result.error < 0.04, result.integer_share, result.scales.int8_tables) == (True, 1, ["table"])
    assert [values.dtype for values in stored(tmp_path / "q.onnx").values() if values.size == 64000] == [np.int8]
    before, after = (run(path, feed, "rows")[1] for path in (model, tmp_path / "q.onnx"))
    assert relative_error(before[0], after[0]) < 0.04

    calibscope.quantize(model, feed, tmp_path / "q.onnx", flags=["--weights=rows=float"])
    np.testing.assert_array_equal(run(tmp_path / "q.onnx", feed, "rows")[1], before)


def test_a_model_for_tensorrt_follows_its_rules(convnet, tmp_path):
    result = calibscope.quantize(convnet, images(32), tmp_path / "q.onnx", target="tensorrt")
    assert (result.scales.applied, result.error < 0.04) == (dict.fromkeys(["x", "pool", "flat"], "int8"), True)
    graph, values = onnx.load(tmp_path / "q.onnx").graph, stored(tmp_path / "q.onnx")
    makers = {item.output[0]: item for item in graph.node}
    for item in graph.node:
        assert item.domain == ""
        if item.op_type.endswith("uantizeLinear"):
            assert (values[item.input[2]].dtype, values[item.input[2]].any()) == (np.int8, False)
        if item.op_type in ("Conv", "Gemm"):
            assert [makers[name].op_type for name in item.input[:2]] == ["DequantizeLinear"] * 2
            assert values[item.input[2]].dtype == np.float32
    assert [makers[name].op_type for name in makers["sum"].input] == ["Conv", "DequantizeLinear"]


@pytest.mark.parametrize(
    ("entry", "more", "message"),
    [
        (grid(0.1, smoothing=[1, 2]), {}, "'x' has \"smoothing\" for 2 channels, but the weights .* have 3"),
        (grid(0.1, channel_means=[1]), {}, "'x' has \"channel_means\" for 1 channels"),
        (grid(0.1, smoothing=[1, 0, 1]), {}, "layer 'x': \"smoothing\" holds 0"),
        (grid(0.1, alpha=0.5), {}, 'has "alpha" but no "smoothing"'),
        ({"type": "float"}, {}, "keeps every tensor in floating point, and lacks 'relu'"),
        (grid(0.1, weights="int4"), {}, "layer 'x': \"weights\" is 'int4'"),
        (grid(0.1), {"target": "TensorRT"}, "\"target\" is 'TensorRT'"),
        (grid(0.1), {"placement": "some"}, "\"placement\" is 'some'"),
        (grid(0.1, kind="int16"), {"target": "tensorrt"}, "'x' are not int8 with zero point 0"),
        (grid(0.1, 3), {"target": "tensorrt"}, "'x' are not int8 with zero point 0"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(convnet, tmp_path, entry, more, message):
    with pytest.raises(calibscope.Error, match=message):
        calibscope.apply(convnet, compute_table({"x": entry}) | more, tmp_path / "q.onnx")
