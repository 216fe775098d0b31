"""One rule for every writer, in Python and in C++: a file is never replaced by something of another kind."""

import json
import shutil
import struct
import zipfile

import h5py
import networks
import numpy as np
import pytest
import torch
from harness import cli, contents, write_dump
from networks import table

import calibscope

PROJECT = '{"format": "calibscope-project", "version": 1, "inputs": ["a.h5"]}'
COMMENTED = '// Ours.\n{"inputs": ["a.h5"], "format" /* a * b */ : // c\r\n\t"calibscope-project", "version": 1}'
CONFLICTED = PROJECT.replace('"inputs"', '\n<<<<<<< HEAD\n"method": "mse",\n=======\n>>>>>>> theirs\n"inputs"')


def keras2(path):
    with h5py.File(path, "w") as file:
        file.attrs.update(keras_version="2.15.0", model_config="{}")
        file["model_weights/dense/kernel:0"] = np.ones((3, 4))


def keras3_weights(path):
    with h5py.File(path, "w") as file:
        file.create_group("vars")
        file["layers/dense/vars/0"] = np.ones((3, 4))


def checkpoint(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}")


def summary(path):
    cli("summarize", write_dump(path.with_name("source.h5"), {"x": np.ones((2, 2))}), "-o", path)


# None has a telling suffix, unless that is all there is to go by.
EXISTING = {
    "dump": lambda path: write_dump(path, {"x": np.ones((2, 2))}),
    "keras2": keras2,
    "keras3": keras3_weights,
    "onnx": networks.convnet,
    "checkpoint": checkpoint,
    "safetensors": lambda path: path.write_bytes(struct.pack("<Q", 2) + b"{}"),
    "weights": lambda path: networks.normal(999).tofile(path),
    "weights with a mark": lambda path: path.write_bytes(b"\xff\xfe\x00\xdc" + bytes(60)),
    "text.pbtxt": lambda path: path.write_text("node { name: 'a' }"),
    "project": lambda path: path.write_text(PROJECT),
    "project16": lambda path: path.write_text(PROJECT, "utf-16"),
    "project16be": lambda path: path.write_text(f"\ufeff{PROJECT}", "utf-16-be"),
    "project with a mark": lambda path: path.write_text(PROJECT, "utf-8-sig"),
    "commented project": lambda path: path.write_text(COMMENTED),
    "conflicted project": lambda path: path.write_text(CONFLICTED),
    "conflicted.calibscope": lambda path: path.write_text("<<<<<<< HEAD"),
    "summary": summary,
    "export": lambda path: path.write_text('{"größe": 2.54}\r\n'),
    "export16": lambda path: path.write_text('{"x": 2.54}', "utf-16"),
    "scales": lambda path: path.write_text(json.dumps(table({"calibscope-project": networks.grid(0.1)}))),
    "empty": lambda path: path.touch(),
}
TEXT = {"export", "export16", "scales", "empty"}
REPLACES = {
    "capture": {"dump", "empty"},
    "torch capture": {"dump", "empty"},
    "apply": {"onnx", *TEXT},
    "sensitivity": TEXT,
    "torch sensitivity": TEXT,
    "calibrate": TEXT,
    "report": TEXT,
    "summarize": {"summary", *TEXT},
}


def torch_capture(path):
    model = torch.nn.Sequential(torch.nn.ReLU())
    with calibscope.capture(model, path):
        model(torch.ones(2, 3))


@pytest.fixture
def writers(convnet, dump, layers):
    def command(name):
        def run(path):
            result = cli(name, dump, "-o", path, status=None)
            if result.returncode != 0:
                raise calibscope.Error(result.stderr)

        return run

    relu, scales = torch.nn.Sequential(torch.nn.ReLU()), table({"0": networks.grid(0.1)})
    return {
        "capture": lambda path: calibscope.capture(convnet, path, networks.images(1)),
        "torch capture": torch_capture,
        "apply": lambda path: calibscope.apply(convnet, table(layers), path),
        "sensitivity": lambda path: calibscope.sensitivity(convnet, table(layers), networks.images(1), path),
        "torch sensitivity": lambda path: calibscope.sensitivity(relu, scales, torch.ones(2, 3), path),
        **{name: command(name) for name in ("calibrate", "report", "summarize")},
    }


@pytest.mark.parametrize("writer", REPLACES)
def test_an_output_replaces_only_its_own_kind_or_text(writers, writer, tmp_path):
    replaced = set()
    for name, make in EXISTING.items():
        folder = tmp_path / f"for-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        make(folder / name)
        (folder / name).chmod(0o640)
        (folder / "link.out").symlink_to(name)
        before = contents(folder)
        try:
            writers[writer](folder / "link.out")
        except calibscope.Error:
            assert contents(folder) == before
            continue
        replaced.add(name)
        assert contents(folder).keys() == before.keys()
        assert contents(folder)[name] != before[name]
        assert ((folder / name).stat().st_mode & 0o777, (folder / "link.out").is_symlink()) == (0o640, True)
    assert replaced == REPLACES[writer]


@pytest.mark.parametrize("name", ["calibscope-project", '"format": "calibscope-project"'])
def test_a_layer_name_does_not_make_a_scale_file_a_project(writers, name, tmp_path):
    path = tmp_path / "scales.json"
    path.write_text(json.dumps(table({name: networks.grid(0.1), "format": networks.grid(0.1, scale_from=name)})))
    writers["sensitivity"](path)
    assert json.loads(path.read_text())["format"] == "calibscope-sensitivity"


@pytest.mark.parametrize("command", ["calibrate", "report", "summarize"])
@pytest.mark.parametrize(
    ("output", "cause"), [("float.onnx", "is an ONNX model"), ("no/out", "No such file"), (".", "Is a directory")]
)
def test_the_command_line_checks_the_output_before_it_opens_the_dump(convnet, command, output, cause):
    assert cause in cli(command, "absent.h5", "-o", output, cwd=convnet.parent, status=1).stderr


def test_python_checks_the_output_before_it_takes_an_input(convnet, dump, layers):
    def inputs():
        yield pytest.fail("the work has begun")

    with pytest.raises(calibscope.Error, match=r"acts\.h5: it is a dump, and is not a text file"):
        calibscope.sensitivity(convnet, table(layers), inputs(), dump)
    keras2(dump)
    with pytest.raises(calibscope.Error, match="it is a Keras model, and is not a dump"):
        calibscope.capture(convnet, dump, inputs())


def test_a_file_that_takes_the_name_during_the_work_is_kept_too(convnet, dump, layers, tmp_path):
    def inputs(path):
        yield networks.images(1)
        path.write_text(PROJECT)

    with pytest.raises(calibscope.Error, match="it is a project"):
        calibscope.sensitivity(convnet, table(layers), inputs(tmp_path / "out"), tmp_path / "out")
    with pytest.raises(calibscope.Error, match=r"The new dump is complete, and is in .*acts\.h5\.unfinished"):
        calibscope.capture(convnet, dump, inputs(dump))
    assert json.loads(dump.read_text()) == json.loads((tmp_path / "out").read_text()) == json.loads(PROJECT)


def test_apply_keeps_the_weights_of_a_renamed_result(layers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = networks.convnet(tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    for _ in range(2):
        calibscope.apply(model, table(layers), tmp_path / "q.onnx")
    shutil.move(tmp_path / "q.onnx", tmp_path / "best.onnx")
    before = contents(tmp_path)
    with pytest.raises(calibscope.Error, match=r"q\.onnx\.data: it holds the weights of best\.onnx"):
        calibscope.apply(model, table(layers), tmp_path / "q.onnx", weights="per-tensor")
    assert contents(tmp_path) == before
