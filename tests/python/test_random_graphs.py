"""Drawn models, quantized in each way and compared with themselves. CALIBSCOPE_GRAPHS=2000 makes it a long run."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
import random_graphs
from harness import cli, parse
from networks import relative_error

import calibscope

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# Flags for calibrate, the weights for apply, and the greatest error. With float weights a small fault shows too.
WAYS = [
    ("--target onnxruntime", "per-channel", 0.1),
    ("--type uint8 --smooth auto --bias-correction on", "per-tensor", 0.1),
    ("--type int16 --asymmetric", "per-channel", 0.05),
    ("--type int16 --asymmetric --smooth 0.5", "float", 0.003),
    ("--target onnxruntime-cpu", "per-channel", 0.06),
    ("--target onnxruntime-cpu --type uint16 --smooth 0.7 --weights float", "per-channel", 0.003),
    ("--target tensorrt --placement compute --smooth auto --bias-correction on", "per-channel", 0.08),
]


def outputs(path, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options).run(None, feed)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CALIBSCOPE_GRAPHS", 60))))
def test_a_drawn_model_computes_the_same_in_a_default_session(tmp_path, seed):
    model, quantized = tmp_path / "m.onnx", tmp_path / "q.onnx"
    feed = random_graphs.draw(seed, model)
    expected = outputs(model, feed)
    dumps = {
        name: calibscope.capture(model, tmp_path / f"{name}.h5", feed, placement=name)
        for name in ("all", "compute")
    }
    for flags, weights, limit in WAYS:
        is_compute = "compute" in flags or "-cpu" in flags
        dump = dumps["compute" if is_compute and seed % 3 else "all"]
        scales = parse(cli("calibrate", dump, "--method", "minmax", *flags.split()).stdout)
        report = calibscope.apply(model, scales, quantized, weights=weights)
        assert (report.missing, report.was_run) == ([], True), flags
        onnx.checker.check_model(quantized, full_check=True)
        for before, after in zip(expected, outputs(quantized, feed), strict=True):
            assert (after.dtype, after.shape) == (before.dtype, before.shape), flags
            assert relative_error(before, after) < limit + 0.003 * (before.dtype == np.float16), flags


@pytest.mark.parametrize("seed", range(int(os.environ.get("CALIBSCOPE_GRAPHS", 30))))
def test_a_drawn_models_scales_are_read_back_and_its_tensors_paired(tmp_path, seed):
    model, quantized = tmp_path / "m.onnx", tmp_path / "q.onnx"
    feed = random_graphs.draw(seed, model)
    dump = calibscope.capture(model, tmp_path / "acts.h5", feed)
    for flags in ("--type int16 --asymmetric", "--target onnxruntime-cpu --type uint16 --smooth 0.7"):
        scales = parse(cli("calibrate", dump, "--method", "minmax", *flags.split()).stdout)
        applied = calibscope.apply(model, scales, quantized).applied
        found = calibscope.extract(quantized, model=model)["layers"]
        for name in applied:
            read, written = found[name], scales["layers"][name]
            assert (np.float32(read["scale"]), read["zero_point"]) == (written["scale"], written["zero_point"]), (
                name
            )
            # Factors that were folded into a weight are estimated from it.
            ratios = np.divide(read.get("smoothing", 1), written.get("smoothing", 1))
            assert np.median(abs(ratios - 1)) < 0.02, (flags, name)
        # A wrong pairing, or smoothing taken for an error, would give about 0 dB.
        traced = calibscope.trace(model, quantized, feed)
        for name, item in traced["layers"].items():
            assert item["accumulated_sqnr_db"] is None or item["accumulated_sqnr_db"] > 20, (flags, name)
        for name, item in traced["weights"].items():
            assert item["sqnr_db"] is None or item["sqnr_db"] > 20, (flags, name)
