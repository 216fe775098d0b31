"""The predicted error, against its definition in NumPy."""

import json

import h5py
import numpy as np
import pytest
from harness import SAMPLES, candidates, cli, report, scales, warning_codes, warning_messages
from important import defined_error, importance_for, values, write_layers
from scale_schema import exported

X, Y = values(0), values(1) * 5
OF_X, OF_Y = importance_for(X), importance_for(Y, 1)
KINDS = {
    "laplace": X,
    "relu": X.clip(0),
    "float16": X.astype(np.float16).astype(np.float32),
    "few values": np.rint(X * 3) / np.float32(7),
    "offset": X / 10 + 20,
    "spike": np.where(np.arange(X.size).reshape(X.shape) == 5, np.float32(900), X),
    "tiny": X * np.float32(1e-9),
    "huge": X * np.float32(1e9),
}


def near(expected):
    return pytest.approx(expected, rel=0.02)


@pytest.fixture
def dump(tmp_path):
    return write_layers(tmp_path / "a.h5", {"x": (X, OF_X), "y": (Y, OF_Y)}, batches=4)


@pytest.mark.parametrize("number_type", ["int8", "uint8", "int6", "uint4", "int2"])
@pytest.mark.parametrize("method", ["minmax", "percentile", "output-mse"])
def test_it_is_within_two_percent_of_its_definition(tmp_path, number_type, method):
    layers = {name: (x, importance_for(x) / np.mean(x**2)) for name, x in KINDS.items()}
    result = exported(write_layers(tmp_path / "a.h5", layers), "--type", number_type, "--method", method)
    expected = {name: defined_error(*layers[name], entry) for name, entry in result["layers"].items()}
    assert {name: entry["predicted_error"] for name, entry in result["layers"].items()} == near(expected)
    assert result["predicted_error"] == near(np.linalg.norm(list(expected.values())))


def test_exact_and_per_channel_figures_are_measured(dump):
    for entry in candidates(dump, "--exact").values():
        grid = {**entry, "qmin": -128, "qmax": 127}
        assert entry["predicted_error"] == pytest.approx(defined_error(X, OF_X, grid), rel=1e-5)
    entry = scales(dump, "--axis", "1")["x"]
    assert entry["predicted_error"] == pytest.approx(defined_error(X, OF_X, entry), rel=1e-5)


def test_importance_is_no_layer_and_changes_no_other_methods_scale(dump, tmp_path):
    plain = write_layers(tmp_path / "plain.h5", {"x": (X, None), "y": (Y, None)}, batches=4)
    with_it, without = candidates(dump), candidates(plain)
    assert list(report("inspect", dump)["layers"]) == ["x", "y"]
    assert list(with_it) == [*without, "output-mse"]
    assert all(entry.items() < with_it[method].items() for method, entry in without.items())
    assert "predicted" not in cli("calibrate", plain).stdout


def test_bfloat16_and_a_file_of_its_own(tmp_path):
    bits = (OF_X.view(np.uint32) >> 16).astype(np.uint16)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("of_x/batch_0", data=bits).attrs.update(importance_of="x", dtype="bfloat16")
    entry = scales(write_layers(tmp_path / "a.h5", {"x": (X, None)}), tmp_path / "b.h5")["x"]
    assert entry["predicted_error"] == near(defined_error(X, OF_X, entry))


def test_no_bit_depends_on_threads_chunks_or_shards(tmp_path):
    x = values(2, (12, 64, 3000))
    importance = importance_for(x)

    def figures(*arguments):
        return {name: (item["scale"], item["predicted_error"]) for name, item in candidates(*arguments).items()}

    whole = write_layers(tmp_path / "whole.h5", {"x": (x, importance)})
    chunked = write_layers(tmp_path / "chunked.h5", {"x": (x, importance)}, 3, chunks=(3, 7, 1100))
    shards = [tmp_path / f"{part}.calsum" for part in range(3)]
    for part, shard in enumerate(shards):
        dump = write_layers(shard.with_suffix(".h5"), {"x": (x[part::3], importance[part::3])})
        cli("summarize", dump, "-o", shard)
    cli("summarize", *reversed(shards), "-o", tmp_path / "merged.calsum")
    expected = figures(whole, "--threads", "1")
    for arguments in ([whole, "--threads", "5"], [chunked], shards, [tmp_path / "merged.calsum"]):
        assert figures(*arguments) == expected


def test_only_a_summary_with_importance_has_version_3(dump, tmp_path):
    plain = write_layers(tmp_path / "plain.h5", {"x": (X, None)})
    for source, version in ((plain, 1), (dump, 3)):
        cli("summarize", source, "-o", source.with_suffix(".calsum"))
        assert int.from_bytes(source.with_suffix(".calsum").read_bytes()[11:15], "little") == version


def test_excluded_samples_and_non_finite_values_do_not_count(tmp_path):
    x, importance = X.copy(), OF_X.copy()
    importance[3] *= 1000
    x[0, 0, :50], importance[0, 0, :50] = np.nan, np.nan
    entry = scales(write_layers(tmp_path / "a.h5", {"x": (x, importance)}, 2), "--exclude-sample", "3")["x"]
    assert entry["predicted_error"] == near(defined_error(np.delete(x, 3, 0), np.delete(importance, 3, 0), entry))


def test_a_smoothed_layer_is_judged_after_its_factors(tmp_path):
    x = X * np.where(np.arange(24) == 5, np.float32(40), np.float32(1))[:, None]
    roles = {"x": {"kernel_role": "input", "kernel_axis": 1, "macs": 100}}
    path = write_layers(tmp_path / "a.h5", {"x": (x, OF_X)}, 2, roles)
    with h5py.File(path, "a") as file:
        file.create_dataset("%weights/x", data=np.ones((4, 24))).attrs.update(weights_of="x", weight_count=48)
    plain, entry = (scales(path, "--target", "onnxruntime-cpu", "--smooth", how)["x"] for how in ("off", "0.8"))
    factors = np.float32(entry["smoothing"])[:, None]
    assert entry["method"] == "output-mse"
    assert entry["predicted_error"] == near(defined_error(x / factors, OF_X * factors**2, entry))
    assert entry["predicted_error"] < plain["predicted_error"] / 2


def test_each_layer_of_a_group_has_its_own_error_under_the_common_scale(dump):
    result = exported(dump, "--group", "*", "--method", "output-mse", "--type", "int4")
    x, y = result["layers"].values()
    errors = [defined_error(X, OF_X, x), defined_error(Y, OF_Y, y)]
    assert x["scale"] == y["scale"]
    assert [x["predicted_error"], y["predicted_error"]] == near(errors)
    grids = [{**x, "scale": x["scale"] * factor} for factor in np.geomspace(0.3, 3, 21)]
    least = min(np.hypot(defined_error(X, OF_X, grid), defined_error(Y, OF_Y, grid)) for grid in grids)
    assert result["predicted_error"] == near(least)


def test_tied_layers_are_rounded_once(tmp_path):
    layers = {"x": (X, OF_X), "view": (X, OF_X), "conv": (Y, OF_Y), "relu": (Y.clip(0), OF_Y)}
    ties = {"view": {"scale_from": "x"}, "conv": {"fused_into": "relu"}}
    result = exported(write_layers(tmp_path / "a.h5", layers, attributes=ties), "--type", "uint8")
    x, relu = (defined_error(*layers[name], result["layers"][name]) for name in ("x", "relu"))
    assert [entry["predicted_error"] for entry in result["layers"].values()] == near([x, 0, 0, relu])
    assert result["predicted_error"] == near(np.hypot(x, relu))


def changed(value):
    importance = OF_X.copy()
    importance[7, 3, 9] = value
    return importance


@pytest.mark.parametrize(
    ("importance", "cause"),
    [
        (OF_X[:, :5], "but its values are"),
        (OF_X.astype(np.int16), "holds integers"),
        *((changed(value), "negative, not finite") for value in (-1e-3, np.nan, np.inf)),
    ],
)
def test_a_layer_calibrates_without_faulty_importance(tmp_path, importance, cause):
    path = write_layers(tmp_path / "a.h5", {"x": (X, importance), "y": (Y, OF_Y)})
    warned = report("diagnose", path)
    assert warning_codes(warned) == {"importance_unusable": ["x"], "prediction_partial": ["x"]}
    assert cause in warning_messages(warned)["importance_unusable"]
    result = exported(path, "--method", "output-mse")
    assert result["layers"]["x"]["scale"] == scales(path, "--method", "mse")["x"]["scale"]
    assert "predicted_error" not in result["layers"]["x"]
    assert result["predicted_error"] == result["layers"]["y"]["predicted_error"]
    assert result["unpredicted_layers"] == 1


def test_batches_with_importance_stand_for_those_without(dump):
    with h5py.File(dump, "a") as file:
        del file["%importance/x/batch_3"]
    entry = scales(dump, "--method", "minmax")["x"]
    assert entry["predicted_error"] == near(defined_error(X[:6], OF_X[:6], entry))
    assert warning_codes(report("compare", dump)) == {"importance_partial": ["x"]}


def test_output_mse_says_that_it_lacks_importance(tmp_path):
    path = write_layers(tmp_path / "a.h5", {"x": (X, None)})
    assert warning_codes(report("diagnose", path, "--method", "output-mse")) == {"importance_missing": ["x"]}


@pytest.mark.parametrize("number_type", ["int8", "uint8", "uint4"])
def test_output_mse_has_the_least_predicted_error(tmp_path, number_type):
    # The model ignores the long tail, which the other methods make room for.
    x = np.where(X < 0, 4 * X, X)
    path = write_layers(tmp_path / "a.h5", {"x": (x, OF_X * (x > 0))})
    methods = "minmax", "mse", "output-mse", "output-mse:headroom=0"
    *others, usual, least = (
        exported(path, "--type", number_type, "--method", method)["predicted_error"] for method in methods
    )
    assert least < 0.8 * min(others)
    assert least <= usual < min(others)


def test_damping_keeps_massive_values_that_have_no_gradient(tmp_path):
    x, importance = X.copy(), OF_X.copy()
    x[..., 0], importance[..., 0] = 300, 0
    path = write_layers(tmp_path / "a.h5", {"x": (x, importance)})
    damped, undamped = (exported(path, "--method", f"output-mse{how}") for how in ("", ":damping=1e-6"))
    assert damped["layers"]["x"]["max"] > 200 > 20 > undamped["layers"]["x"]["max"]
    assert undamped["predicted_error"] < damped["predicted_error"]
    assert undamped["prediction_unreliable"]
    assert undamped["layers"]["x"]["prediction_unreliable"]
    assert "%?" in cli("compare", path, "--method", "output-mse:damping=1e-6").stdout
    assert "prediction_unreliable" not in exported(path, "--method", "minmax")


@pytest.mark.parametrize("number_type", ["int8", "uint8", "uint6"])
def test_headroom_gives_the_range_that_suits_larger_values(tmp_path, number_type):
    importance = np.ones_like(X)
    path = write_layers(tmp_path / "a.h5", {"x": (X, importance)})
    tight, usual, wide = (
        scales(path, "--type", number_type, "--method", f"output-mse{how}")["x"]
        for how in (":headroom=0", "", ":headroom=1")
    )
    assert tight["scale"] == pytest.approx(scales(path, "--type", number_type)["x"]["scale"], rel=0.02)
    assert tight["scale"] < usual["scale"] <= wide["scale"]
    assert defined_error(X * 1.25, importance, usual) < defined_error(X * 1.25, importance, tight)


def test_a_sensitivity_file_gives_a_coarse_prediction(tmp_path):
    path = write_layers(tmp_path / "a.h5", {"x": (X, None), "y": (Y, None)})
    measured = {"x": {"error": 0.03}, "y": {"error": 0.04, "type": "int8", "scale": 0.5, "zero_point": 0}}
    file = tmp_path / "harm.json"
    file.write_text(json.dumps({"format": "calibscope-sensitivity", "version": 1, "layers": measured}))
    assert exported(path, "--sensitivity", file)["layers"]["x"]["predicted_error"] == pytest.approx(0.03)
    result = exported(path, "--sensitivity", file, "--type", "int6")
    when_measured = defined_error(Y, 1, {**measured["y"], "qmin": -128, "qmax": 127})
    y = result["layers"]["y"]
    assert y["predicted_error"] == near(0.04 * defined_error(Y, 1, y) / when_measured)
    assert result["prediction_coarse"]
    assert y["prediction_coarse"]


def test_a_mean_importance_does_too_and_survives_a_summary(tmp_path):
    path = write_layers(tmp_path / "a.h5", {"x": (X, None)}, attributes={"x": {"mean_importance": 0.25}})
    cli("summarize", path, "-o", tmp_path / "a.calsum")
    for source in (path, tmp_path / "a.calsum"):
        entry = scales(source)["x"]
        assert (entry["predicted_error"], entry["prediction_coarse"]) == (
            near(defined_error(X, 0.25, entry)),
            True,
        )


def test_layers_and_findings_are_ordered_by_it(tmp_path):
    wide = X * np.where(np.arange(250) == 5, np.float32(500), np.float32(1))
    layers = {"idle": (wide, OF_X / 1e12), "plain": (Y, OF_Y), "vital": (X, OF_X * 1e5)}
    path = write_layers(tmp_path / "a.h5", layers)
    flags = path, "--method", "minmax"
    assert list(report("compare", *flags, "--sort", "error")["layers"]) == ["vital", "plain", "idle"]

    result = report("diagnose", *flags)
    first, *_, last = result["findings"]
    assert (first["layers"], "quiet" in first) == (["vital"], False)
    assert (last["code"], last["layers"], last["quiet"]) == ("outlier_channels", ["idle"], True)
    assert "In layers that hardly matter to the output: " in cli("diagnose", *flags).stdout

    harmful = next(item for item in result["findings"] if item["code"] == "harmful_layers")
    widened = exported(*flags, "--override", "vital=int16")["predicted_error"]
    assert harmful["model_error_after_remedy"] == widened < result["predicted_error"] / 10


@pytest.mark.parametrize("sample", ["resnet18.h5", "distilgpt2.h5"])
def test_the_samples_have_importance_for_every_layer(sample):
    result = exported(SAMPLES / sample)
    assert all(entry["predicted_error"] > 0 for entry in result["layers"].values())
    assert not {"prediction_coarse", "unpredicted_layers"} & result.keys()
