"""Runs calibscope-cli as a user would, and writes dumps for it."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
SAMPLES = ROOT / "resources" / "samples"
CLI = os.environ.get("CALIBSCOPE_CLI", str(ROOT / "build/release/bin/calibscope-cli"))
SANITIZED = "CALIBSCOPE_SANITIZED" in os.environ

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the full test sets are not beside the checkout")


def cli(*arguments, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
    result = subprocess.run([CLI, *map(str, arguments)], encoding="utf-8", check=False, **options)
    assert status is None or result.returncode == status, result.stderr
    assert "HDF5-DIAG" not in result.stderr
    assert "Sanitizer" not in result.stderr, result.stderr
    assert "runtime error:" not in result.stderr, result.stderr
    return result


def parse(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def report(command, *arguments, **options):
    return parse(cli(command, *arguments, "--json", **options).stdout)


def refusal(*arguments):
    error = report("inspect", *arguments, status=1)["error"]
    return error["cause"], error["message"]


def scales(*arguments, **options):
    return parse(cli("calibrate", *arguments, **options).stdout)["layers"]


def candidates(path, *arguments, layer="x"):
    """By method."""
    return {item["method"]: item for item in report("compare", path, *arguments)["layers"][layer]["candidates"]}


def method_flags(*methods):
    return [word for method in methods for word in ("--method", method)]


def write_dump(path, layers, **storage):
    with h5py.File(path, "w") as file:
        for name, values in layers.items():
            file.create_dataset(name, data=values, **storage)
    return path


def torchrun(script, ranks=2, **options):
    """Runs it as several ranks on this machine."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = ["--master_addr=127.0.0.1", f"--master_port={probe.getsockname()[1]}"]
    # Under Python 3.11, the torchrun of PyTorch 1.13 cannot parse its own defaults for these two.
    logs = ["--redirects=1", "--tee=1", "--log_dir=logs"]
    command = [sys.executable, "-m", "torch.distributed.run", *address, *logs, f"--nproc_per_node={ranks}", script]
    subprocess.run(command, check=True, timeout=300, **options)


def contents(folder):
    """Of every file below it, hidden ones too."""
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def warning_messages(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def warning_codes(result):
    return {warning["code"]: warning["layers"] for warning in result["warnings"]}
