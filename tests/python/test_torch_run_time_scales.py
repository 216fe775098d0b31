"""PyTorch's simulation of run-time scales, bit for bit against their definitions and the reference libraries."""

import numpy as np
import pytest
import torch
from harness import cli, parse, report, write_dump
from run_time_scales import SCHEMES, activations, rounded
from torch import nn

import calibscope
from calibscope.io.scale_file import read_scales
from calibscope.torch.rounding import fake_quantize


def calibrated(folder, x, flags):
    return parse(cli("calibrate", write_dump(folder / "acts.h5", {"input": x}), *flags.split()).stdout)


def simulated(folder, x, flags):
    """Also checks that the command line has rounded alike."""
    document, model = calibrated(folder, x, flags), nn.Identity()
    with calibscope.apply(model, document):
        result = model(torch.from_numpy(x)).numpy()
    entry = document["layers"]["input"]
    assert entry["mse"] == pytest.approx(np.mean((result.astype(float) - x) ** 2), rel=1e-12)
    return result, entry


@pytest.mark.parametrize("flags", SCHEMES)
@pytest.mark.parametrize("size", [1e-38, 1, 1e30])
def test_values_are_those_of_the_definition(tmp_path, flags, size):
    x = activations((4, 12, 100)) * np.float32(size)
    result, entry = simulated(tmp_path, x, flags)
    np.testing.assert_array_equal(result, rounded(x, entry))


@pytest.mark.parametrize("flags", ["--dynamic", "--type mxfp8 --mx-scale ceil", "--type nvfp4"])
def test_gradients_and_values_that_are_not_finite_pass(tmp_path, flags):
    model, x = nn.Identity(), torch.from_numpy(activations()).requires_grad_()
    with calibscope.apply(model, calibrated(tmp_path, activations(), flags)):
        model(x).sum().backward()
        holed = x.detach().bfloat16()
        holed[1, 1, :2] = torch.tensor([torch.nan, torch.inf])
        result = model(holed)
    assert torch.isclose(x.grad, torch.tensor(1.0)).float().mean() > 0.95
    assert result.dtype == torch.bfloat16
    assert torch.equal(result.isfinite(), holed.isfinite())


@pytest.mark.parametrize("tensor", [torch.zeros(0, 64), torch.tensor(3.0)])
def test_empty_tensors_and_single_numbers_are_taken(tmp_path, tensor):
    grid = read_scales(calibrated(tmp_path, activations(), "--type mxfp4")).grids["input"]
    assert torch.equal(fake_quantize(tensor, grid), tensor)


def test_sensitivity_knows_the_scheme_that_it_measured(tmp_path):
    x, path = activations(), tmp_path / "sensitivity.json"
    calibscope.sensitivity(nn.Identity(), calibrated(tmp_path, x, "--dynamic"), torch.from_numpy(x), path)
    for flags, key in ((["--dynamic"], "harm"), ([], "outdated_harm")):
        assert key in report("compare", tmp_path / "acts.h5", "--sensitivity", path, *flags)["layers"]["input"]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"type": "nvfp4"}, '"global_scale" is missing'),
        ({"type": "nvfp4", "global_scale": 0}, "must be at least"),
        ({"type": "mxfp4", "scale": 1, "zero_point": 0}, 'cannot have "scale"'),
        ({"type": "mxfp4", "mx_scale": "up"}, "'floor', 'ceil'"),
        ({"type": "int8", "dynamic": "no"}, "true or false"),
    ],
)
def test_a_faulty_entry_is_refused(entry, complaint):
    with pytest.raises(calibscope.Error, match=f"layer 'input': .*{complaint}"):
        calibscope.apply(nn.Identity(), {"format": "calibscope-scales", "version": 2, "layers": {"input": entry}})


@pytest.mark.parametrize("kind", ["mxfp8", "mxfp4"])
def test_mx_is_that_of_gfloat(tmp_path, kind):
    gfloat, formats = pytest.importorskip("gfloat"), pytest.importorskip("gfloat.formats")
    info = formats.format_info_mxfp8_e4m3 if kind == "mxfp8" else formats.format_info_mxfp4_e2m1
    x = activations()
    blocks = [
        gfloat.quantize_block(info, block, gfloat.compute_scale_amax) for block in x.astype(float).reshape(-1, 32)
    ]
    np.testing.assert_array_equal(simulated(tmp_path, x, f"--type {kind}")[0].reshape(-1, 32), blocks)


@pytest.mark.parametrize("rule", ["floor", "ceil"])
@pytest.mark.parametrize("kind", ["mxfp8", "mxfp4"])
def test_mx_is_that_of_torchao(tmp_path, kind, rule):
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    x = activations((16, 32, 96))
    element = torch.float8_e4m3fn if kind == "mxfp8" else torch.float4_e2m1fn_x2
    mode = mx.ScaleCalculationMode.FLOOR if rule == "floor" else mx.ScaleCalculationMode.RCEIL
    expected = mx.MXTensor.to_mx(torch.from_numpy(x), element, 32, mode).dequantize(torch.float32)
    np.testing.assert_array_equal(simulated(tmp_path, x, f"--type {kind} --mx-scale {rule}")[0], expected)


def test_nvfp4_is_that_of_torchao(tmp_path):
    nvfp4 = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")
    x = activations((16, 32, 96))
    rows = torch.from_numpy(x).reshape(-1, 96)
    common = nvfp4.per_tensor_amax_to_scale(rows.abs().max())
    expected = nvfp4.NVFP4Tensor.to_nvfp4(rows, per_tensor_scale=common).dequantize(torch.float32)
    result, entry = simulated(tmp_path, x, "--type nvfp4")
    assert entry["global_scale"] == common.item()
    np.testing.assert_array_equal(result.reshape(-1, 96), expected)


@pytest.mark.parametrize(
    ("flags", "kind"), [("--dynamic --full-range", "int"), ("--dynamic --type fp8-e4m3", "float")]
)
def test_scales_per_token_are_those_of_compressed_tensors(tmp_path, flags, kind):
    library = pytest.importorskip("compressed_tensors.quantization")
    x = activations((16, 32, 96))
    arguments = library.QuantizationArgs(num_bits=8, type=kind, strategy="token", dynamic=True)
    scale, zero_point = library.utils.compute_dynamic_scales_and_zp(torch.from_numpy(x), arguments, nn.Identity())
    expected = library.fake_quantize(torch.from_numpy(x), scale, zero_point, arguments)
    np.testing.assert_array_equal(simulated(tmp_path, x, flags)[0], expected)
