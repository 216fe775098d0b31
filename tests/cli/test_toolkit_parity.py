"""The toolkits' methods against the toolkits' own results, kept in tests/toolkits."""

import csv
import json

import h5py
import numpy as np
import pytest
from harness import ROOT, SHARED, candidates, needs_shared, report

FOLDER = ROOT / "tests" / "toolkits"
INPUTS = FOLDER / "inputs.h5"
ROWS = list(csv.DictReader((FOLDER / "expected.csv").read_text().splitlines()))
RECORDED = SHARED / "conformance"
RESULTS = ("scale", "zero_point", "threshold", "min", "max")

# The table leaves out an option that is at the toolkit's default, so that our defaults are checked too.
TOOLKIT_DEFAULTS = {
    "kl-onnxruntime": {"bins": 128, "quantized_bins": 128},
    "percentile-onnxruntime": {"bins": 2048, "percentile": 99.999, "absolute": True},
    "kl-nvidia": {"bins": 2048},
    "percentile-nvidia": {"bins": 2048, "percentile": 99.99},
    "mse-nvidia": {"bins": 2048},
    "mse-pytorch": {"bins": 2048},
    "kl-paddle": {"bins": 2048},
    "kl-ppq": {"bins": 4096},
    "percentile-ppq": {"percentile": 99.99, "fraction": 0.9999},
    "mse-ppq": {"bins": 2048},
}


def name_of(row):
    return f"{row['method']} {row['scheme']} {row['tensor']}"


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_method_gives_the_toolkits_result(row):
    method, tensor = row["method"], row["tensor"]
    (ours,) = candidates(
        INPUTS, "--layer", tensor, "--method", method, *row["scheme"].split(), layer=tensor
    ).values()
    assert "error" not in ours, ours["error"]
    expected = {"scale": row["scale"], "min": row["min"], "max": row["threshold"] or row["max"]}
    expected = {key: float(text) for key, text in expected.items() if text}
    assert {key: ours[key] for key in expected} == pytest.approx(expected, rel=1e-6, abs=0), row["toolkit"]
    assert ours["zero_point"] == int(row["zero_point"]), row["toolkit"]


def test_every_toolkit_method_has_a_row():
    listed = {method["id"] for method in report("methods")["methods"] if method["source"] != "calibscope"}
    assert listed == {row["method"].partition(":")[0] for row in ROWS}


def method_of(case):
    defaults = TOOLKIT_DEFAULTS.get(case["method"], {})
    options = [
        f"{key}={json.dumps(value)}" for key, value in case["options"].items() if value != defaults.get(key)
    ]
    return case["method"] + (":" + ",".join(options) if options else "")


def scheme_of(case):
    flags = [f"--type {'int' if case['qmin'] < 0 else 'uint'}{case['bits']}"]
    flags.append("--symmetric" if case["symmetric"] else "--asymmetric")
    if case["symmetric"] and case["qmin"] == -case["qmax"] - 1:
        flags.append("--full-range")
    if case["power_of_two"]:
        flags.append("--power-of-two")
    return " ".join(flags)


def toolkit_of(case, peers):
    name = case["method"].partition("-")[2]
    name = {"nvidia": "pytorch-quantization", "pytorch": "torch"}.get(name, name)
    if name == "burn" and not case["symmetric"]:
        return f"burn {peers[name]['affine_commit'][:8]}"
    return f"{name} {peers[name].get('version') or peers[name]['commit'][:8]}"


def row_of(case, peers):
    row = {"method": method_of(case), "scheme": scheme_of(case), "tensor": case["tensor"]}
    return row | {key: str(case.get(key, "")) for key in RESULTS} | {"toolkit": toolkit_of(case, peers)}


@needs_shared
def test_rows_equal_the_shared_records():
    recorded = json.loads((RECORDED / "expected.json").read_text())
    settled = [case for case in recorded["cases"] if not case.keys() & {"error", "informative", "near_ties"}]
    rows = {name_of(row): row for row in (row_of(case, recorded["peers"]) for case in settled)}
    for row in ROWS:
        assert row == rows[name_of(row)]


@needs_shared
def test_inputs_are_the_shared_tensors_sorted():
    with h5py.File(INPUTS) as kept, h5py.File(RECORDED / "inputs.h5") as recorded:
        assert set(kept) == {row["tensor"] for row in ROWS}
        for name, values in kept.items():
            assert values.dtype == recorded[name].dtype, name
            assert np.array_equal(values, np.sort(recorded[name], axis=None)), name
