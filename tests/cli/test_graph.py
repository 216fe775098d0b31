"""What the graph and the model's output say about a layer: whose scale it has, and how much it harms."""

import html
import json

import h5py
import numpy as np
import pytest
from harness import cli, report, scales, warning_codes, write_dump


@pytest.fixture
def dump(tmp_path):
    random = np.random.default_rng(0)
    conv = random.laplace(size=(8, 4, 16, 16)).astype("f4") - 2
    relu = np.maximum(conv, 0)
    pool = relu.reshape(8, 4, 8, 2, 8, 2).max(axis=(3, 5))
    fc = random.normal(size=(8, 500)).astype("f4")
    path = write_dump(tmp_path / "acts.h5", {"conv": conv, "relu": relu, "pool": pool, "fc": fc})
    with h5py.File(path, "r+") as file:
        file["conv"].attrs["fused_into"] = "relu"
        file["pool"].attrs["scale_from"] = "relu"
    return path


def grid(entry):
    return entry["type"], entry["scale"], entry["zero_point"]


def sensitivity(dump, **errors):
    path = dump.parent / "harm.json"
    layers = {name: {"error": error} for name, error in errors.items()}
    path.write_text(json.dumps({"format": "calibscope-sensitivity", "version": 1, "layers": layers}))
    return path


@pytest.mark.parametrize(
    "flags", [[], ["--type", "uint8"], ["--method", "kl-ppq"], ["--group", "[rf]*"], ["--exclude-sample", "2"]]
)
def test_a_layer_has_its_owners_scale(dump, flags):
    layers = scales(dump, *flags)
    assert grid(layers["conv"]) == grid(layers["pool"]) == grid(layers["relu"])
    assert {name: entry.get("scale_from") for name, entry in layers.items()} == {
        "conv": "relu",
        "fc": None,
        "pool": "relu",
        "relu": None,
    }
    assert grid(scales(dump, "--layer", "pool", *flags)["pool"]) == grid(layers["relu"])


def test_what_a_relu_discards_is_no_loss_but_a_pool_is_measured_on_its_own_values(dump):
    layers = scales(dump, "--type", "uint8")
    assert layers["conv"]["sqnr_db"] == layers["relu"]["sqnr_db"]
    with h5py.File(dump) as file:
        values, scale = file["pool"][...].astype("f8"), layers["pool"]["scale"]
    error = np.mean((np.clip(np.rint(values / scale), 0, 255) * scale - values) ** 2)
    assert layers["pool"]["mse"] == pytest.approx(error, rel=0.02)
    assert "heavy_clipping" not in [
        item["code"] for item in report("diagnose", dump, "--type", "uint8")["findings"]
    ]
    assert "Fused into relu" in cli("compare", dump).stdout


def test_a_choice_for_a_layer_goes_to_its_owner(dump):
    layers = scales(dump, "--override", "pool=int16")
    assert [layers[name]["type"] for name in ("conv", "relu", "pool", "fc")] == ["int16"] * 3 + ["int8"]


@pytest.mark.parametrize("ties", [{"relu": "pool"}, {"relu": "relu"}])
def test_ties_in_a_circle_do_not_count(dump, ties):
    with h5py.File(dump, "r+") as file:
        for name, owner in ties.items():
            file[name].attrs["scale_from"] = owner
    assert not any("scale_from" in entry for entry in scales(dump).values())
    assert warning_codes(report("compare", dump)) == {"tie_cycle": ["conv", "pool", "relu"]}


def test_a_long_chain_of_ties_has_one_scale(tmp_path):
    path = write_dump(tmp_path / "a.h5", {f"x{i}": np.float32([[1 + i, -1]]) for i in range(200)})
    with h5py.File(path, "r+") as file:
        for i in range(1, 200):
            file[f"x{i}"].attrs["scale_from"] = f"x{i - 1}"
    layers = scales(path)
    assert {grid(entry) for entry in layers.values()} == {grid(layers["x0"])}


def test_an_override_keeps_a_layer_asymmetric(dump):
    wide = scales(dump, "--type", "uint8", "--override", "relu=int16")["relu"]
    assert (wide["type"], wide["symmetric"], wide["zero_point"]) == ("int16", False, -32768)
    assert wide["sqnr_db"] == pytest.approx(scales(dump, "--type", "uint16")["relu"]["sqnr_db"], abs=0.01)


def test_scales_per_channel_are_each_layers_own(dump):
    layers = scales(dump, "--axis", "1")
    assert layers["conv"]["scale"] != layers["relu"]["scale"]


@pytest.mark.parametrize(
    ("amount", "wide"), [("1", {"fc"}), ("0", set()), ("99%", {"fc"}), ("9", {"fc", "relu", "conv", "pool"})]
)
def test_the_most_harmful_layers_are_widened(dump, amount, wide):
    file = sensitivity(dump, relu=0.01, fc=0.2, pool=0.9, gone=1)
    layers = scales(dump, "--type", "uint8", "--sensitivity", file, "--widen", amount)
    assert {name for name, entry in layers.items() if entry["type"] == "uint16"} == wide


def test_harm_is_a_column_to_sort_by(dump):
    flags = ["--sensitivity", sensitivity(dump, fc=0.01, relu=0.25, gone=1), "--sort", "harm"]
    result = report("compare", dump, *flags)
    assert [(name, layer.get("harm")) for name, layer in result["layers"].items()][:3] == [
        ("relu", 0.25),
        ("fc", 0.01),
        ("conv", None),
    ]
    assert warning_codes(result) == {"sensitivity_unmatched": ["gone"]}
    assert cli("compare", dump, *flags).stdout.splitlines()[1].split()[:2] == ["relu", "25.00%"]


def test_widening_needs_a_sound_file_and_amount(dump):
    assert "needs a --sensitivity" in cli("calibrate", dump, "--widen", "1", status=2).stderr
    assert (
        "neither"
        in cli("calibrate", dump, "--sensitivity", sensitivity(dump, fc=1), "--widen", "-1", status=2).stderr
    )
    assert (
        "layers.fc.error must be"
        in cli("calibrate", dump, "--sensitivity", sensitivity(dump, fc=-1), status=1).stderr
    )


def test_widening_counts_the_layers_that_it_changes(dump):
    flags = ["--sensitivity", sensitivity(dump, relu=0.01, fc=0.2), "--widen", "1"]
    assert "16 bits: relu." in cli("calibrate", dump, *flags, "--override", "fc=float").stderr
    assert "changed no layers" in cli("calibrate", dump, *flags, "--group", "[rf]*").stderr


def test_an_imported_table_keeps_its_own_entry_for_a_tied_layer(dump):
    table = dump.parent / "table.json"
    table.write_text(json.dumps({"relu": 12.7, "pool": 0.0127, "fc": 4}))
    layers = scales(dump, "--import", table)
    assert [layers[name]["scale"] for name in ("relu", "conv", "pool")] == pytest.approx([0.1, 0.1, 1e-4])
    findings = report("diagnose", dump, "--import", table)["findings"]
    assert [item["layers"] for item in findings if item["code"] == "heavy_clipping"] == [["pool"]]


def test_choices_per_channel_stay_with_their_layer(dump):
    layers = scales(dump, "--axis", "1", "--override", "conv=float")
    assert [layers[name]["type"] for name in ("conv", "relu")] == ["float", "int8"]


def test_a_group_with_a_tied_member_keeps_its_choices_and_says_what_changed(dump):
    project = {
        "format": "calibscope-project",
        "version": 1,
        "inputs": [dump.name],
        "groups": [["pool", "fc"]],
        "layers": {"pool": {"scheme": {"type": "int16"}}},
    }
    (dump.parent / "p.calibscope").write_text(json.dumps(project))
    result = cli("calibrate", dump.parent / "p.calibscope")
    assert "the place of pool in its group, which goes to relu" in result.stderr
    assert {grid(entry) for entry in json.loads(result.stdout)["layers"].values()} == {
        grid(scales(dump, "--type", "int16", "--group", "[rf]*")["fc"])
    }


def test_a_missing_owner_is_reported(dump):
    cli("summarize", dump, "--layer", "pool", "-o", dump.parent / "pool.calsum")
    assert warning_codes(report("compare", dump.parent / "pool.calsum")) == {"owner_missing": ["pool"]}


def test_a_captured_layer_of_one_value_in_each_batch_gets_a_scale(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for batch, value in enumerate([0.5, -2.54, 1]):
            file.create_dataset(f"score/batch_{batch}", data=np.full((1, 1), value, "f4")).attrs["name"] = "score"
    assert scales(tmp_path / "a.h5", "--method", "minmax")["score"]["scale"] == pytest.approx(0.02)


def test_measured_harm_is_a_finding_until_those_layers_are_widened(dump):
    flags = ["--sensitivity", sensitivity(dump, relu=0.03, fc=0.2)]
    first = report("diagnose", dump, *flags)["findings"][0]
    assert (first["code"], first["severity"], first["layers"]) == ("harmful_layers", "serious", ["fc"])
    assert "To widen them: --widen 1" in cli("diagnose", dump, *flags).stdout
    assert "harmful_layers" not in cli("diagnose", dump, *flags, "--widen", "1").stdout


def test_calibrate_warns_of_a_faulty_sample_with_the_flag_that_excludes_it(dump):
    with h5py.File(dump, "r+") as file:
        file["fc"][5] *= 60
    assert "--exclude-sample 5" in cli("calibrate", dump).stderr
    assert cli("calibrate", dump, "--exclude-sample", "5").stderr == ""


def test_widening_an_import_goes_by_the_files_types(tmp_path):
    values = np.random.default_rng(0).normal(1, size=(8, 100)).astype("f4")
    dump = write_dump(tmp_path / "a.h5", dict.fromkeys("abcd", values))
    table = tmp_path / "t.json"
    cli("calibrate", dump, "--type", "uint8", "--override", "a=int16", "--override", "b=float", "-o", table)
    file = sensitivity(dump, a=0.4, b=0.3, c=0.2, d=0.1)
    result = cli("calibrate", dump, "--import", table, "--sensitivity", file, "--widen", "2")
    assert "Set to 16 bits: c, d." in result.stderr
    layers = json.loads(result.stdout)["layers"]
    assert [entry["type"] for entry in layers.values()] == ["int16", "float", "uint16", "uint16"]
    assert grid(layers["a"]) == grid(json.loads(table.read_text())["layers"]["a"])
    assert not layers["c"]["symmetric"]


def measured_as_uint8(dump):
    file = sensitivity(dump, fc=0.2)
    content = json.loads(file.read_text())
    content["layers"]["fc"] |= {"type": "uint8", "symmetric": False}
    file.write_text(json.dumps(content))
    return ["--sensitivity", file]


def test_harm_is_quoted_with_the_scheme_that_it_was_measured_with(dump):
    flags = [*measured_as_uint8(dump), "--type", "uint8"]
    result = report("compare", dump, *flags)
    assert (result["layers"]["fc"]["harm"], result["warnings"]) == (0.2, [])
    assert "harmful_layers" in cli("diagnose", dump, *flags).stdout
    widened = report("compare", dump, *flags, "--widen", "1")
    assert ("harm" in widened["layers"]["fc"], widened["warnings"]) == (False, [])


@pytest.mark.parametrize("scheme", ["--type int8", "--type uint8 --symmetric", "--type uint8 --axis 0"])
def test_harm_is_outdated_by_another_scheme(dump, scheme):
    flags = [*measured_as_uint8(dump), *scheme.split()]
    result = report("compare", dump, *flags)
    assert result["layers"]["fc"].keys() == {"candidates", "outdated_harm"}
    assert warning_codes(result) == {"sensitivity_outdated": ["fc"]}
    assert "(20.00%)" in cli("compare", dump, *flags).stdout
    assert "harmful_layers" not in cli("diagnose", dump, *flags).stdout


def test_harm_is_outdated_by_smoothing_alone_where_an_import_has_the_scheme(dump):
    table = dump.parent / "t.json"
    table.write_text(json.dumps({"relu": 12.7, "fc": 4}))
    file = sensitivity(dump, fc=0.2)
    content = json.loads(file.read_text())
    content["layers"]["fc"] |= {"type": "int8", "symmetric": False, "smoothed": True}
    file.write_text(json.dumps(content))
    said = cli("calibrate", dump, "--import", table, "--sensitivity", file).stderr
    assert "it was measured with smoothing and now has none" in said


def test_the_report_has_the_harm_and_the_warnings_of_an_import(dump):
    table = dump.parent / "t.json"
    table.write_text(json.dumps({"relu": 12.7, "fc": 4, "elsewhere": 1}))
    flags = ["--import", table, "--sensitivity", sensitivity(dump, fc=0.2)]
    page = html.unescape(cli("report", dump, *flags).stdout)
    diagnosis = report("diagnose", dump, *flags)
    assert {"harmful_layers", "import_unmatched"} <= {
        item["code"] for item in diagnosis["findings"] + diagnosis["warnings"]
    }
    for item in diagnosis["warnings"]:
        assert item["message"] in page
    for item in diagnosis["findings"]:
        advice = page.partition(f'{item["details"][0]["seen"]}.</p><p class="advice">')[2].partition("</p>")[0]
        assert item["message"].endswith(advice[0].lower() + advice[1:])
    assert '<td data-key="0.2">20.00%</td>' in page


@pytest.mark.parametrize("flags", [["--widen", "2"], ["--override", "*=int16"]])
def test_widening_an_imported_group_keeps_an_asymmetric_member_so(dump, flags):
    table = dump.parent / "t.json"
    cli("calibrate", dump, "--override", "relu=uint8", "-o", table)
    file = sensitivity(dump, fc=0.4, relu=0.1)
    layers = scales(dump, "--import", table, "--sensitivity", file, "--group", "*", *flags)
    assert (layers["relu"]["type"][-2:], layers["relu"]["symmetric"]) == ("16", False)


def test_widening_by_outdated_harm_says_so(dump):
    assert (
        "measured with another scheme" in cli("calibrate", dump, *measured_as_uint8(dump), "--widen", "1").stderr
    )
