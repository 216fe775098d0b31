"""Times a whole process that quantizes each model, ours beside NNCF's. docs/performance.md has the results."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import KNOWN, PACKAGE_FOLDER, exported, kept, parser, print_headings, print_row, start

WITH_NNCF = """
import sys, numpy, onnx, contenders
model, inputs, output, is_transformer = sys.argv[1:]
arrays = dict(numpy.load(inputs))
batches = [{name: row[None] for name, row in zip(arrays, rows)} for rows in zip(*arrays.values())]
contenders.with_nncf(model, batches, output, is_transformer == "True")
"""


def cost(*arguments):
    """Seconds and gigabytes. GNU time starts the process, since our child would inherit our peak memory."""
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", sys.executable, "-B", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": f"{PACKAGE_FOLDER}:{Path(__file__).parent}"},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    seconds, kilobytes = map(float, result.stderr.split()[-2:])
    return seconds, kilobytes / 2**20


def measure(folder, name):
    model = KNOWN[name]
    calibration_sets, held_out = model.inputs(model.repository)
    file = exported(folder, name, "dynamo", held_out)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        inputs = Path(scratch, "inputs.npz")
        np.savez(inputs, **calibration_sets[1])
        return [
            cost("-m", "calibscope", "quantize", file, inputs, "--batch-size=1", "-o", Path(scratch, "ours.onnx")),
            cost("-c", WITH_NNCF, file, inputs, Path(scratch, "nncf.onnx"), model.is_transformer),
        ]


def main():
    arguments = start(parser(__doc__))
    print_headings("Model", "calibscope", "NNCF", "Ours / NNCF")
    for name in arguments.model or KNOWN:
        (arguments.folder / name).mkdir(parents=True, exist_ok=True)
        record = arguments.folder / name / "results-quantize.json"
        ours, theirs = kept(record, partial(measure, arguments.folder, name), resume=arguments.resume)
        cells = [f"{seconds:.0f} s, {gigabytes:.1f} GB" for seconds, gigabytes in (ours, theirs)]
        print_row(name, *cells, f"{ours[0] / theirs[0]:.2f}")


if __name__ == "__main__":
    main()
