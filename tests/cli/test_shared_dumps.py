"""The dumps with known answers, when they are beside the checkout."""

import json
import math

import pytest
from harness import SHARED, cli, needs_shared, parse, report, warning_codes

pytestmark = needs_shared
DUMPS = SHARED / "dumps"
CASES = json.loads((DUMPS / "expected.json").read_text())["files"] if DUMPS.is_dir() else {}


def assert_layers(found, expected, tolerance=0):
    assert set(found) == set(expected)
    for name, want in expected.items():
        got = found[name]
        for key in ("count", "nan", "inf", "masked", "min_unmasked"):
            assert got.get(key) == want.get(key), (name, key)
        for key in ("min", "max"):
            assert got[key] == want[key] or abs(got[key] - want[key]) <= tolerance, (name, key)
        total = (got["mean"] or 0) * got["count"]
        assert math.isclose(total, want["sum"], rel_tol=1e-9, abs_tol=tolerance * want["count"]), name


def assert_failure(found, expected):
    assert found["cause"] == expected["cause"]
    assert any(words.lower() in found["message"].lower() for words in expected["mention_any"]), found["message"]


def flags_for(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield value


@pytest.mark.parametrize("name", CASES)
def test_dump(name, tmp_path):
    case = CASES[name]
    inputs = [DUMPS / path for path in case.get("inputs", [name])]
    result = cli("inspect", *inputs, "--json", status=None, cwd=tmp_path)
    found = parse(result.stdout)
    if "error" in case:
        assert result.returncode == 1
        assert_failure(found["error"], case["error"])
        assert name in result.stderr
        assert result.stderr.count("\n") == 1
        return

    # These two limits are the library's. Each must be named, and cost no other layer.
    layers = dict(case["layers"])
    for layer, failure in list(found["failed"].items()):
        too_new = (
            "needs_hdf5" in case and failure["cause"] == "needs_newer_hdf5" and "version" in failure["message"]
        )
        no_plugin = case.get("needs_filters") == ["bitshuffle"] and "bitshuffle" in failure["message"]
        if too_new or no_plugin:
            del layers[layer], found["failed"][layer]
    failed = len(case["failed"]) + len(case["layers"]) - len(layers)
    assert result.returncode == (0 if not failed else 3 if layers else 1)

    assert_layers(found["layers"], layers, case.get("tolerance", 0))
    assert found["skipped"] == case["skipped"]
    assert set(found["failed"]) == set(case["failed"])
    for layer, failure in case["failed"].items():
        assert_failure(found["failed"][layer], failure)
    assert {code: sorted(names) for code, names in warning_codes(found).items()} == case["warnings"]

    for option in case.get("options", []):
        assert_layers(report("inspect", *inputs, *flags_for(option["set"]))["layers"], option["layers"])
    if "inputs" in case:
        assert_layers(report("inspect", DUMPS / name)["layers"], layers)
