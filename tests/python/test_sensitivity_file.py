"""The file says what each layer was measured with."""

import json

import networks
import pytest
import torch
from harness import report, scales, write_dump
from networks import grid, table

import calibscope

VALUES = networks.normal(4, 2, 4)


def schemes(layers):
    keys = ("type", "symmetric", "axis", "block")
    # As text, since 1 == True and 1.0 == 1.
    return {name: json.dumps({key: entry[key] for key in keys if key in entry}) for name, entry in layers.items()}


def measured(entry, path):
    model = torch.nn.Sequential(torch.nn.Identity())
    calibscope.sensitivity(model, table({"0": entry}), torch.from_numpy(VALUES), path)
    return json.loads(path.read_text())["layers"]


@pytest.mark.parametrize(
    "flags",
    ["", "--asymmetric", "--type uint8 --symmetric", "--type fp8-e4m3", "--axis 0", "--axis -1", "--block 2x2"],
)
def test_pytorch_records_the_scheme_that_calibscope_exported(tmp_path, flags):
    dump = write_dump(tmp_path / "a.h5", {"0": VALUES})
    exported = scales(dump, *flags.split())
    written = measured(exported["0"], tmp_path / "s.json")
    assert schemes(written) == schemes(exported)


def test_onnx_records_the_scheme_of_each_layer(convnet, dump, tmp_path):
    exported = scales(dump, "--type", "int8", "--override", "relu=uint16", "--override", "y=float")
    errors = calibscope.sensitivity(convnet, table(exported), networks.images(2), tmp_path / "s.json")
    written = json.loads((tmp_path / "s.json").read_text())["layers"]
    assert schemes(written) == schemes({name: exported[name] for name in errors})
    assert (written["x"]["type"], written["relu"]["type"]) == ("int8", "uint16")
    shown = report("compare", dump, "--sensitivity", tmp_path / "s.json")["layers"]
    assert shown["x"]["harm"] == errors["x"]


@pytest.mark.parametrize(
    ("entry", "symmetric"),
    [
        (grid(0.1), True),
        (grid(0.1, kind="fp8-e5m2"), True),
        (grid(0.1, 3), False),
        (grid(0.1, kind="uint8"), False),
        (grid([0.1, 0.2], [0, 0], axis=1), True),
        (grid([0.1, 0.2], [0, 1], axis=1), False),
        (grid(0.1, symmetric=False), False),
        (grid(0.1, 3, symmetric="false"), False),
    ],
)
def test_symmetry_is_derived_only_where_the_scales_do_not_give_it(tmp_path, entry, symmetric):
    assert measured(entry, tmp_path / "s.json")["0"]["symmetric"] is symmetric
