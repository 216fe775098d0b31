"""Reading the scales of QDQ models, and importing them."""

import json

import networks
import numpy as np
import pytest
from harness import ROOT, cli, report, scales
from networks import node
from onnxruntime import quantization
from toolkit_models import by_onnxruntime, by_pytorch, pair, two_products

import calibscope
from calibscope.__main__ import main

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
IMAGES = networks.images(32)


def parameters(layers):
    return {
        name: (entry["type"], np.float32(entry["scale"]), entry["zero_point"]) for name, entry in layers.items()
    }


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(("kind", "name"), [("QInt8", "int8"), ("QUInt8", "uint8"), ("QUInt16", "uint16")])
def test_onnx_runtimes_scales_are_those_of_its_method(convnet, dump, kind, name, with_model):
    quantized = by_onnxruntime(convnet, [{"x": IMAGES}], activation_type=quantization.QuantType[kind])
    found = calibscope.extract(quantized, model=convnet if with_model else None)["layers"]
    # The Relu and the Clip are deleted, and the output is renamed.
    assert list(found) == ["x", "relu", "pool", "conv2", "clip", "turned", "flat", "y"]
    expected = scales(dump, "--method", "minmax-onnxruntime", "--type", name, "--asymmetric")
    for layer, entry in found.items():
        assert (entry["type"], entry["zero_point"]) == (name, expected[layer]["zero_point"])
        assert entry["scale"] == pytest.approx(expected[layer]["scale"], rel=1e-5)


@pytest.mark.parametrize("fold", [True, False])
def test_pytorchs_scales_get_the_float_models_names(tmp_path, fold):
    model, quantized, module = by_pytorch(tmp_path, IMAGES, converted=True, fold=fold)
    found = parameters(calibscope.extract(quantized, model=model)["layers"])
    owners = {
        "x": module.start,
        "/stem/stem.2/Relu_output_0": module.stem[0],
        "/left/Conv_output_0": module.renamed,
        "/right/Conv_output_0": module.right,
        "/Relu_output_0": module.join,
        "y": module.head,
    }
    for name, owner in owners.items():
        assert found[name] == ("uint8", np.float32(float(owner.scale)), int(owner.zero_point))


def test_codes_that_pytorch_clips_have_a_narrower_type(tmp_path):
    model, quantized, module = by_pytorch(tmp_path, IMAGES, converted=False)
    entry = calibscope.extract(quantized, model=model)["layers"]["/left/Conv_output_0"]
    assert (entry["type"], entry["qmax"]) == ("uint7", 127)
    assert entry["scale"] == pytest.approx(float(module.renamed.activation_post_process.scale))


def test_scales_for_each_channel_and_a_missing_zero_point(tmp_path):
    steps, offsets = np.linspace(0.5, 4, 8), np.arange(8, dtype=np.int16)
    by_channel = two_products(tmp_path / "c.onnx", pair("x", "q", steps, offsets, axis=-1), ("q", "q"))
    entry = calibscope.extract(by_channel)["layers"]["x"]
    assert (entry["type"], entry["axis"], entry["symmetric"]) == ("int16", -1, False)
    assert (entry["scale"], entry["zero_point"]) == (steps.tolist(), offsets.tolist())
    bare = two_products(tmp_path / "b.onnx", pair("x", "q", 0.25), ("q", "q"))
    assert parameters(calibscope.extract(bare)["layers"]) == {"x": ("uint8", 0.25, 0)}


@pytest.mark.parametrize("source", ["x", "fine"])
def test_of_several_quantizers_the_coarsest_is_listed(tmp_path, source):
    nodes = [*pair("x", "fine", 2**-12, np.int16(0)), *pair(source, "coarse", 0.25, np.int8(3))]
    with pytest.warns(UserWarning, match="several quantizers for 'x'"):
        layers = calibscope.extract(two_products(tmp_path / "q.onnx", nodes, ("fine", "coarse")))["layers"]
    assert parameters(layers) == {"x": ("int8", 0.25, 3)}
    assert "2 different quantizers" in layers["x"]["notes"][0]


def test_equal_quantizers_are_one(tmp_path):
    nodes = [*pair("x", "p", 0.25, np.int8(0)), *pair("x", "q", 0.25, np.int8(0))]
    assert "notes" not in calibscope.extract(two_products(tmp_path / "q.onnx", nodes, ("p", "q")))["layers"]["x"]


def test_an_inserted_multiplication_is_smoothing(tmp_path):
    factors = np.float32(2) ** np.arange(8, dtype=np.float32)
    nodes = [node("Mul", "x inverse", "smooth"), *pair("smooth", "q", 0.25, np.int8(0))]
    quantized = two_products(tmp_path / "q.onnx", nodes, ("q", "q"), more={"inverse": 1 / factors[None]})
    found = calibscope.extract(quantized, model=two_products(tmp_path / "m.onnx"))
    assert (found["version"], found["layers"]["x"]["smoothing"]) == (2, factors.tolist())
    assert list(calibscope.extract(quantized)["layers"]) == ["smooth"]


def test_our_smoothed_scales_need_the_float_model(convnet, dump, tmp_path):
    table = json.loads(cli("calibrate", dump, "--target", "onnxruntime-cpu", "--smooth", "0.5").stdout)
    calibscope.apply(convnet, table, tmp_path / "q.onnx")
    with pytest.warns(UserWarning, match="'x'.*need the float model"):
        assert "x" not in calibscope.extract(tmp_path / "q.onnx")["layers"]
    found = calibscope.extract(tmp_path / "q.onnx", model=convnet)["layers"]
    assert found["x"]["smoothing"] == pytest.approx(table["layers"]["x"]["smoothing"])


def test_a_broken_scale_is_named_and_left_out(tmp_path):
    nodes = [*pair("x", "p", 0.25, np.int8(0)), node("Neg", "x", "minus"), *pair("minus", "q", np.inf, np.int8(0))]
    with pytest.warns(UserWarning, match="'minus': its scale is inf"):
        assert list(calibscope.extract(two_products(tmp_path / "q.onnx", nodes, ("p", "q")))["layers"]) == ["x"]


def test_models_without_static_scales_are_refused_by_cause(convnet, tmp_path):
    with pytest.raises(calibscope.Error, match=r"float\.onnx is not quantized"):
        calibscope.extract(convnet)
    quantization.quantize_dynamic(convnet, tmp_path / "dynamic.onnx")
    with pytest.raises(calibscope.Error, match="computes its scales at run time"):
        calibscope.extract(tmp_path / "dynamic.onnx")
    operators = by_onnxruntime(convnet, [{"x": IMAGES}], quant_format=quantization.QuantFormat.QOperator)
    with pytest.raises(calibscope.Error, match=r"QLinearConv.*QDQ format"):
        calibscope.extract(operators)
    with pytest.raises(calibscope.Error, match="no operator in common"):
        calibscope.extract(by_onnxruntime(convnet, [{"x": IMAGES}]), model=two_products(tmp_path / "other.onnx"))


def test_the_command_writes_a_file_that_imports(convnet, dump, tmp_path, capfd):
    jsonschema = pytest.importorskip("jsonschema")
    quantized, file = by_onnxruntime(convnet, [{"x": IMAGES}], op_types_to_quantize=["Conv"]), tmp_path / "s.json"
    assert main(["extract", str(quantized), "--model", str(convnet), "-o", str(file)]) == 0
    assert "4 scales (4 int8)" in capfd.readouterr().out
    extracted = json.loads(file.read_text())
    jsonschema.validate(extracted, json.loads((ROOT / "resources/schemas/scales.schema.json").read_text()))

    imported = scales(dump, "--import", file)
    assert parameters({name: imported[name] for name in extracted["layers"]}) == parameters(extracted["layers"])
    assert imported["y"] == {"type": "float"}
    assert report("compare", dump, "--import", file)["warnings"] == []
    assert "python -m calibscope extract" in cli("calibrate", dump, "--import", quantized, status=1).stderr
    assert main(["extract", str(quantized), "-o", str(convnet)]) == 1
