"""--max-error and --max-fallback."""

import json

import numpy as np
import pytest
from harness import cli
from important import values, write_layers
from scale_schema import exported

CPU = ("--target", "onnxruntime-cpu", "--method", "minmax")
X = values(0, (4, 10, 100))
# The importance and the work of each. For its work, b takes the most error away, then a, d and c.
LAYERS = {"a": (1.0, 500), "b": (0.5, 100), "c": (0.001, 100), "d": (0.1, 300)}


def write_model(path, layers=LAYERS, **more):
    roles = {
        name: {"kernel_role": "input", "macs": macs, **more.get(name, {})} for name, (_, macs) in layers.items()
    }
    return write_layers(path, {name: (X, np.full_like(X, item[0])) for name, item in layers.items()}, 1, roles)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "a.h5")


def types(result):
    return {name: entry["type"] for name, entry in result["layers"].items() if "8" not in entry["type"]}


def test_the_curve_takes_the_most_error_for_the_least_work_first(model):
    result = exported(model, *CPU, "--max-fallback", "0")
    curve, unit = result["planner"]["curve"], result["layers"]["a"]["predicted_error"]
    assert [point["layers"] for point in curve] == [[], ["b"], ["a"], ["d"], ["c"]]
    assert [point["fallback_share"] for point in curve] == pytest.approx([0, 0.1, 0.6, 0.9, 1])
    left = np.sqrt([1.601, 1.101, 0.101, 0.001, 0])
    assert [point["predicted_error"] for point in curve] == pytest.approx(unit * left, rel=0.005)
    assert types(result) == {}


@pytest.mark.parametrize(
    ("share", "layers"), [("0.1", "b"), ("10%", "b"), ("9 %", ""), ("60%", "ba"), ("0.45", "bd"), ("50%", "bdc")]
)
def test_a_share_is_filled_and_never_exceeded(model, share, layers):
    result = exported(model, *CPU, "--max-fallback", share)
    assert result["planner"]["fallback_layers"] == list(layers)
    assert types(result) == dict.fromkeys(layers, "float")


def test_an_error_is_met_at_the_first_point_within_it(model):
    for index, point in enumerate(exported(model, *CPU, "--max-fallback", "0")["planner"]["curve"]):
        result = exported(model, *CPU, "--max-error", point["predicted_error"] * 1.001)
        assert result["planner"]["fallback_layers"] == list("badc"[:index])
        assert result["predicted_error"] == pytest.approx(point["predicted_error"])


def test_an_error_that_cannot_be_met_exits_with_3_and_still_writes(model, tmp_path):
    flags = "--max-error", "1e-6", "--max-fallback", "10%", "-o", tmp_path / "s.json"
    assert "cannot be met within --max-fallback" in cli("calibrate", model, *CPU, *flags, status=3).stderr
    assert types(json.loads((tmp_path / "s.json").read_text())) == {"b": "float"}


def test_without_a_target_layers_go_to_16_bits_and_work_is_counted_in_values(tmp_path):
    layers = {"large": (np.tile(X, 3), np.ones((4, 10, 300))), "small": (X, np.ones_like(X))}
    result = exported(write_layers(tmp_path / "a.h5", layers), "--method", "minmax", "--max-fallback", "0.3")
    assert types(result) == {"small": "int16"}
    assert result["planner"]["fallback_share"] == 0.25
    assert result["predicted_error"] == pytest.approx(result["planner"]["curve"][1]["predicted_error"])


def test_choices_by_hand_are_kept_and_count_against_the_share(model):
    result = exported(model, *CPU, "--override", "b=uint6", "--override", "d=float", "--max-fallback", "0.45")
    assert types(result) == {"b": "uint6", "c": "float", "d": "float"}
    assert result["planner"]["curve"][0]["fallback_share"] == pytest.approx(0.3)
    assert "already put 30" in cli("calibrate", model, *CPU, "--override=d=float", "--max-fallback=0.1").stderr


def test_a_group_moves_as_one(model):
    result = exported(model, *CPU, "--group", "[bc]", "--max-fallback", "0.2")
    assert types(result) == {"b": "float", "c": "float"}


def test_a_convolution_leaves_with_its_output_and_is_counted_once(tmp_path):
    output = {"kernel_role": "output", "producer_input": "a", "producer_macs": 600}
    path = write_model(tmp_path / "a.h5", {"a": (0.1, 600), "out": (1.0, 0), "c": (0.01, 400)}, out=output)
    curve = exported(path, *CPU, "--max-fallback", "0")["planner"]["curve"]
    assert [point["layers"] for point in curve] == [[], ["out"], ["a"], ["c"]]
    assert [point["fallback_share"] for point in curve] == pytest.approx([0, 0.6, 0.6, 1], abs=1e-5)


def test_a_new_budget_replaces_the_plan_of_a_project(model, tmp_path):
    project = tmp_path / "a.calibscope"
    first = exported(model, *CPU, "--override", "c=float", "--max-fallback", "0.7", "--save-project", project)
    assert exported(project)["layers"] == first["layers"]
    assert set(types(first)) == set("abc")
    assert set(types(exported(project, "--max-fallback", "0.2"))) == set("bc")


@pytest.mark.parametrize("flag", ["--max-fallback=10", "--max-fallback=-1%", "--max-error=nan", "--max-error=low"])
def test_a_faulty_budget_is_refused(model, flag):
    assert f"{flag.partition('=')[0]} takes a number" in cli("calibrate", model, flag, status=2).stderr


def test_a_budget_needs_a_prediction(tmp_path):
    path = write_layers(tmp_path / "plain.h5", {"x": (X, None)})
    assert "plain.h5 has no usable importance" in cli("calibrate", path, "--max-error=0.1", status=2).stderr
