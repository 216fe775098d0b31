from collections import namedtuple

import networks
import numpy as np
import pytest
import torch
from harness import scales
from networks import grid, node, relative_error, table
from onnx import TensorProto
from torch import nn

import calibscope

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

Pair = namedtuple("Pair", "left right")


def quantized(values, entry):
    model = nn.Sequential(nn.Identity())
    with calibscope.apply(model, table({"0": entry})):
        return model(values)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(16, 4)).eval()


@pytest.mark.parametrize(
    ("kind", "zero_point", "onnx_type"),
    [
        ("int8", -7, TensorProto.INT8),
        ("uint16", 999, TensorProto.UINT16),
        ("fp8-e4m3", 0, TensorProto.FLOAT8E4M3FN),
        ("fp8-e5m2", 0, TensorProto.FLOAT8E5M2),
    ],
)
def test_rounds_exactly_as_onnx_runtime(tmp_path, kind, zero_point, onnx_type):
    scale = np.float32(0.3)
    spread = networks.normal(4000) * np.logspace(-6, 6, 4000, dtype=np.float32)
    values = np.concatenate([spread, np.arange(-300, 300, 0.5, np.float32) * scale])
    zero = np.array(zero_point).astype(networks.helper.tensor_dtype_to_np_dtype(onnx_type))
    nodes = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z", "y")]
    pair = networks.save(tmp_path / "m.onnx", nodes, {"x": ["n"]}, {"y": ["n"]}, {"s": scale, "z": zero}, opset=21)
    found = quantized(torch.from_numpy(values), grid(0.3, zero_point, kind))
    np.testing.assert_array_equal(found, networks.run(pair, {"x": values}))


@pytest.mark.parametrize(
    "flags",
    [
        ["--type", "int4"],
        ["--type", "uint8", "--axis", "1"],
        ["--axis", "-1"],
        ["--type", "int4", "--block", "2x4"],
    ],
    ids=" ".join,
)
def test_has_the_error_that_calibscope_measured(tmp_path, flags):
    model, values = nn.Sequential(nn.Tanhshrink()), torch.from_numpy(networks.normal(3, 6, 8))
    with calibscope.capture(model, tmp_path / "a.h5", include="0") as dump:
        expected = model(values)
    layers = scales(dump, *flags)
    with calibscope.apply(model, table(layers)):
        error = (model(values) - expected).square().mean().item()
    assert error == pytest.approx(layers["0"]["mse"], rel=0.01)


def test_finds_each_name_that_capture_gave_and_can_be_removed(tmp_path):
    class Nested(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = nn.Tanh()

        def forward(self, x):
            return {"pair": Pair(self.act(x), self.act(2 * x)), "x": x, "count": 3}

    model, values = Nested(), torch.linspace(-1, 1, 200).reshape(2, 100)
    with calibscope.capture(model, tmp_path / "a.h5", include="*") as dump:
        before = model(values)
    names = ["input", "act", "act#2", "output[pair][0]", "output[pair][1]", "output[x]"]
    assert list(scales(dump)) == names

    def levels(name):
        with calibscope.apply(model, table({name: grid(1.0)})):
            result = model(values)
        return [len(item.unique()) == 3 for item in (result["pair"].left, result["pair"].right, result["x"])]

    left, right, last = [True, False, False], [False, True, False], [False, False, True]
    assert [levels(name) for name in names] == [[True] * 3, left, right, left, right, last]
    assert torch.equal(model(values)["pair"].left, before["pair"].left)


def test_bfloat16_is_rounded_in_float32():
    found = quantized(torch.tensor([1.0, 2.5, 900.0]).bfloat16(), grid(1.0, 1000, "uint16"))
    assert (found.dtype, found.tolist()) == (torch.bfloat16, [1, 2, 900])


def test_gradients_pass_where_nothing_is_clipped():
    values = torch.tensor([0.26, 50.0], requires_grad=True)
    quantized(values, grid(0.25)).sum().backward()
    assert values.grad.tolist() == [1, 0]


def test_reports_names_that_do_nothing(model):
    with pytest.warns(UserWarning, match="no module for 'typo'"):
        handle = calibscope.apply(model, table(dict.fromkeys(["0", "0#2", "typo"], grid(0.1))))
    with pytest.warns(UserWarning, match="no forward pass produced '0#2'"), handle:
        model(torch.ones(1, 8))
    assert (handle.unmatched, handle.unused) == (["typo"], ["0#2"])
    with pytest.raises(calibscope.Error, match="no scale for any module"):
        calibscope.apply(model, table({"/0/Gemm_output_0": grid(0.1)}))
    with pytest.raises(calibscope.Error, match=r"layer '0': its shape \(1, 8\) needs 8 scales, not 2"):
        quantized(torch.ones(1, 8), grid([1, 1], [0, 0], axis=1))


def test_verify_and_sensitivity(model, tmp_path):
    values, layers = torch.randn(32, 8), {"input": grid(0.05), "1": grid(0.5), "3": grid(0.001, kind="int16")}

    def error_with(*names):
        with torch.no_grad():
            expected = model(values)
            with calibscope.apply(model, table({name: layers[name] for name in names})):
                return relative_error(expected.numpy(), model(values).numpy())

    alone, together = {name: error_with(name) for name in layers}, error_with(*layers)
    model.train()
    batches = ((part,) for part in values.split(8))
    assert calibscope.sensitivity(model, table(layers), batches, tmp_path / "s.json") == pytest.approx(
        alone, rel=1e-3
    )
    assert calibscope.verify(model, table(layers), values).error == pytest.approx(together)
    assert alone["1"] > alone["input"] > alone["3"] > 0
    assert model[2].training
    assert not any(module._forward_hooks for module in model.modules())


def test_sensitivity_finds_the_layer_of_a_bfloat16_model_that_cannot_take_8_bits(tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.Linear(16, 16), nn.Linear(16, 4))
    with torch.no_grad():
        # An outlier channel that the next layer ignores.
        model[1].bias[0], model[2].weight[:, 0] = 200, 0
    model, values = model.bfloat16(), torch.randn(64, 8).bfloat16()
    with calibscope.capture(model, tmp_path / "a.h5") as dump:
        model(values)
    errors = calibscope.sensitivity(model, table(scales(dump)), values)
    assert errors.pop("1") > 10 * max(errors.values())


def test_a_dict_is_passed_as_keywords_and_outputs_can_be_chosen():
    class Heads(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.ReLU()

        def forward(self, first, second):
            return {"rounded": self.head(first), "exact": second}

    batch, chosen = {"second": torch.ones(2), "first": torch.full((2,), 0.8)}, table({"head": grid(1.0)})
    assert calibscope.verify(Heads(), chosen, batch, outputs="output[rounded]").error == pytest.approx(0.25)
    assert calibscope.verify(Heads(), chosen, batch, outputs="*exact*").error == 0


def test_a_model_that_works_in_place_does_not_spoil_the_batch():
    model, values = nn.Sequential(nn.LeakyReLU(0.5, inplace=True)), torch.tensor([[-4.0, 2.0]])
    assert calibscope.verify(model, table({"0": grid(1.0)}), values).error == 0
    assert values.tolist() == [[-4, 2]]
