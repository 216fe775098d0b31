import os

import networks
import pytest
from harness import CLI, ROOT, scales

import calibscope


@pytest.fixture(autouse=True)
def _package_for_child_processes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("CALIBSCOPE_CLI", CLI)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def convnet(tmp_path):
    return networks.convnet(tmp_path / "float.onnx")


@pytest.fixture
def dump(convnet, tmp_path):
    return calibscope.capture(convnet, tmp_path / "acts.h5", networks.images(32), batch_size=8)


@pytest.fixture
def layers(dump):
    """What calibscope-cli chooses for the convnet."""
    return scales(dump, "--target", "onnxruntime")
