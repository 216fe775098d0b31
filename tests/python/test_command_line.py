import json
import subprocess
import sys

import networks
import numpy as np
import pytest
from harness import parse
from networks import grid, table

from calibscope.__main__ import main


@pytest.fixture
def folder(layers, tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", networks.images(8))
    (tmp_path / "s.json").write_text(json.dumps(table(layers)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(folder, capfd):
    def run(line, status=0):
        assert main(line.split()) == status
        return capfd.readouterr()

    return run


def test_a_clean_run_is_silent_on_standard_error(command):
    applied = command("apply float.onnx s.json -o q.onnx")
    assert "10 scales took effect (10 int8), 0 did not" in applied.out
    verified = command("verify float.onnx q.onnx x.npy --json --max-error 0.1")
    assert 0 < parse(verified.out)["outputs"]["y"]["error"] < 0.1
    measured = command("sensitivity float.onnx s.json x.npy -o harm.json")
    assert "harm.json: 5 tensors" in measured.out
    assert applied.err == verified.err == measured.err == ""


def test_sensitivity_leaves_out_samples_counted_through_all_files(command, folder):
    images = networks.images(8)
    np.save(folder / "second.npy", np.concatenate([60 * images[:1], images[1:]]))
    np.save(folder / "wanted.npy", np.concatenate([images, images[1:3]]))
    command("sensitivity float.onnx s.json x.npy second.npy --exclude-sample 8 --max-samples 10 -o some.json")
    command("sensitivity float.onnx s.json wanted.npy -o wanted.json")
    some, wanted = (parse((folder / name).read_text())["layers"] for name in ("some.json", "wanted.json"))
    assert {name: layer["error"] for name, layer in some.items()} == pytest.approx(
        {name: layer["error"] for name, layer in wanted.items()}, rel=1e-4
    )
    assert "no sample 8" in command("sensitivity float.onnx s.json x.npy --exclude-sample 8 -o h.json", 1).err


def test_a_partial_result_exits_with_3(command, folder, layers):
    (folder / "s.json").write_text(json.dumps(table(layers | {"pool": grid(1), "typo": grid(1)})))
    result = command("apply float.onnx s.json -o q.onnx --json", status=3)
    assert [line.split()[2] for line in result.err.splitlines()] == ["'pool'", "'typo'"]
    assert parse(result.out)["unmatched"] == ["typo"]
    assert "is over 1e-06" in command("verify float.onnx q.onnx x.npy --max-error 1e-6", status=3).err
    assert "is over 1e-06" in command("verify float.onnx q.onnx x.npy --max-error 0.0001%", status=3).err


@pytest.mark.parametrize("error", ["nan", "-0.1", "five%"])
def test_a_limit_that_is_no_error_is_a_usage_error(error, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["verify", "float.onnx", "q.onnx", "x.npy", f"--max-error={error}"])
    assert f"'{error}' is not an error" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("capture float.onnx x.npy -o x.npy", "will not write x.npy: it is one of the inputs"),
        ("capture float.onnx x.npy -o s.json", "will not write s.json: it exists, and is not a dump"),
        ("capture absent.onnx x.npy -o a.h5", "cannot read absent.onnx: No such file or directory"),
        ("apply float.onnx s.json -o s.json", "will not write s.json: it is one of the inputs"),
        ("apply float.onnx s.json -o no/q.onnx", "cannot write no/q.onnx: its folder does not exist"),
        ("apply float.onnx s.json -o .", "cannot write .: it is not a regular file"),
        ("sensitivity float.onnx s.json x.npy -o s.json", "will not write s.json: it is one of the inputs"),
    ],
)
def test_a_fault_is_one_line_and_changes_no_file(command, folder, line, message):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert command(line, status=1).err == f"calibscope: error: {message}\n"
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_without_the_extra_it_says_what_to_install():
    # -S hides all installed packages.
    line = "-S -m calibscope apply m.onnx s.json -o q.onnx"
    result = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith("install this package with its extra [onnx]\n")
