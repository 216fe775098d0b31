import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import networks
import numpy as np
import pytest
import torch
from networks import grid, images, table

import calibscope
from calibscope.onnx.apply import apply
from calibscope.onnx.capture import capture
from calibscope.onnx.sensitivity import sensitivity
from calibscope.onnx.verify import verify
from calibscope.progress import Progress
from calibscope.torch import measure


def reports(step, done, total):
    return [*(Progress(step, count, total) for count in range(done + 1)), Progress(step, done, total, ended=True)]


def test_each_onnx_step_reports_to_the_callback(convnet, layers, tmp_path):
    seen = []
    capture(convnet, tmp_path / "a.h5", images(8), batch_size=2, on_progress=seen.append)
    apply(convnet, table(layers), tmp_path / "q.onnx", on_progress=seen.append)
    verify(convnet, tmp_path / "q.onnx", iter([images(1), images(2)]), on_progress=seen.append)
    sensitivity(convnet, table(layers), images(4), batch_size=2, on_progress=seen.append)
    assert seen == [
        *reports("capture", 4, 4),
        *reports("apply", 3, 3),
        *reports("verify", 2, None),
        *reports("sensitivity", 10, 10),
    ]


def test_each_pytorch_step_reports_to_the_callback():
    seen, model, batches = [], torch.nn.Sequential(torch.nn.ReLU()), [torch.ones(2, 3)] * 3
    chosen = table({"input": grid(0.1), "0": grid(0.1)})
    measure.verify(model, chosen, iter(batches), on_progress=seen.append)
    measure.sensitivity(model, chosen, batches, on_progress=seen.append)
    assert seen == [*reports("verify", 3, None), *reports("sensitivity", 6, 6)]


def test_a_step_that_fails_reports_its_end(convnet, tmp_path):
    seen = []
    with pytest.raises(calibscope.Error, match="has the shape"):
        capture(convnet, tmp_path / "a.h5", [images(1), networks.normal(2)], on_progress=seen.append)
    assert seen == reports("capture", 1, 2)


def on_a_terminal(arguments, folder, size=(24, 80)):
    """Standard output, and what standard error showed."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    # tqdm otherwise draws at most ten times a second.
    environment = os.environ | {"TQDM_MININTERVAL": "0"}
    result = subprocess.run(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=theirs, cwd=folder, env=environment
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    return result.stdout.decode(), shown.decode()


@pytest.mark.parametrize("size", [(24, 80), (0, 0)], ids=["sized", "size unknown"])
def test_a_terminal_gets_a_bar_that_is_erased_at_the_end(convnet, tmp_path, size):
    np.save(tmp_path / "x.npy", images(8))
    line = f"-m calibscope capture {convnet.name} x.npy --batch-size 2 -o a.h5"
    printed, shown = on_a_terminal(line.split(), tmp_path, size)
    assert printed.startswith("Wrote a.h5")
    *_, last_bar, eraser, rest = shown.split("\r")
    assert last_bar.startswith("capture: 100%")
    assert "4/4" in last_bar
    assert (eraser, rest) == (" " * len(last_bar), "")


def test_a_bar_leaves_no_thread_and_no_start_method_behind(convnet, tmp_path):
    np.save(tmp_path / "x.npy", images(2))
    script = f"""
import multiprocessing, threading, calibscope
calibscope.capture("{convnet.name}", "a.h5", "x.npy")
print(threading.active_count(), multiprocessing.get_start_method(allow_none=True))
"""
    printed, shown = on_a_terminal(["-c", script], tmp_path)
    assert "capture" in shown
    assert printed == "1 None\n"


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_early_causes_no_traceback(convnet, tmp_path, unbuffered):
    np.save(tmp_path / "x.npy", images(2))
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [sys.executable, *f"-m calibscope capture {convnet.name} x.npy -o a.h5".split()],
        stdout=writer,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
    assert (tmp_path / "a.h5").is_file()


def test_a_step_runs_without_standard_error(convnet, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert calibscope.capture(convnet, tmp_path / "a.h5", images(2)).is_file()
