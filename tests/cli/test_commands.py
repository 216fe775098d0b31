"""The commands, their flags, their JSON and their exit status."""

import csv
import io
import os
import resource
import signal
import subprocess

import h5py
import jsonschema
import numpy as np
import pytest
from harness import CLI, ROOT, SAMPLES, candidates, cli, method_flags, parse, report, scales, write_dump
from scale_schema import SCHEMA

VALUES = np.random.default_rng(0).laplace(size=(8, 6, 20, 20)).astype(np.float32)


@pytest.fixture
def dump(tmp_path):
    return write_dump(
        tmp_path / "a.h5", {"x": VALUES, "block/relu": np.maximum(VALUES, 0), "labels": np.arange(8)}
    )


def test_inspect_agrees_with_numpy(dump):
    found = report("inspect", dump)
    relu = np.maximum(VALUES, 0).astype(np.float64)
    expected = {"count": relu.size, "min": 0, "max": relu.max(), "mean": relu.mean(), "std": relu.std()}
    assert {key: found["layers"]["block/relu"][key] for key in expected} == pytest.approx(expected, rel=1e-12)
    assert found["layers"]["block/relu"]["zeros"] == (relu == 0).sum()
    assert found["skipped"] == {"labels": "side_data"}
    assert "labels, ids" in cli("inspect", dump).stdout


@pytest.mark.parametrize("scheme", [[], ["--type", "uint4"], ["--asymmetric", "--power-of-two"], ["--full-range"]])
def test_exact_metrics_agree_with_numpy(dump, scheme):
    found = candidates(dump, "--exact", *scheme)
    assert list(found) == ["minmax", "kl", "percentile", "mse"]
    for item in found.values():
        scale, zero_point = np.float32(item["scale"]), item["zero_point"]
        codes = np.clip(np.rint(VALUES / scale) + zero_point, item["qmin"], item["qmax"])
        error = np.mean((VALUES.astype(np.float64) - (codes - zero_point) * scale) ** 2)
        assert item["mse"] == pytest.approx(error, rel=1e-9)
        assert item["sqnr_db"] == pytest.approx(10 * np.log10(np.mean(VALUES.astype(np.float64) ** 2) / error))
        assert item["clipping_mse"] + item["rounding_mse"] == pytest.approx(error)


@pytest.mark.parametrize("sample", ["resnet18.h5", "distilgpt2.h5"])
@pytest.mark.parametrize("number_type", ["int8", "uint4"])
def test_estimates_hold_on_real_activations(sample, number_type):
    estimated, exact = (
        report("compare", SAMPLES / sample, "--type", number_type, *more) for more in ([], ["--exact"])
    )
    for name, layer in exact["layers"].items():
        real = [item["sqnr_db"] for item in layer["candidates"]]
        assert [item["sqnr_db"] for item in estimated["layers"][name]["candidates"]] == pytest.approx(
            real, abs=0.1
        )
        assert real[3] >= max(real) - 0.1, name


@pytest.mark.parametrize(
    "flags",
    [[], ["--type", "uint2"], ["--type", "fp8-e4m3"], ["--axis", "-1"], ["--block", "2x4"], ["--group", "*"],
     ["--override", "x=float"], ["--method", "minmax-burn", "--block", "10"],
     ["--target", "ppq", "--method", "kl-ppq"]],
)  # fmt: skip
def test_exports_match_the_schema(dump, tmp_path, flags):
    assert cli("calibrate", dump, "-o", tmp_path / "out.json", *flags).stdout == ""
    exported = parse((tmp_path / "out.json").read_text())
    jsonschema.validate(exported, SCHEMA)
    assert list(exported["layers"]) == ["block/relu", "x"]
    exported["layers"]["block/relu"]["scale"] = 0
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(exported, SCHEMA)


def test_scales_per_channel_and_per_block(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x/batch_0": VALUES[:3], "x/batch_1": VALUES[3:]}, chunks=(2, 4, 7, 9))
    per_channel = scales(dump, "--axis", 1)["x"]
    assert (per_channel["method"], per_channel["axis"]) == ("minmax", 1)
    assert per_channel["scale"] == (np.abs(VALUES).max(axis=(0, 2, 3)) / np.float32(127)).tolist()
    blocks = VALUES.reshape(4, 2, 6, 4, 5, 2, 10)
    assert (
        scales(dump, "--block", "2x1x5x10", "--type", "uint8")["x"]["min"]
        == blocks.min(axis=(1, 4, 6)).ravel().tolist()
    )
    assert "min-max" in candidates(dump, "--axis", 1, "--method", "kl")["kl"]["error"]


@pytest.mark.parametrize(
    ("target", "grid"),
    [("onnxruntime", (-128, 127, False)), ("tensorrt", (-127, 127, True)), ("qualcomm", (0, 255, False)),
     ("paddle", (-127, 127, True)), ("ppq", (-128, 127, True)), ("burn", (-127, 127, True))],
)  # fmt: skip
def test_targets(dump, target, grid):
    layer = scales(dump, "--target", target)["x"]
    assert (layer["qmin"], layer["qmax"], layer["symmetric"]) == grid
    assert scales(dump, "--target", target, "--type", "int16")["x"]["symmetric"] == grid[2]


def test_batches_of_different_shapes_are_their_values_joined(tmp_path):
    values = np.float32([[1, -2, 3, 0.5, 9, 4, -7, 2]])
    apart = write_dump(tmp_path / "a.h5", {"x/batch_0": values[:, :3], "x/batch_1": values[:, 3:]})
    assert candidates(apart) == candidates(write_dump(tmp_path / "b.h5", {"x": values}))


def test_every_listed_method_runs_and_ignores_threads_and_order(dump, tmp_path):
    flags = method_flags(*(item["id"] for item in report("methods")["methods"]))
    found = candidates(dump, *flags, "--threads", 1)
    assert len(found) == 19
    assert all(item["scale"] > 0 for item in found.values())
    shuffled = write_dump(tmp_path / "b.h5", {f"x/batch_{7 - i}": VALUES[i : i + 1] for i in range(8)})
    assert candidates(shuffled, *flags, "--threads", 3) == found


def test_excluding_samples_equals_a_dump_without_them(tmp_path):
    tokens = VALUES.reshape(-1, 20)
    whole = write_dump(tmp_path / "a.h5", {"x": VALUES, "y": -VALUES, "tokens": tokens}, chunks=True)
    fewer = write_dump(tmp_path / "b.h5", {"x": np.delete(VALUES, [1, 6], axis=0), "tokens": tokens})
    flags = method_flags("mse", "kl", "percentile-ppq", "kl-paddle", "mse-pytorch")
    excluded = report("compare", whole, *flags, "--exclude-sample", 1, "--exclude-sample", 6)
    for name, layer in report("compare", fewer, *flags)["layers"].items():
        assert excluded["layers"][name] == layer
    assert [(item["code"], item["layers"]) for item in excluded["warnings"]] == [("no_samples", ["tokens"])]


def test_a_group_is_calibrated_on_all_its_values(tmp_path):
    apart = write_dump(tmp_path / "a.h5", {"a": VALUES, "b": VALUES[:, :2] / 20})
    together = write_dump(tmp_path / "b.h5", {"x": np.concatenate([VALUES.ravel(), VALUES[:, :2].ravel() / 20])})
    for method in ("mse", "kl-nvidia"):
        grouped = scales(apart, "--group", "?", "--method", method)
        assert grouped["a"]["scale"] == grouped["b"]["scale"] == scales(together, "--method", method)["x"]["scale"]
        assert grouped["b"]["alone"]["sqnr_db"] > grouped["b"]["sqnr_db"] + 15


def test_held_out_data(dump, tmp_path):
    held_out = write_dump(tmp_path / "b.h5", {"x": 3 * VALUES})
    chosen = candidates(dump, "--held-out", held_out)["minmax"]
    assert chosen["held_out"]["clipped"] == pytest.approx(
        np.mean(np.abs(3 * VALUES) > 127.5 * chosen["scale"]), rel=0.01
    )
    assert (
        scales(dump, "--held-out", held_out, "--axis", 1)["x"]["held_out"]["clipped"]
        > chosen["held_out"]["clipped"]
    )
    assert "lacks block/relu" in cli("compare", dump, "--held-out", held_out).stderr


def test_layer_patterns(dump):
    assert list(scales("--layer", "*relu", dump)) == ["block/relu"]
    assert "typo" in cli("inspect", dump, "--layer", "x", "--layer", "typo").stderr
    assert "typo" in cli("inspect", dump, "--layer", "typo", status=1).stderr


@pytest.mark.parametrize(
    "flags",
    [["--type", "int1"], ["--method", "best"], ["--method", "percentile:200"], ["--format", "xml"], ["--frob"],
     ["--symmetric", "--asymmetric"], ["--type", "fp8-e5m2", "--asymmetric"], ["--axis", "1", "--method", "kl"],
     ["--block", "0x2"], ["--threads", "0"], ["--exclude-sample", "8"], ["--exclude-sample", "-1"],
     ["--read-as", "text"], ["--override", "y=int4"], ["--target", "abacus"]],
)  # fmt: skip
def test_wrong_usage(dump, flags):
    result = cli("calibrate", dump, *flags, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_layer_without_a_scale_fails_alone(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": VALUES, "diverged": np.full(4, np.nan)})
    result = cli("calibrate", dump, status=3)
    assert list(parse(result.stdout)["layers"]) == ["x"]
    assert "a.h5, layer diverged: mse gives no usable scale. The layer has no finite value." in result.stderr
    assert cli("calibrate", dump, "--layer", "diverged", status=1).stdout == ""


def test_never_writes_over_an_input(dump, tmp_path):
    before = dump.read_bytes()
    (tmp_path / "soft.json").symlink_to(dump)
    os.link(dump, tmp_path / "hard.json")
    other = write_dump(tmp_path / "other.h5", {"x": VALUES})
    for target in (dump, tmp_path / "soft.json", tmp_path / "hard.json", other):
        assert "not overwritten" in cli("calibrate", dump, "-o", target, status=1).stderr
    assert dump.read_bytes() == before


@pytest.mark.parametrize(("handling", "status"), [(signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_full_disk_or_a_kill_leaves_the_previous_output(dump, tmp_path, handling, status):
    def run_out_of_space():
        signal.signal(signal.SIGXFSZ, handling)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    output = tmp_path / "out.json"
    output.write_text("previous")
    cli("calibrate", dump, "-o", output, status=status, preexec_fn=run_out_of_space, restore_signals=False)
    assert output.read_text() == "previous"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.h5", "out.json"]


def test_unwritable_outputs(dump, tmp_path):
    assert "was not written" in cli("calibrate", dump, "-o", tmp_path / "no" / "out.json", status=1).stderr
    with dump.open() as read_only:
        assert "was not written" in cli("calibrate", dump, stdout=read_only, status=1).stderr


def test_names_stay_text(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in (b"\x1b[2Jred", b"bad\xff", b"bad\xfe", b'=cmd,"x"', b"<script>x", b"{}%s"):
            file[name] = np.float32([[1, np.nan], [2, 3]])
    dump = tmp_path / "a.h5"
    assert {"bad\\xff", "bad\\xfe", "\x1b[2Jred"} <= set(scales(dump))
    for command in ("inspect", "compare", "diagnose", "report"):
        result = cli(command, dump)
        assert "\x1b" not in result.stdout + result.stderr
    own_script = f"<script>\n{(ROOT / 'core/report/report.js').read_text()}</script>"
    assert "<script" not in cli("report", dump).stdout.replace(own_script, "", 1)
    rows = list(csv.DictReader(io.StringIO(cli("calibrate", dump, "--format", "csv").stdout)))
    assert '\'=cmd,"x"' in [row["layer"] for row in rows]
    assert np.float32(rows[0]["scale"]) == next(iter(scales(dump).values()))["scale"]


def test_a_decimal_comma_locale_changes_nothing(dump, tmp_path):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True)
    german = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env=german) == b",\n"
    for output in ("json", "csv"):
        arguments = ("calibrate", dump, "--method", "percentile:99.5", "--format", output)
        assert cli(*arguments, env=german).stdout == cli(*arguments).stdout


def test_the_report_is_self_contained():
    page = cli("report", SAMPLES / "distilgpt2.h5").stdout
    assert page.partition('<section id="layers">')[2].count("<svg") == 31
    assert page.count('<svg class="sqnr') == 2
    assert "two levels or fewer" in page
    assert "weights add to it" in page
    policy = '<meta http-equiv="Content-Security-Policy" content="default-src \'none\';'
    assert policy in page
    rest = page.replace(policy, "").replace('href="#', "")
    assert not any(word in rest for word in ("http", "src=", "href=", "url(", "@import"))


def test_a_report_without_importance_calls_sqnr_a_proxy(dump):
    assert "proxy" in cli("report", dump).stdout


def test_links_no_gui_library():
    assert "Qt" not in subprocess.check_output(["ldd", CLI], text=True)
