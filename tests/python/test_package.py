"""What importing and installing the package gives."""

import importlib
import pickle
import shutil
import subprocess
import sys
import zipfile

import networks
import numpy as np
import pytest
from harness import ROOT

from calibscope.window.host import REQUIREMENTS

PACKAGE = ROOT / "python/calibscope"

# The classes and functions of each module of release 0.1 that has moved.
OLD_MODULES = {
    "dump_writer": "DumpWriter",
    "file_kinds": "Kind kind_of",
    "files": "check_output put_in_place staged",
    "onnx_apply": "apply",
    "onnx_capture": "capture",
    "onnx_inputs": "Batch Batches files_among",
    "onnx_masks": "masked_tensors",
    "onnx_model": "Model Session load load_float",
    "onnx_precision_guards": "protect_float_weights protect_wide_products",
    "onnx_quantizer": "Layout quantize",
    "onnx_sensitivity": "sensitivity",
    "onnx_shape_values": "shape_values",
    "onnx_verify": "verify",
    "ranks": "Rank",
    "recording": "Recording",
    "scale_file": "Grid ScaleTable read_scales",
    "sensitivity_file": "write_sensitivity",
    "torch_apply": "FakeQuantization",
    "torch_capture": "capture",
    "torch_hooks": "Site Tap named_modules tensors_in with_tensors",
    "torch_measure": "sensitivity verify",
    "torch_rounding": "fake_quantize",
}


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_package_and_the_plugin_host_need_only_the_standard_library():
    # -S hides all installed packages.
    assert python("-S", "-c", "import calibscope.plugin_host; print(calibscope.Range(0, 1))") == (
        "Range(min=0, max=1)\n"
    )


@pytest.mark.parametrize("old", OLD_MODULES)
def test_an_old_module_path_gives_the_same_objects(old):
    module = importlib.import_module(f"calibscope.{old}")
    for name in OLD_MODULES[old].split():
        item = getattr(module, name)
        assert item.__module__ != module.__name__
        assert item is getattr(sys.modules[item.__module__], name)


def test_a_pickle_with_an_old_module_path_loads():
    assert pickle.loads(b"ccalibscope.ranks\nRank\n(Vrun\ntR.").run == "run"


@pytest.mark.parametrize("name", ["calibscope.onnx_typo", "calibscope.io.onnx_model", "json.onnx_model"])
def test_other_module_paths_stay_unknown(name):
    with pytest.raises(ModuleNotFoundError, match=name):
        importlib.import_module(name)


@pytest.mark.parametrize("start", [[PACKAGE / "__main__.py"], [PACKAGE], ["-m", "calibscope"]])
def test_a_subpackage_does_not_hide_the_library_of_its_name(convnet, tmp_path, start):
    np.save(tmp_path / "x.npy", networks.images(2))
    assert "Wrote" in python(*start, "capture", convnet, tmp_path / "x.npy", "-o", tmp_path / "a.h5", cwd=PACKAGE)


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    source = shutil.copytree(PACKAGE.parent, tmp_path / "source", ignore=shutil.ignore_patterns("build", "*-info"))
    python("-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        found = {name for name in wheel.namelist() if ".dist-info/" not in name}
    modules = {file.relative_to(PACKAGE.parent).as_posix() for file in PACKAGE.rglob("*.py")}
    assert found == modules | {"calibscope/py.typed"}


def test_the_window_asks_for_the_versions_that_the_package_does():
    declared = (ROOT / "python/pyproject.toml").read_text()
    assert [wanted for wanted in REQUIREMENTS.values() if f'"{wanted}"' not in declared] == []
