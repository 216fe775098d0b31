import shutil
import tracemalloc

import h5py
import networks
import numpy as np
import onnx
import pytest
from harness import report
from networks import images, node, normal
from onnxruntime.quantization import quantize_static

import calibscope


def attribute(path, key):
    """By layer, for those that have it."""
    with h5py.File(path) as file:
        found = [dict(next(iter(group.values())).attrs) for group in file.values()]
    return {item["name"]: item[key] for item in found if key in item}


def layers_of(path):
    return report("inspect", path)["layers"]


def test_records_the_true_values_in_order(convnet, dump):
    layers = layers_of(dump)
    assert list(layers) == ["x", "/stem/conv", "relu", "pool", "conv2", "sum", "clip", "turned", "flat", "y"]
    expected = networks.run(convnet, {"x": images(32)}, "/stem/conv")
    with h5py.File(dump) as file:
        found = np.concatenate([file[f"%2Fstem%2Fconv/batch_{index}"] for index in range(4)])
    np.testing.assert_allclose(found, expected, atol=1e-5)
    facts = [layers["/stem/conv"][key] for key in ("shape", "sample_axis", "channel_axis", "op_type")]
    assert facts == [[32, 8, 8, 8], 0, 1, "Conv"]


def test_records_who_owns_each_scale(dump):
    assert attribute(dump, "scale_from") == {"pool": "relu", "turned": "clip", "flat": "clip"}
    assert attribute(dump, "fused_into") == {"/stem/conv": "relu", "sum": "clip"}


def test_a_tensor_with_another_use_is_not_fused_and_chains_are_resolved(tmp_path):
    nodes = [
        node("Add", "x x", "shared"),
        node("Relu", "shared", "r1"),
        node("Add", "shared r1", "returned"),
        node("Relu", "returned", "r2"),
        node("Add", "r2 x", "a"),
        node("Relu", "a", "r3"),
        node("Clip", "r3", "y"),
    ]
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": [2, 4]}, {"returned": [2, 4], "y": [2, 4]})
    dump = calibscope.capture(model, tmp_path / "a.h5", normal(2, 4))
    assert attribute(dump, "fused_into") == {"a": "y", "r3": "y"}


@pytest.mark.parametrize(
    ("step", "shares"),
    [
        (node("MaxPool", "a", "y", kernel_shape=[2, 2]), True),
        (node("AveragePool", "a", "y", kernel_shape=[2, 2]), True),
        (node("Transpose", "a", "y"), True),
        (node("Unsqueeze", "a zero", "y"), True),
        (node("Slice", "a zero one", "y"), True),
        (node("Gather", "a zero", "y"), True),
        (node("Split", "a", "y", axis=1), True),
        (node("Pad", "a pads", "y"), True),
        (node("Pad", "a pads nine", "y"), False),
        (node("Concat", "a a", "y", axis=1), False),
        (node("GlobalAveragePool", "a", "y"), False),
        (node("Sigmoid", "a", "y"), False),
    ],
    ids=lambda value: getattr(value, "op_type", None),
)
def test_sharing_is_what_the_stock_quantizer_does(tmp_path, step, shares):
    weights = {"zero": [0], "one": [1], "pads": [0, 0, 1, 1] * 2, "nine": np.float32(9)}
    nodes = [node("Mul", "x x", "a"), step]
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": [2, 2, 4, 4]}, {"y": None}, weights)
    feed = {"x": normal(2, 2, 4, 4)}
    quantize_static(model, tmp_path / "q.onnx", networks.Reader([feed]))
    used = {
        item.input[1] for item in onnx.load(tmp_path / "q.onnx").graph.node if item.op_type == "QuantizeLinear"
    }
    assert ("y_scale" not in used) == shares
    dump = calibscope.capture(model, tmp_path / "a.h5", feed)
    assert attribute(dump, "scale_from") == ({"y": "a"} if shares else {})


def test_when_a_filter_drops_the_owner_the_next_tensor_owns_the_scale(convnet, tmp_path):
    dump = calibscope.capture(convnet, tmp_path / "a.h5", images(2), exclude=["clip", "/stem/*"], compress=True)
    assert list(layers_of(dump)) == ["x", "relu", "pool", "conv2", "sum", "turned", "flat", "y"]
    assert attribute(dump, "scale_from") == {"pool": "relu", "flat": "turned"}
    assert attribute(dump, "fused_into") == {}


@pytest.mark.parametrize("huge", [networks.LEAST_FLOAT, -10000])
def test_leaves_out_masks_embeddings_and_shape_arithmetic(tmp_path, huge):
    model = networks.attention(tmp_path / "m.onnx", huge)
    dump = calibscope.capture(model, tmp_path / "a.h5", [networks.tokens(2, 5), networks.tokens(3, 7)])
    layers = layers_of(dump)
    assert list(layers) == ["queries", "keys", "scores", "scaled", "shares", "y"]
    assert layers["queries"]["shape"] == [5, None, 16]


def test_channels_of_a_1d_convolution_stay_on_axis_1(tmp_path):
    nodes = [node("Conv", "x w", "a"), node("Relu", "a", "y")]
    model = networks.save(tmp_path / "m.onnx", nodes, {"x": [2, 3, 9]}, {"y": None}, {"w": normal(4, 3, 1)})
    dump = calibscope.capture(model, tmp_path / "a.h5", normal(2, 3, 9))
    assert attribute(dump, "channel_axis") == {"x": 1, "a": 1, "y": 1}


def test_nodes_out_of_order_change_nothing(convnet, dump, tmp_path):
    model = onnx.load(convnet)
    model.graph.node.reverse()
    onnx.save(model, convnet)
    again = calibscope.capture(convnet, tmp_path / "b.h5", images(2))
    assert attribute(again, "scale_from") == attribute(dump, "scale_from")


def test_an_interrupted_run_leaves_a_usable_dump(convnet, tmp_path):
    def batches():
        yield images(3)
        raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        pytest.warns(UserWarning, match=r"marked unfinished\. It is in .*a\.h5$"),
    ):
        calibscope.capture(convnet, tmp_path / "a.h5", batches())
    assert layers_of(tmp_path / "a.h5")["y"]["shape"] == [3, 10]


def test_stops_before_the_disk_is_full(convnet, tmp_path, monkeypatch):
    def batches():
        yield from (images(3), images(3))
        full = shutil.disk_usage(tmp_path)._replace(free=1000)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
        yield images(3)

    with pytest.raises(calibscope.Error, match=r"the disk is full\. The dump holds 2 whole batches"):
        calibscope.capture(convnet, tmp_path / "a.h5", batches())
    assert layers_of(tmp_path / "a.h5")["y"]["shape"] == [6, 10]


def test_memory_does_not_grow_with_the_inputs(convnet, tmp_path):
    def peak(batches):
        tracemalloc.start()
        calibscope.capture(convnet, tmp_path / "a.h5", (images(256, seed) for seed in range(batches)))
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    peak(1)
    assert peak(24) < 1.5 * peak(3)


def test_files_and_folders_are_read_in_natural_order(convnet, tmp_path):
    (tmp_path / "in").mkdir()
    values = images(6)
    np.save(tmp_path / "in/2.npy", np.float64(values[:1]))
    np.savez(tmp_path / "in/10.npz", x=values[1:4], labels=np.arange(7))
    np.savez(tmp_path / "last.npz", values[4:])
    dump = calibscope.capture(convnet, tmp_path / "a.h5", [tmp_path / "in", tmp_path / "last.npz"], batch_size=2)
    with h5py.File(dump) as file:
        batches = [file[f"x/batch_{index}"][()] for index in range(4)]
    assert list(map(len, batches)) == [1, 2, 1, 2]
    np.testing.assert_array_equal(np.concatenate(batches), values)


def test_a_fixed_batch_size_is_taken_from_the_model(tmp_path):
    model = networks.save(tmp_path / "m.onnx", [node("Sigmoid", "x", "y")], {"x": [1, 4]}, {"y": [1, 4]})
    assert layers_of(calibscope.capture(model, tmp_path / "a.h5", normal(5, 4)))["y"]["shape"] == [5, 4]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ([], {}, "there are no inputs"),
        (images(0), {}, "'x' has no samples"),
        ({"image": images(1)}, {}, "batch 0 lacks 'x'.*it has 'image'"),
        (np.uint8(images(1)), {}, "'x' is uint8, but the model takes float32"),
        (normal(1, 8, 8, 3), {}, r"'x' has the shape \(1, 8, 8, 3\); the model takes \(n, 3, 8, 8\)"),
        ("absent.npz", {}, "absent.npz: there is no such file"),
        (__file__, {}, "is not a .npy or .npz file"),
        (images(1), {"batch_size": 0}, "must be at least 1"),
        (images(1), {"include": "typo"}, "passes the filters; it has 'x'"),
    ],
)
def test_bad_inputs_are_named_and_leave_the_old_dump(convnet, dump, inputs, options, message):
    before = dump.read_bytes()
    with pytest.raises(calibscope.Error, match=message):
        calibscope.capture(convnet, dump, inputs, **options)
    assert dump.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is an empty one"),
        (b"\x08\x08\x3a\xff\x01cut short", "is not an ONNX model, or is damaged"),
        (b"version https://git-lfs", "Git LFS pointer"),
        (b"PK\x03\x04", "PyTorch checkpoint"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(calibscope.Error, match=f"m.onnx .*{message}"):
        calibscope.capture(tmp_path / "m.onnx", tmp_path / "a.h5", images(1))
