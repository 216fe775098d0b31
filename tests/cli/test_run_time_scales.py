"""Scales per token, MX and NVFP4."""

import json

import h5py
import numpy as np
import pytest
from harness import candidates, cli, report, scales, warning_codes, write_dump
from important import importance_for, write_layers
from run_time_scales import SCHEMES, activations, mse, rounded
from scale_schema import exported

# One value that is rounded otherwise would move the mean by far more.
EXACTLY = {"rel": 1e-12}


@pytest.fixture
def dump(tmp_path):
    return write_dump(tmp_path / "acts.h5", {"x": activations()})


@pytest.mark.parametrize("flags", SCHEMES)
def test_errors_are_those_of_the_definition(tmp_path, flags):
    # 100 channels leave a short last block.
    x = activations((4, 12, 100))
    importance = importance_for(x)
    path = write_layers(tmp_path / "acts.h5", {"x": (x, importance)}, batches=2)
    document = exported(path, *flags.split(), "-o", "-")
    entry = document["layers"]["x"]
    assert (document["version"], entry["dynamic"], "scale" in entry) == (2, True, False)
    assert entry["mse"] == pytest.approx(mse(x, entry), **EXACTLY)
    weighted = np.mean(importance * (rounded(x, entry).astype(float) - x) ** 2)
    assert entry["predicted_error"] == pytest.approx(np.sqrt(weighted), **EXACTLY)

    (tmp_path / "scales.json").write_text(json.dumps(document))
    imported = scales(path, "--import", tmp_path / "scales.json")["x"]
    assert imported["mse"] == pytest.approx(entry["mse"], **EXACTLY)
    cli("calibrate", path, *flags.split(), "--save-project", tmp_path / "plan.calibscope")
    assert scales(tmp_path / "plan.calibscope")["x"] == pytest.approx(entry)


@pytest.mark.parametrize("flags", ["--dynamic", "--type mxfp4", "--type nvfp4"])
@pytest.mark.parametrize(("shape", "chunks"), [((6, 9, 96), (4, 2, 20)), ((3, 4, 40_000), None)])
def test_rows_that_the_storage_cuts_are_put_together(tmp_path, flags, shape, chunks):
    x = activations(shape)
    path = write_layers(tmp_path / "acts.h5", {"x": (x, importance_for(x))}, chunks=chunks)
    entry = scales(path, *flags.split(), "--exclude-sample", 2, "--threads", 4)["x"]
    kept, importance = np.delete(x, 2, 0), np.delete(importance_for(x), 2, 0)
    assert entry["mse"] == pytest.approx(mse(kept, entry), **EXACTLY)
    weighted = np.mean(importance * (rounded(kept, entry).astype(float) - kept) ** 2)
    assert entry["predicted_error"] == pytest.approx(np.sqrt(weighted), **EXACTLY)


def test_rows_may_differ_in_length_and_lack_values(tmp_path):
    parts = [activations((2, 4, 50)), activations((2, 4, 70), 1)]
    path = write_dump(tmp_path / "acts.h5", {"x/batch_0": parts[0], "x/batch_1": parts[1]})
    holed = activations()
    with h5py.File(path, "a") as file:
        file.create_dataset("y", holed.shape, "f4", chunks=(4, 12, 40))[..., :80] = holed[..., :80]
        holed[3, 3, 3], holed[2, 2, 2] = np.nan, np.inf
        file["z"] = holed
    entries = scales(path, "--dynamic")
    pooled = np.average([mse(part, entries["x"]) for part in parts], weights=[50, 70])
    assert entries["x"]["mse"] == pytest.approx(pooled, **EXACTLY)
    assert entries["y"]["mse"] == pytest.approx(mse(activations()[..., :80], entries["y"]), **EXACTLY)
    finite = np.nan_to_num(holed, posinf=0)
    assert entries["z"]["mse"] == pytest.approx(
        mse(finite, entries["z"]) * holed.size / (holed.size - 2), **EXACTLY
    )


def test_a_row_past_the_limit_is_refused(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": np.ones(2**23 + 1, np.float16)}, compression="gzip")
    assert "need whole rows, and x would need more than" in cli("calibrate", path, "--dynamic", status=1).stderr


def test_the_floor_rule_clips_and_the_ceiling_does_not(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": np.tile(np.float32([7.5, 1, 1, 1]), (4, 8))})
    floor, ceil = (scales(path, "--type", "mxfp4", "--mx-scale", rule)["x"] for rule in ("floor", "ceil"))
    assert (floor["clipped"], floor["mse"]) == (0.25, 1.5**2 / 4)
    assert (ceil["clipped"], ceil["mse"]) == (0, 0.5**2 / 4)


def test_our_methods_calibrate_the_global_scale(dump):
    x, found = activations(), candidates(dump, "--type", "nvfp4")
    assert list(found) == ["minmax", "kl", "percentile", "mse"]
    assert found["minmax"]["global_scale"] == np.abs(x).max() / np.float32(2688)
    for candidate in found.values():
        assert candidate["global_scale"] == np.float32(candidate["max"]) / np.float32(2688)
        assert candidate["mse"] == pytest.approx(mse(x, candidate), **EXACTLY)
    assert "own methods" in candidates(dump, "--type", "nvfp4", "--method", "kl-nvidia")["kl-nvidia"]["error"]


def test_groups_share_only_a_global_scale(tmp_path):
    layers = {"a": activations(), "b": activations(seed=1)}
    path = write_dump(tmp_path / "acts.h5", layers)
    for flags in (["--type", "nvfp4"], ["--dynamic"]):
        entries = scales(path, *flags, "--group", "*")
        assert entries["a"].get("global_scale") == entries["b"].get("global_scale")
        for name, x in layers.items():
            assert entries[name]["dynamic"]
            assert entries[name]["mse"] == pytest.approx(mse(x, entries[name]), **EXACTLY)


def test_held_out_data_gets_scales_of_its_own(dump, tmp_path):
    other = 50 * activations((3, 7, 96), 1)
    entry = scales(dump, "--dynamic", "--held-out", write_dump(tmp_path / "other.h5", {"x": other}))["x"]
    assert entry["held_out"]["mse"] == pytest.approx(mse(other, entry), **EXACTLY)


def test_a_layer_may_be_dynamic_beside_static_ones(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"a": activations(), "x": activations()})
    entries = scales(path, "--method", "kl", "--override", "x=mxfp8")
    assert [(entry["method"], "scale" in entry) for entry in entries.values()] == [("kl", True), ("minmax", False)]
    assert list(candidates(path, "--override", "x=mxfp8")) == ["minmax"]
    assert "per 32 values" in cli("compare", path, "--override", "x=mxfp8").stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--dynamic --method mse", "nothing to calibrate"),
        ("--dynamic --axis 1", "excludes"),
        ("--type mxfp4 --block 16", "a fixed block size"),
        ("--type nvfp4 --asymmetric", "no zero point"),
        ("--dynamic --power-of-two", "Only a static scale"),
        ("--type mxfp4 --mx-scale up", "floor or ceil"),
    ],
)
def test_senseless_flags_are_refused(dump, flags, complaint):
    assert complaint in cli("calibrate", dump, *flags.split(), status=2).stderr


@pytest.mark.parametrize("name", ["csv", "onnxruntime", "aimet-2.0.0", "tensorrt", "ppq", "paddle"])
def test_other_formats_name_the_flag_that_turns_them_off(dump, name):
    assert "--dynamic" in cli("calibrate", dump, "--dynamic", "--format", name, status=1).stderr
    assert "--type" in cli("calibrate", dump, "--type", "nvfp4", "--format", name, status=1).stderr


def test_a_project_can_be_made_static_again(dump, tmp_path):
    cli("calibrate", dump, "--dynamic", "--save-project", tmp_path / "plan.calibscope")
    assert json.loads((tmp_path / "plan.calibscope").read_text())["version"] == 2
    assert scales(tmp_path / "plan.calibscope", "--no-dynamic") == scales(dump)


def test_a_summary_file_cannot_measure_them(dump, tmp_path):
    cli("summarize", dump, "-o", tmp_path / "acts.calsum")
    assert "needs the dump" in cli("calibrate", tmp_path / "acts.calsum", "--dynamic", status=1).stderr


def test_static_scales_along_samples_or_tokens_are_warned_of(dump):
    for flags, is_tied in (("--block 32", True), ("--axis 1", True), ("--axis -1", False), ("--dynamic", False)):
        assert ("static_blocks" in warning_codes(report("compare", dump, *flags.split()))) == is_tied
    assert "--dynamic, or --type mxfp8" in cli("calibrate", dump, "--block", 32).stderr


@pytest.mark.parametrize("flags", ["--dynamic", "--type mxfp4"])
def test_ignored_masks_still_set_the_scales(tmp_path, flags):
    x = activations()
    x[..., -4:] = -1e9
    entry = scales(write_dump(tmp_path / "acts.h5", {"x": x}), "--ignore-masks", *flags.split())["x"]
    assert entry["mse"] == pytest.approx(np.mean((rounded(x, entry).astype(float) - x)[..., :-4] ** 2), **EXACTLY)


def test_a_tied_layer_takes_run_time_scales_itself(tmp_path):
    layers = dict.fromkeys(("relu", "pool"), (activations(), None))
    path = write_layers(tmp_path / "acts.h5", layers, attributes={"pool": {"scale_from": "relu"}})
    for pattern, types in (("pool", ["int8", "mxfp8"]), ("*", ["mxfp8", "mxfp8"])):
        project = tmp_path / "plan.calibscope"
        entries = scales(path, "--override", f"{pattern}=mxfp8", "--save-project", project)
        assert [entry["type"] for entry in entries.values()] == types
        assert scales(project) == entries


@pytest.mark.parametrize("flags", ["--dynamic", "--type mxfp4"])
def test_an_import_of_them_can_be_widened(tmp_path, flags):
    x, file = activations(), tmp_path / "theirs.json"
    path = write_layers(tmp_path / "acts.h5", {"x": (x, importance_for(x))})
    cli("calibrate", path, *flags.split(), "-o", file)
    least = 0.99 * json.loads(file.read_text())["predicted_error"]
    for widening in (["--override", "x=int16"], ["--max-error", least]):
        entry = scales(path, "--import", file, *widening)["x"]
        assert (entry["type"], "dynamic" in entry) == ("int16", flags == "--dynamic")
    assert "are used unchanged" in cli("calibrate", path, "--import", file, "--no-dynamic").stderr


def test_no_error_is_credited_to_a_method_that_did_not_run(tmp_path):
    path = write_layers(tmp_path / "acts.h5", {"x": (activations(), importance_for(activations()))})
    assert "nothing to calibrate" in cli("compare", path, "--dynamic", "--method", "mse", status=2).stderr
    methods = report("compare", path, "--override", "x=mxfp8")["methods"]
    assert [score["method"] for score in methods if "predicted_error" in score] == ["minmax"]
