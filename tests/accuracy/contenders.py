"""Makes each contender's scales from one calibration set. All of them name the same tensors."""

import contextlib
import io
import json
import subprocess

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, create_calibrator
from onnxruntime.quantization.quant_utils import compute_scale_zp

import calibscope

STOCK = {
    "MinMax": CalibrationMethod.MinMax,
    "Entropy": CalibrationMethod.Entropy,
    "Percentile": CalibrationMethod.Percentile,
}
OURS = "calibscope"
WIDENED = "calibscope, widened by sensitivity"
RANDOM = "MinMax, widened at random"
ALL_WIDE = "MinMax, all at 16 bits"
WIDENED_SHARE = 0.1


class Reader(CalibrationDataReader):
    def __init__(self, batches):
        self.batches = iter(batches)

    def get_next(self):
        return next(self.batches, None)


def table(layers):
    return {"format": "calibscope-scales", "version": 1, "layers": layers}


def calibrate(cli, dump, *flags):
    command = [cli, "calibrate", dump, "--target", "onnxruntime", *flags]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["layers"]


def stock_ranges(model, batches, method, owners, folder):
    """From ONNX Runtime's own calibrator, with the defaults of quantize_static."""
    calibrator = create_calibrator(model, None, str(folder / "augmented.onnx"), method)
    if method != CalibrationMethod.MinMax:
        # Its histograms cannot hold an attention mask, which no contender quantizes.
        calibrator.tensors_to_calibrate = set(owners.values())
    with contextlib.redirect_stdout(io.StringIO()):
        calibrator.collect_data(Reader(batches))
        found = calibrator.compute_data()
    (folder / "augmented.onnx").unlink()
    ranges = {owner: found[owner].range_value for owner in owners.values()}
    for node in onnx.load(model).graph.node:
        # The quantizer's rule for a Softmax that it quantizes.
        if node.op_type == "Softmax" and node.input[0] in owners:
            ranges[node.output[0]] = (np.float32(0), np.float32(1))
    return ranges


def stock_scales(ranges, owners, wide=()):
    def entry(owner):
        codes = np.iinfo(np.int16 if owner in wide else np.int8)
        ends = (np.array(end, codes.dtype) for end in (codes.min, codes.max))
        zero_point, scale = compute_scale_zp(*map(np.asarray, ranges[owner]), *ends)
        return {"type": codes.dtype.name, "scale": scale.item(), "zero_point": zero_point.item()}

    return {name: entry(owner) for name, owner in owners.items()}


def contenders(cli, model, batches, folder, seed):
    dump = calibscope.capture(model, folder / "acts.h5", batches)
    ours = calibrate(cli, dump)
    owners = {name: entry.get("scale_from", name) for name, entry in ours.items()}

    errors = calibscope.sensitivity(model, table(ours), batches[:1], folder / f"sensitivity{seed}.json")
    count = int(len(errors) * WIDENED_SHARE)
    widened = calibrate(cli, dump, "--sensitivity", folder / f"sensitivity{seed}.json", "--widen", str(count))

    ranges = {name: stock_ranges(model, batches, method, owners, folder) for name, method in STOCK.items()}
    drawn = set(np.random.default_rng(seed).choice(list(errors), count, replace=False))
    return {
        **{name: stock_scales(found, owners) for name, found in ranges.items()},
        OURS: ours,
        WIDENED: widened,
        RANDOM: stock_scales(ranges["MinMax"], owners, drawn),
        ALL_WIDE: stock_scales(ranges["MinMax"], owners, errors),
    }


def score(model, layers, held_out, folder, weights="per-channel"):
    report = calibscope.apply(model, table(layers), folder / "quantized.onnx", weights=weights)
    if report.problems or report.missing:
        raise RuntimeError(f"the contenders would differ in more than their scales: {report}")
    result = calibscope.verify(model, folder / "quantized.onnx", held_out)
    (output,) = result.outputs.values()
    return {
        "error": result.error,
        "top1_agreement": output.top1_agreement,
        "tensors": len(report.applied),
        "wide_tensors": sum(kind == "int16" for kind in report.applied.values()),
    }
