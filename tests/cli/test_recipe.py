"""Placement, smoothing, weights and bias correction. The numbers are checked against NumPy."""

import json

import h5py
import numpy as np
import pytest
from harness import candidates, cli, parse, report, scales, warning_codes, warning_messages, write_dump
from scale_schema import exported

CPU = ("--target", "onnxruntime-cpu")
ALPHAS = [None, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def activations(seed, shape=(8, 12, 24), outlier=40):
    random = np.random.default_rng(seed)
    x = (random.normal(size=shape) + random.normal(size=shape[-1])) * random.uniform(0.5, 2, shape[-1])
    x[..., 5] *= outlier
    return x.astype(np.float32)


def weights(seed, channels=24, outputs=16):
    random = np.random.default_rng(1000 + seed)
    return (random.normal(size=(channels, outputs)) * random.lognormal(0, 0.7, (channels, 1))).astype(np.float32)


def add_layer(file, name, values, role, w=None, batches=1, chunks=None, **attributes):
    if role == "input":
        attributes = {"kernel_axis": values.ndim - 1, "macs": 100, **attributes}
    for index, batch in enumerate(np.array_split(values, batches)):
        dataset = file.create_dataset(f"{name}/batch_{index}", data=batch, chunks=chunks)
        dataset.attrs.update(name=name, kernel_role=role, **attributes)
    if w is not None:
        rows = np.vstack([abs(w).max(1), (w**2).sum(1), abs(w).T])
        file.create_dataset(f"%weights/{name}", data=rows).attrs.update(
            weights_of=name, weight_count=np.count_nonzero(w)
        )


def one_layer(path, x, w, **options):
    with h5py.File(path, "w") as file:
        add_layer(file, "x", x, "input", w, **options)
    return path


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


def rows_of(x):
    return x.reshape(-1, x.shape[-1]).astype(np.float64)


def floor_quantile(x):
    rows = rows_of(x)[:, np.nanmax(abs(rows_of(x)), axis=0) > 0]
    return 0.95 if np.median(np.nanmax(abs(rows), axis=0) / np.sqrt(np.nanmean(rows**2, axis=0))) >= 6 else 0.5


def factors_of(x, w, alpha, floor=True, whole=None):
    if alpha is None:
        return np.ones(x.shape[-1])
    peaks = np.nanmax(abs(rows_of(x)), axis=0)
    if floor:
        share = floor_quantile(x if whole is None else whole)
        peaks = np.maximum(peaks, np.quantile(peaks, share) or np.quantile(peaks[peaks > 0], share))
    largest = abs(w).max(1).astype(np.float64)
    factors = peaks**alpha / np.maximum(largest, 1e-5 * largest.max()) ** (1 - alpha)
    return factors / np.median(factors)


def range_of(x, factors):
    return min((rows_of(x) / factors).min(), 0), max((rows_of(x) / factors).max(), 0)


def best_alpha(x, w, bias=True, float_weights=False, floor=True, clipping=True, relu=True):
    """For uint8. With all columns sampled, the weights' term is the full sum."""
    gains = (w.astype(np.float64) ** 2).sum(1)
    power = rows_of(x).var(0) if bias else (rows_of(x) ** 2).mean(0)

    def cost(alpha):
        s = factors_of(x, w, alpha, floor)
        low, high = range_of(x, s)
        total = ((high - low) / 255) ** 2 / 12 * (s**2 * gains).sum()
        if not float_weights:
            total += ((abs(w * s[:, None]).max(0) / 127) ** 2).sum() / 12 * (power / s**2).sum()
        halves = np.split(x, [len(x) // 2])
        for seen, unseen in (halves, halves[::-1]) if clipping else ():
            s = factors_of(seen, w, alpha, floor, x)
            low, high = range_of(seen, s)
            total += (((rows_of(unseen) - rows_of(unseen).clip(low * s, high * s)) ** 2).mean(0) * gains).sum() / 2
        return total / 3 if alpha is None and relu and x.min() >= 0 else total

    return min(ALPHAS, key=cost)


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


@pytest.mark.parametrize("alpha", [0, 0.55, 1])
@pytest.mark.parametrize("silent", [0, 14])
def test_factors_range_and_means_are_numpys(tmp_path, alpha, silent):
    x, w = activations(1), weights(1)
    x[..., 24 - silent :] = 0
    w[7] = 0
    entry = exported(one_layer(tmp_path / "x.h5", x, w), *CPU, "--smooth", alpha)["layers"]["x"]
    factors = factors_of(x, w, alpha)
    assert entry["alpha"] == alpha
    assert entry["smoothing"] == pytest.approx(factors, rel=1e-6)
    assert (entry["min"], entry["max"]) == pytest.approx(range_of(x, factors), rel=1e-6)
    assert entry["channel_means"] == pytest.approx(rows_of(x).mean(0), rel=1e-9, abs=1e-10)


def test_auto_picks_numpys_alpha_and_every_term_counts(tmp_path):
    chosen = []
    decisive, others = (
        set(),
        {"bias": False, "float_weights": True, "floor": False, "clipping": False, "relu": False},
    )
    for seed in range(24):
        x, w = activations(seed, outlier=[1, 4, 40][seed % 3]), weights(seed)
        x[..., 10:16] *= 0.02
        x[seed % 8, 0, seed] *= 1 + seed % 4
        x += seed % 2 * 3
        x = x.clip(0) if seed % 5 == 0 else x
        dump = one_layer(tmp_path / "x.h5", x, w)
        chosen.append(best_alpha(x, w))
        assert scales(dump, *CPU)["x"].get("alpha") == chosen[-1]
        assert scales(dump, *CPU, "--bias-correction", "off")["x"].get("alpha") == best_alpha(x, w, bias=False)
        assert scales(dump, *CPU, "--weights", "float")["x"].get("alpha") == best_alpha(x, w, float_weights=True)
        for term, value in others.items():
            if best_alpha(x, w, **{term: value}) != chosen[-1]:
                decisive.add(term)
    assert decisive == set(others)
    assert None in chosen
    assert len(set(chosen)) > 3


def test_in_a_layer_of_rare_spikes_few_channels_count_as_wide(tmp_path):
    x, w = activations(0, shape=(8, 200, 24)), weights(0)
    x *= np.where(np.random.default_rng(0).random(x.shape) < 0.01, 30, 1)
    assert floor_quantile(x) == 0.95
    dump = one_layer(tmp_path / "x.h5", x, w)
    np.testing.assert_allclose(
        scales(dump, *CPU, "--smooth", "0.5")["x"]["smoothing"], factors_of(x, w, 0.5), 1e-5
    )
    assert scales(dump, *CPU)["x"].get("alpha") == best_alpha(x, w)


def test_the_kernel_axis_counts_whatever_the_layout_and_the_viewed_axis(tmp_path):
    x, w = activations(3), weights(3)
    expected = scales(one_layer(tmp_path / "a.h5", x, w), *CPU)["x"]
    assert "smoothing" in expected
    layouts = [
        (x.transpose(0, 2, 1), {"kernel_axis": -2, "batches": 3}),
        (x.transpose(1, 0, 2), {"sample_axis": 1, "chunks": (5, 3, 7)}),
    ]
    for values, options in layouts:
        entry = scales(one_layer(tmp_path / "b.h5", values, w, **options), *CPU, "--channel-axis", 0)["x"]
        for key in ("alpha", "smoothing", "channel_means", "scale", "zero_point"):
            assert entry[key] == expected[key]


def test_threads_change_no_bit(tmp_path):
    x = activations(4, (64, 256, 96))
    dump = one_layer(tmp_path / "x.h5", x, weights(4, 96), batches=16)
    entries = [scales(dump, *CPU, "--threads", threads)["x"] for threads in (1, 2, 7)]
    assert entries[0]["alpha"] == best_alpha(x, weights(4, 96))
    for key in ("smoothing", "channel_means", "scale", "zero_point"):
        assert entries[0][key] == entries[1][key] == entries[2][key]


def test_excluded_samples_masks_and_non_finite_values_are_left_out(tmp_path):
    x, w = activations(5), weights(5)
    x[3, 2, 1] = np.nan
    expected = scales(one_layer(tmp_path / "a.h5", x, w), *CPU, "--smooth", 0.6)["x"]
    assert expected["smoothing"] == pytest.approx(factors_of(x, w, 0.6), rel=1e-6)
    assert expected["channel_means"] == pytest.approx(np.nanmean(rows_of(x), 0), abs=1e-9)
    for left_out in (np.inf, -65504):
        x[3, 2, 1] = left_out
        dump = one_layer(tmp_path / "b.h5", np.concatenate([100 * x[:1], x]), w)
        entry = scales(dump, *CPU, "--smooth", 0.6, "--exclude-sample", 0, "--ignore-masks")["x"]
        for key in ("smoothing", "channel_means", "scale"):
            assert entry[key] == expected[key]
    assert "non_finite" not in warning_codes(
        report("compare", dump, *CPU, "--exclude-sample", 0, "--ignore-masks")
    )


def test_every_measurement_is_of_the_smoothed_values(tmp_path):
    x, other, w = activations(6), activations(6)[::-1] * 1.1, weights(6)
    dump, held_out = one_layer(tmp_path / "x.h5", x, w), one_layer(tmp_path / "h.h5", other, None)
    factors = np.float32(scales(dump, *CPU)["x"]["smoothing"])
    divided = (
        write_dump(tmp_path / "d.h5", {"x": x / factors}),
        write_dump(tmp_path / "e.h5", {"x": other / factors}),
    )
    flags = ("--exact", "--method", "mse", "--method", "percentile-onnxruntime", "--held-out")
    smoothed = candidates(dump, *CPU, *flags, held_out)
    for method, expected in candidates(divided[0], "--type", "uint8", *flags, divided[1]).items():
        assert smoothed[method]["scale"] == expected["scale"]
        assert smoothed[method]["sqnr_db"] == pytest.approx(expected["sqnr_db"])
        assert smoothed[method]["held_out"] == pytest.approx(expected["held_out"])
    narrow = one_layer(tmp_path / "n.h5", other[..., :20], None)
    assert (
        "24 smoothing factors"
        in warning_messages(report("compare", dump, *CPU, "--held-out", narrow))["held_out_failed"]
    )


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


def test_files_may_repeat_the_weights(tmp_path):
    x, w = activations(7), weights(7)
    parts = one_layer(tmp_path / "a.h5", x[:4], w), one_layer(tmp_path / "b.h5", x[4:], w[::-1])
    assert scales(*parts, *CPU, "--smooth", 0.5)["x"]["smoothing"] == pytest.approx(
        factors_of(x, w, 0.5), rel=1e-6
    )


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


def test_smoothing_does_not_hide_a_faulty_sample(tmp_path):
    x = activations(8)
    x[6] *= 50
    assert "--exclude-sample 6" in cli("calibrate", one_layer(tmp_path / "x.h5", x, weights(8)), *CPU).stderr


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
