"""Given inputs, `apply` rounds weights so that their errors cancel."""

import networks
import numpy as np
import onnx
import pytest
from harness import cli, parse
from networks import node, normal, relative_error
from onnx import numpy_helper

import calibscope
from calibscope.__main__ import main
from calibscope.onnx import moments
from calibscope.onnx.compensation import compensated


def correlated(*shape, seed=0):
    """Along the last axis, a few causes and a little noise, as in trained networks."""
    causes = normal(*shape[:-1], 4, seed=seed) @ normal(4, shape[-1], seed=99)
    return 1 + causes + normal(*shape, seed=seed + 50) / 10


def rows(seed):
    return correlated(64, 8, 160, seed=seed)


def images(seed):
    return correlated(64, 9, 9, 32, seed=seed).transpose(0, 3, 1, 2).copy()


PRODUCTS = {
    "MatMul": (rows, (160, 24), {}),
    "Gemm": (lambda seed: correlated(512, 160, seed=seed), (24, 160), {"transB": 1, "alpha": 0.5}),
    "Conv": (images, (8, 32, 3, 3), {"pads": [1, 0, 1, 2], "strides": [2, 1]}),
    "Conv in groups": (images, (8, 16, 2, 3), {"group": 2, "dilations": [2, 1]}),
}


def product(path, kind):
    inputs, shape, attributes = PRODUCTS[kind]
    only = node(kind.split()[0], "x w", "y", **attributes)
    return networks.save(path, [only], {"x": ["n", *inputs(0).shape[1:]]}, {"y": None}, {"w": normal(*shape)})


def scales_of(model, x, *flags):
    dump = calibscope.capture(model, model.with_name("a.h5"), x, placement="compute")
    return parse(cli("calibrate", dump, "--target", "onnxruntime-cpu", *flags).stdout)


@pytest.mark.parametrize("smoothing", ["off", "0.5"])
@pytest.mark.parametrize("kind", PRODUCTS)
def test_it_halves_the_weights_error_on_new_inputs(tmp_path, kind, smoothing):
    model, inputs, output = product(tmp_path / "m.onnx", kind), PRODUCTS[kind][0], tmp_path / "q.onnx"
    # With 16 bits for the activations, and new inputs too narrow to clip, all error is the weights'.
    table = scales_of(model, inputs(0), "--type=uint16", f"--smooth={smoothing}")
    feed = {"x": 1 + 0.6 * (inputs(1) - 1)}
    errors = []
    for given, names in ((None, []), (inputs(0), ["w"])):
        assert calibscope.apply(model, table, output, inputs=given).compensated == names
        errors.append(relative_error(networks.run(model, feed), networks.run(output, feed)))
    assert errors[1] < errors[0] / 2


def test_no_pair_of_codes_can_overflow(tmp_path):
    model = product(tmp_path / "m.onnx", "MatMul")
    calibscope.apply(model, scales_of(model, rows(0)), tmp_path / "q.onnx", inputs=rows(0))
    stored = {item.name: item for item in onnx.load(tmp_path / "q.onnx").graph.initializer}
    codes = numpy_helper.to_array(stored["w_quantized"]).astype(int)
    assert 126 <= np.abs(codes[0::2] + codes[1::2]).max() <= 128


def test_weights_at_the_limit_stay_within_it():
    x = correlated(512, 64)
    known = moments.Moments(x.mean(0)[None], np.cov(x.T)[None].astype(np.float32), len(x))
    weight = 63.5 + normal(1, 200, 1, 64).clip(-1, 1) / 2
    free, paired = (
        compensated(weight, np.ones((1, 200), np.float32), known, in_pairs=on).codes.astype(int)
        for on in (False, True)
    )
    assert (free[..., 0::2] + free[..., 1::2]).max() > 128
    assert (paired[..., 0::2] + paired[..., 1::2]).max() == 128


def test_independent_inputs_give_plain_rounding():
    weight, known = 30 * normal(1, 8, 1, 200), moments.Moments(np.zeros((1, 200)), np.eye(200)[None], 1000)
    found = compensated(weight, np.ones((1, 8), np.float32), known, in_pairs=False)
    np.testing.assert_array_equal(found.codes, np.rint(weight))


def test_few_inputs_do_no_harm(tmp_path):
    model, x = product(tmp_path / "m.onnx", "Gemm"), normal(512, 160)
    table, errors = scales_of(model, x, "--type=uint16"), []
    for given in (None, x[:8]):
        calibscope.apply(model, table, tmp_path / "q.onnx", inputs=given)
        errors.append(calibscope.verify(model, tmp_path / "q.onnx", x).error)
    assert errors[1] < 1.15 * errors[0]


def test_several_passes_give_the_same_model(convnet, tmp_path, monkeypatch):
    x = networks.images(32)
    table = scales_of(convnet, x)
    assert calibscope.apply(convnet, table, tmp_path / "one.onnx", inputs=x).compensated == ["w1", "w2", "w3"]
    monkeypatch.setattr(moments, "_MOST_BYTES_IN_A_PASS", 1)
    calibscope.apply(convnet, table, tmp_path / "three.onnx", inputs=iter([x]))
    assert (tmp_path / "one.onnx").read_bytes() == (tmp_path / "three.onnx").read_bytes()


def test_faulty_inputs_are_named_and_unused_ones_noted(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = product(tmp_path / "m.onnx", "MatMul")
    with pytest.raises(calibscope.Error, match=r"'x' of .*m.onnx has NaN or infinity on batch 1"):
        calibscope.apply(model, scales_of(model, rows(0)), "q.onnx", inputs=[rows(0), rows(1) * np.nan])
    np.save("x.npy", rows(0))
    cli("calibrate", "a.h5", "--target", "onnxruntime-cpu", "--bias-correction", "off", "-o", "s.json")
    assert main(["apply", "m.onnx", "s.json", "x.npy", "-o", "q.onnx"]) == 0
    assert "the inputs were not used" in capfd.readouterr().err
