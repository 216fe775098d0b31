"""Traces as files, and imports in their own scheme."""

import json

import numpy as np
import pytest
from harness import candidates, cli, report, scales, warning_codes, write_dump


@pytest.fixture
def dump(tmp_path):
    random = np.random.default_rng(0)
    return write_dump(
        tmp_path / "acts.h5", {name: random.laplace(1, size=(8, 500)).astype("f4") for name in "xyz"}
    )


def write_trace(path, *rows, weights=None):
    """A row has a name, and the SQNR before it, at it and of its own rounding."""
    layers = {
        name: {"input_sqnr_db": before, "accumulated_sqnr_db": at, "local_sqnr_db": local, "order": order}
        for order, (name, before, at, local) in enumerate(rows)
    }
    trace = {"format": "calibscope-trace", "version": 1, "model": "q.onnx", "outputs": [rows[-1][0]]}
    path.write_text(json.dumps(trace | {"layers": layers, "weights": weights or {}}))
    return path


def traced(dump, trace):
    return [item for item in report("diagnose", dump, "--trace", trace)["findings"] if "q.onnx" in item["message"]]


@pytest.mark.parametrize(("output", "severity"), [(20, "serious"), (30, "warning"), (40, "hint")])
def test_the_output_decides_how_serious_a_jump_is(dump, tmp_path, output, severity):
    rows = ("z", None, 40, 40), ("not dumped", 40, 12, 12.5), ("x", 12, output, None)
    (jump,) = traced(dump, write_trace(tmp_path / "t.json", *rows))
    assert (jump["code"], jump["severity"], jump["layers"]) == ("error_jump", severity, ["not dumped"])
    assert "falls from 40.0 to 12.0 dB in not dumped: the cause is this tensor's own scale" in jump["message"]


def test_a_slow_decline_is_no_jump(dump, tmp_path):
    assert (
        traced(dump, write_trace(tmp_path / "t.json", ("x", None, 30, 30), ("y", 30, 25, 30), ("z", 25, 20, 30)))
        == []
    )


def test_a_jump_without_a_cause_must_be_steeper(dump, tmp_path):
    assert traced(dump, write_trace(tmp_path / "t.json", ("x", 29, 20, 40))) == []
    assert "amplifies" in traced(dump, write_trace(tmp_path / "t.json", ("x", 29, 10, 40)))[0]["message"]


def test_weights_that_have_a_scale_for_each_channel_get_other_advice(dump, tmp_path):
    weights = {"w": {"sqnr_db": 15, "layer": "y", "layer_sqnr_db": 14, "channels": 8, "scales": 8}}
    jump, weight = traced(
        dump, write_trace(tmp_path / "t.json", ("x", None, 40, 40), ("y", 40, 13, 38), weights=weights)
    )
    assert "the cause is the weight w," in jump["message"]
    assert "give it more bits" in weight["message"]


def test_a_trace_of_another_model_or_a_broken_one_is_refused(dump, tmp_path):
    for row, cause in (
        (("other", None, 5, 5), "from another model"),
        (("x", None, "5", 5), "x.accumulated_sqnr_db"),
    ):
        message = cli("diagnose", dump, "--trace", write_trace(tmp_path / "t.json", row), status=1).stderr
        assert "t.json cannot be read as a trace" in message
        assert cause in message


def test_a_project_keeps_its_trace_and_opens_without_it(dump, tmp_path):
    trace, project = write_trace(tmp_path / "t.json", ("x", 40, 5, 5)), tmp_path / "p.calibscope"
    cli("calibrate", dump, "--trace", trace, "--save-project", project)
    assert "error_jump" in cli("diagnose", project).stdout
    assert "falls from 40.0 to 5.0 dB" in cli("report", project).stdout
    trace.unlink()
    assert "side_file_failed" in warning_codes(report("diagnose", project))


@pytest.fixture
def imported(dump, tmp_path):
    file = tmp_path / "theirs.json"
    cli("calibrate", dump, "--method", "minmax", "--asymmetric", "--override", "z=uint16", "-o", file)
    return file


@pytest.mark.parametrize(("layer", "kind"), [("x", "int8"), ("z", "uint16")])
def test_methods_are_compared_in_the_imports_scheme(dump, imported, layer, kind):
    found = candidates(dump, "--import", imported, layer=layer)
    assert {(item["type"], item["symmetric"]) for item in found.values()} == {(kind, False)}
    assert (
        found["theirs.json"]["scale"]
        == found["minmax"]["scale"]
        == scales(dump, "--import", imported)[layer]["scale"]
    )


def test_an_asymmetric_import_is_never_called_symmetric(dump, imported):
    assert "Scheme: int8 asymmetric." in cli("compare", dump, "--import", imported).stdout
    assert "int8 symmetric" not in cli("report", dump, "--import", imported).stdout
    assert report("diagnose", dump, "--import", imported)["warnings"] == []
    asked = cli("compare", dump, "--import", imported, "--symmetric").stdout
    assert "Scheme: int8 symmetric, but int8 asymmetric in theirs.json." in asked
    assert "uint16 asymmetric." in asked
