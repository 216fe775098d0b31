"""ONNX, PyTorch and calibscope-cli clip at the same ends."""

import networks
import numpy as np
import pytest
import torch
from harness import scales, write_dump
from networks import grid, node, table

import calibscope


@pytest.fixture
def negation(tmp_path):
    """Of the tensor "x", which the product makes ONNX Runtime quantize."""
    nodes, weights = [node("MatMul", "x w", "y")], {"w": np.float32([[-1]])}
    return networks.save(tmp_path / "m.onnx", nodes, {"x": ["n", 1]}, {"y": ["n", 1]}, weights)


def errors_of(model, entry, values):
    """With ONNX and with PyTorch."""
    module = torch.nn.Sequential(torch.nn.Identity())
    return [
        calibscope.sensitivity(model, table({"x": entry}), values)["x"],
        calibscope.sensitivity(module, table({"0": entry}), torch.from_numpy(values))["0"],
    ]


@pytest.mark.parametrize(
    ("entry", "floor", "ceiling"),
    [
        (grid(1, qmin=-127, qmax=127), -127, 127),
        (grid(1, qmin=-128, qmax=127), -128, 127),
        (grid(1), -128, 127),
        (grid(1, 5, qmin=-128, qmax=127), -133, 122),
        (grid(1, 5, "uint8"), -5, 250),
        (grid(1, kind="int16", qmin=-32767, qmax=32767), -32767, 32767),
    ],
)
def test_sensitivity_clips_at_the_ends_in_the_scale_file(negation, entry, floor, ceiling):
    for end in (floor, ceiling):
        assert errors_of(negation, entry, np.float32([[end]])) == [0, 0]
        assert errors_of(negation, entry, np.float32([[2 * end]])) == [0.5, 0.5]


@pytest.mark.parametrize(("flags", "floor"), [([], -127), (["--full-range"], -128)])
def test_sensitivity_has_the_floor_that_calibscope_chose(negation, tmp_path, flags, floor):
    entry = scales(write_dump(tmp_path / "a.h5", {"x": networks.normal(99, 1)}), *flags)["x"]
    below = np.float32([[2 * floor * entry["scale"]]])
    assert errors_of(negation, entry, below) == pytest.approx([0.5, 0.5], rel=1e-6)


def test_a_qdq_model_saturates_one_step_below_a_symmetric_grid(negation, tmp_path):
    """QuantizeLinear has no qmin, and uses the whole type."""
    calibscope.apply(negation, table({"x": grid(1, qmin=-127, qmax=127)}), tmp_path / "q.onnx", weights="float")
    for optimize in (False, True):
        found = networks.run(tmp_path / "q.onnx", {"x": np.float32([[-999], [999]])}, optimize=optimize)
        assert (-found).ravel().tolist() == [-128, 127]
