"""Placement, smoothing, weights and bias correction."""

import json

import h5py
import numpy as np
import pytest
from harness import candidates, cli, parse, report, scales, warning_codes, warning_messages, write_dump
from kernel_dumps import CPU, activations, add_layer, weights
from scale_schema import exported


def write_model(path, seed=0):
    with h5py.File(path, "w", track_order=True) as file:
        add_layer(file, "rows", activations(seed + 1, outlier=1), "table")
        add_layer(file, "norm", activations(seed), "none")
        add_layer(file, "x", activations(seed), "input", weights(0), batches=2, scale_from="norm")
        add_layer(file, "conv", activations(seed + 2, outlier=1), "output", fused_into="relu")
        add_layer(file, "relu", activations(seed + 2, outlier=1).clip(0), "input", weights(2), macs=600)
        add_layer(file, "sum", activations(seed + 3, outlier=1), "output")
    return path


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.h5")


def quantized(*arguments):
    return [name for name, entry in scales(*arguments).items() if entry["type"] != "float"]


def test_compute_placement_quantizes_what_the_kernels_need(model):
    result = exported(model, *CPU)
    assert (result["version"], result["placement"], result["target"]) == (2, "compute", "onnxruntime-cpu")
    layers = result["layers"]
    assert layers["rows"] == {"type": "float", "weights": "int8"}
    assert layers["norm"] == {"type": "float"}
    assert (layers["x"]["type"], layers["x"]["method"], layers["x"]["weights"]) == ("uint8", "minmax", "int8")
    assert "scale_from" not in layers["x"]
    assert layers["conv"]["scale_from"] == "relu"
    assert [name for name in layers if "smoothing" in layers[name]] == ["x"]
    assert [name for name in layers if "channel_means" in layers[name]] == ["x", "relu"]
    assert [name for name in layers if "weights" in layers[name]] == ["rows", "x", "relu"]
    assert report("compare", model, *CPU)["warnings"] == []


def test_tensorrt_quantizes_inputs_alone(model):
    result = exported(model, "--target", "tensorrt", "--placement", "compute")
    assert (result["version"], result["target"]) == (1, "tensorrt")
    assert quantized(model, "--target", "tensorrt", "--placement", "compute") == ["x", "relu"]
    assert (result["layers"]["x"]["weights"], result["layers"]["x"]["zero_point"]) == ("int8", 0)
    assert quantized(model, "--placement", "compute") == ["x", "conv", "relu", "sum"]


@pytest.mark.parametrize("flags", [(), ("--target", "onnxruntime"), ("--target", "tensorrt")])
def test_the_new_attributes_change_nothing_unless_asked_for(model, flags):
    before = cli("calibrate", model, *flags)
    with h5py.File(model, "a") as file:
        del file["%weights"]
        for dataset in (dataset for layer in file.values() for dataset in layer.values()):
            for name in {"kernel_role", "kernel_axis", "macs"} & set(dataset.attrs):
                del dataset.attrs[name]
    after = cli("calibrate", model, *flags)
    assert (before.stdout, before.stderr) == (after.stdout, after.stderr)
    assert list(parse(before.stdout)) == ["format", "version", "layers"]


def test_an_override_outranks_the_placement(model):
    layers = scales(model, *CPU, "--override", "norm=uint8", "--override", "x=float")
    assert (layers["norm"]["type"], layers["norm"]["symmetric"]) == ("uint8", False)
    assert layers["x"] == {"type": "float"}
    assert scales(model, *CPU, "--override", "norm=uint8", "--override", "norm=float") == scales(model, *CPU)


def test_a_group_with_a_placed_member_is_quantized_and_not_smoothed(model):
    layers = scales(model, *CPU, "--group", "[nx]*")
    assert layers["norm"]["scale"] == layers["x"]["scale"]
    assert "smoothing" not in layers["x"]


def test_inspect_gives_each_layers_share_of_the_work(model):
    result = report("inspect", model)
    assert (result["skipped"], result["warnings"]) == ({}, [])
    shares = {name: layer["work_share"] for name, layer in result["layers"].items() if "work_share" in layer}
    assert shares == {"x": 0.25, "relu": 0.75}
    assert [result["layers"]["x"][key] for key in ("kernel_role", "kernel_axis", "macs")] == ["input", 2, 200]


def test_flags_with_a_pattern_set_layers_apart(model):
    flags = ("--smooth", "off", "--weights", "x=float", "--weights", "int8-full", "--bias-correction", "relu=off")
    result = exported(model, *CPU, *flags)
    assert result["version"] == 2
    assert [result["layers"][name]["weights"] for name in ("rows", "x", "relu")] == [
        "int8-full",
        "float",
        "int8-full",
    ]
    assert "channel_means" not in result["layers"]["relu"]
    assert exported(model, *CPU, "--smooth", "off", "--weights", "rows=float")["version"] == 1
    assert scales(model, "--weights", "relu=int8-full")["relu"]["weights"] == "int8-full"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--smooth", "relu=auto"), "shares its scale"),
        (("--smooth", "norm=0.5"), "stays float"),
        (("--smooth", "sum=0.5"), "no weights"),
        (("--smooth", "x=0.5", "--axis", "2"), "more than one scale"),
        (("--weights", "sum=float"), "not the input of a convolution"),
        (("--bias-correction", "sum=on"), "not the input of a convolution"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(model, flags, reason):
    assert reason in warning_messages(report("compare", model, *CPU, *flags))["recipe_not_applied"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--smooth", "1.5"),
        ("--smooth", "y=auto"),
        ("--weights", "int4"),
        ("--placement", "some"),
        ("--bias-correction", "1"),
    ],
)
def test_a_wrong_value_is_wrong_usage(model, flags):
    assert flags[1].split("=")[0] in cli("calibrate", model, *flags, status=2).stderr


def test_a_plain_dump_is_quantized_whole_with_a_warning(tmp_path):
    dump = write_dump(tmp_path / "plain.h5", {"x": activations(0)})
    assert scales(dump, *CPU) == scales(dump, "--type", "uint8", "--method", "minmax")
    message = warning_messages(report("compare", dump, *CPU))["recipe_needs_model"]
    assert "compute placement, smoothing and bias correction" in message
    assert "ONNX model" in message


@pytest.mark.parametrize(
    "spoil", [lambda r: r[:, 1:], lambda r: r[:1], lambda r: r[0], np.negative, lambda r: r * np.inf]
)
def test_unusable_weights_are_named_and_smooth_nothing(model, spoil):
    with h5py.File(model, "a") as file:
        rows, attributes = file["%weights/x"][:], dict(file["%weights/x"].attrs)
        del file["%weights/x"]
        file.create_dataset("%weights/x", data=spoil(rows)).attrs.update(attributes)
    assert warning_codes(report("compare", model, *CPU)) == {"weights_unusable": ["x"]}
    assert scales(model, *CPU) == scales(model, *CPU, "--smooth", "off")


def test_other_formats_refuse_smoothing(model):
    for name in ("csv", "onnxruntime", "onnxruntime-calibration", "aimet-2.0.0", "tensorrt", "ppq", "paddle"):
        result = cli("calibrate", model, *CPU, "--format", name, status=1)
        assert "--smooth off" in result.stderr
        assert result.stdout == ""
    assert "uint8" in cli("calibrate", model, *CPU, "--format", "csv", "--smooth", "off").stdout


def test_an_imported_entry_brings_its_factors(model, tmp_path):
    smoothed, plain = tmp_path / "smoothed.json", tmp_path / "plain.json"
    cli("calibrate", model, *CPU, "--smooth", 0.45, "-o", smoothed)
    cli("calibrate", model, *CPU, "--smooth", "off", "-o", plain)
    original = parse(smoothed.read_text())["layers"]["x"]
    for flags in (CPU, ()):
        entry = scales(model, *flags, "--import", smoothed)["x"]
        for key in ("smoothing", "alpha", "scale", "zero_point", "sqnr_db"):
            assert entry[key] == original[key]
    assert "smoothing" not in scales(model, *CPU, "--import", plain)["x"]
    assert "that is not applied" in cli("calibrate", model, "--import", smoothed).stderr
    assert cli("calibrate", model, *CPU, "--import", smoothed).stderr == ""

    compared = candidates(model, *CPU, "--import", smoothed, "--import", plain)
    assert "other smoothing factors" in compared["smoothed.json"]["error"]
    assert "without smoothing" in compared["plain.json"]["error"]
    assert "error" in candidates(model, "--import", smoothed)["smoothed.json"]
    alike = candidates(model, *CPU, "--smooth", 0.45, "--import", smoothed)
    assert alike["smoothed.json"]["sqnr_db"] == alike["minmax"]["sqnr_db"]

    unknown_axis = write_dump(tmp_path / "other.h5", {"x": activations(0)})
    assert "24 smoothing factors" in cli("calibrate", unknown_axis, "--import", smoothed, status=1).stderr


def test_a_saved_project_gives_the_same_scales(model, tmp_path):
    project = tmp_path / "work" / "p.calibscope"
    project.parent.mkdir()
    flags = (
        "--smooth",
        "x=0.65",
        "--weights",
        "rows=float",
        "--bias-correction",
        "relu=off",
        "--override",
        "norm=uint8",
    )
    first = cli("calibrate", model, *CPU, *flags, "--exclude-sample", 2, "--save-project", project).stdout
    assert cli("calibrate", project).stdout == first
    saved = parse(project.read_text())
    assert (saved["version"], saved["target"], saved["smoothing"]) == (2, "onnxruntime-cpu", "auto")
    assert saved["layers"]["x"] == {"smoothing": 0.65}
    assert warning_codes(report("compare", project, "--smooth", "off")) == {"own_recipe_kept": ["x"]}

    cli("calibrate", model, "--type", "int4", "--save-project", project)
    assert parse(project.read_text())["version"] == 1


def test_a_project_replaces_nothing_else(model, tmp_path):
    before = model.read_bytes()
    assert "not overwritten" in cli("calibrate", model, "--save-project", model, status=1).stderr
    assert model.read_bytes() == before
    cli("calibrate", model, "--save-project", "same", "-o", "./same", cwd=tmp_path, status=2)
    assert not (tmp_path / "same").exists()


def test_flags_drop_the_choices_that_they_leave_without_meaning(model, tmp_path):
    project = tmp_path / "p.calibscope"
    cli("calibrate", model, *CPU, "--smooth", "0.5", "--save-project", project)
    saved = parse(project.read_text())
    saved["layers"]["x"] = {"method": "manual", "manual": {"min": -3, "max": 4}}
    project.write_text(json.dumps(saved))
    assert scales(project, "--weights", "float")["x"]["max"] == 4
    for flags, loss in [(("--smooth", "0.8"), "manual range of x"), (("--placement", "all"), "scale from norm")]:
        result = cli("calibrate", project, *flags)
        assert loss in result.stderr
        assert parse(result.stdout)["layers"]["x"]["method"] == "minmax"


def test_a_summary_keeps_placement_and_work_and_says_what_it_lacks(model, tmp_path):
    project, summary = tmp_path / "p.calibscope", tmp_path / "model.calsum"
    cli("calibrate", model, *CPU, "--save-project", project)
    cli("summarize", project, "-o", summary)
    assert scales(summary, *CPU) == scales(model, *CPU, "--smooth", "off", "--bias-correction", "off")
    assert list(warning_codes(report("compare", summary, *CPU))) == ["recipe_needs_dump"]
    cli("summarize", write_model(tmp_path / "more.h5", 9), "-o", tmp_path / "more.calsum")
    assert report("inspect", summary, tmp_path / "more.calsum")["layers"]["x"]["macs"] == 400
    cli("summarize", write_dump(tmp_path / "plain.h5", {"x": activations(0)}), "-o", tmp_path / "plain.calsum")
    assert [path.read_bytes()[11] for path in (summary, tmp_path / "plain.calsum")] == [2, 1]


def test_findings_offer_smoothing_and_look_at_its_result(model):
    assert "To smooth: --smooth auto" in cli("diagnose", model, *CPU, "--smooth", "off").stdout
    assert "outlier_channels" not in cli("diagnose", model, *CPU, "--smooth", 0.9).stdout


@pytest.mark.parametrize(
    ("flags", "advice", "fallback"),
    [
        (CPU, "keep it float (ONNX Runtime on a CPU has no 16-bit integer kernels", "float"),
        (("--target", "tensorrt", "--placement", "compute"), "keep it float (TensorRT has no 16-bit", "float"),
        (("--target", "onnxruntime"), "use 16 bits (but ONNX Runtime on a CPU", "int16"),
        (("--target", "qualcomm", "--placement", "compute"), "use 16 bits there", "uint16"),
    ],
)
def test_the_fallback_suits_the_target(model, tmp_path, flags, advice, fallback):
    harm = tmp_path / "harm.json"
    harm.write_text('{"format": "calibscope-sensitivity", "version": 1, "layers": {"relu": {"error": 0.2}}}')
    assert advice in cli("diagnose", model, *flags, "--sensitivity", harm).stdout
    assert scales(model, *flags, "--sensitivity", harm, "--widen", 1)["relu"]["type"] == fallback


def test_compare_and_the_report_show_the_recipe(model):
    flags = (model, *CPU, "--smooth", 0.6)
    layers = report("compare", *flags)["layers"]
    assert (layers["x"]["alpha"], layers["x"]["weights"], layers["x"]["bias_correction"]) == (0.6, "int8", True)
    assert layers["norm"] == {"candidates": [], "float_by_placement": True}
    for command in ("compare", "report"):
        text = cli(command, *flags).stdout
        assert "smoothed with alpha 0.6, int8 weights, bias correction" in text
        assert "float by placement, int8 weights" in text
