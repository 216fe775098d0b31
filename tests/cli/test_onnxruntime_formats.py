"""ONNX Runtime itself loads what we write for it, and we load what it writes."""

import subprocess
import sys

import onnx
import pytest
import small_model
from harness import cli, report, scales
from onnxruntime import quantization

SCHEMES = [["uint8"], ["int8"], ["int8", "--asymmetric"], ["int8", "--full-range"], ["uint16"], ["int16"]]
TYPES = {"uint8": "QUInt8", "int8": "QInt8", "uint16": "QUInt16", "int16": "QInt16"}


def grids(layers):
    return {name: (layer["scale"], layer["zero_point"]) for name, layer in layers.items()}


def nearly(expected):
    return {name: (pytest.approx(scale, rel=2e-7), zero) for name, (scale, zero) in expected.items()}


@pytest.mark.parametrize("scheme", SCHEMES[:2], ids=" ".join)
def test_overrides_take_effect_bit_for_bit(tmp_path, scheme):
    model, dump, x = small_model.build(tmp_path)
    (tmp_path / "test_data_set_0").mkdir()
    onnx.save_tensor(onnx.numpy_helper.from_array(0 * x, "x"), tmp_path / "test_data_set_0" / "input_0.pb")
    advice = cli("calibrate", dump, "--type", *scheme, "--format", "onnxruntime", "-o", tmp_path / "o.json").stderr
    flags = advice.partition("Quantize with ")[2].partition(". ")[0].split()
    runner = [sys.executable, "-m", "onnxruntime.quantization.static_quantize_runner"]
    files = ["-i", model, "-o", tmp_path / "q.onnx", "--tensor_quant_overrides", tmp_path / "o.json"]
    subprocess.run([*runner, *files, *flags], check=True, capture_output=True)
    assert small_model.deployed_scales(tmp_path / "q.onnx") == grids(scales(dump, "--type", *scheme))


@pytest.mark.parametrize("scheme", SCHEMES, ids=" ".join)
def test_a_calibration_cache_gives_our_scales_without_any_data(tmp_path, scheme):
    model, dump, _ = small_model.build(tmp_path)
    cache = tmp_path / "cache.json"
    advice = cli("calibrate", dump, "--type", *scheme, "--format", "onnxruntime-calibration", "-o", cache).stderr
    quantization.quantize_static(
        model,
        tmp_path / "q.onnx",
        None,
        activation_type=quantization.QuantType[TYPES[scheme[0]]],
        extra_options={"ActivationSymmetric": "ActivationSymmetric=True" in advice},
        calibration_cache_path=cache,
    )
    assert small_model.deployed_scales(tmp_path / "q.onnx") == nearly(grids(scales(dump, "--type", *scheme)))


def test_its_own_cache_is_imported_as_the_scales_that_it_deploys(tmp_path):
    model, dump, x = small_model.build(tmp_path)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": x}])

        def get_next(self):
            return next(self.batches, None)

    cache = tmp_path / "cache.json"
    quantization.quantize_static(
        model,
        tmp_path / "q.onnx",
        Reader(),
        activation_type=quantization.QuantType.QUInt8,
        calibration_cache_path=cache,
    )
    layers = report("compare", dump, "--type", "uint8", "--import", cache)["layers"]
    theirs = grids({name: layer["candidates"][-1] for name, layer in layers.items()})
    assert small_model.deployed_scales(tmp_path / "q.onnx") == nearly(theirs)
