"""Quantizes pretrained models with calibscope and with its peers. docs/accuracy.md has the method."""

import argparse
import json
import os
import statistics
import sys
import time
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import numpy as np
import onnxruntime
from contenders import CONTENDERS, DYNAMIC, NNCF, OURS
from models import EXPORTERS, MODELS, UNSEEN_MODELS

from calibscope.onnx.kernels import integer_share
from calibscope.output_error import ErrorMeter

TIMED_ROUNDS = 9
HEADINGS = ("Model", "Exporter", "Quantizer", "Error", "Of NNCF's", "Top-1", "Speed", "Size", "Integer", "Seconds")


def samples(arrays):
    count = len(next(iter(arrays.values())))
    return [{name: values[row : row + 1] for name, values in arrays.items()} for row in range(count)]


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def size(path):
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def latencies(sessions, feed):
    """In turns, each after a run that warms the caches."""
    times = {name: [] for name in sessions}
    for _ in range(TIMED_ROUNDS):
        for name, item in sessions.items():
            item.run(None, feed)
            times[name].append(seconds(item.run, None, feed))
    return {name: statistics.median(values) for name, values in times.items()}


def measure(model, file, calibration, held_out):
    """By contender, its figures or why it failed."""
    results, sessions = {}, {"float": session(file)}
    expected = [{"output": sessions["float"].run(None, feed)[0]} for feed in held_out]
    for name, contender in CONTENDERS.items():
        output, meter = file.with_name(f"{name}.onnx"), ErrorMeter()
        try:
            took = seconds(contender, file, calibration, output, model.is_transformer)
            candidate = session(output)
            for feed, reference in zip(held_out, expected, strict=True):
                meter.add(reference, {"output": candidate.run(None, feed)[0]})
        except Exception as error:
            results[name] = {"failure": repr(error)}
            print(f"{name} fails on {file}: {error!r}", file=sys.stderr)
            continue
        sessions[name], found = candidate, meter.result().outputs["output"]
        results[name] = {"error": found.error, "top1": found.top1_agreement, "seconds": took}
        results[name] |= {"size": size(output) / size(file), "integer": integer_share(output)}
        for written in output.parent.glob(f"{output.name}*"):
            written.unlink()
    times = latencies(sessions, held_out[0])
    for name in sessions.keys() - {"float"}:
        results[name]["speed"] = times["float"] / times[name]
    return results


def against_nncf(results, name):
    return results[name].get("error", np.nan) / results[NNCF].get("error", np.nan)


def print_rows(title, exporter, results):
    for name, item in results.items():
        cells = ["fails", *[""] * 6]
        if "error" in item:
            cells = [f"{item['error']:.3f}", f"{against_nncf(results, name):.2f}", f"{item['top1']:.0%}"]
            cells += [
                f"{item['speed']:.2f}x",
                f"{item['size']:.3f}",
                f"{item['integer']:.0%}",
                f"{item['seconds']:.0f}",
            ]
        print("|", " | ".join([title, exporter, name, *cells]), "|", flush=True)


def print_summary(runs):
    ratios = [ratio for results in runs if not np.isnan(ratio := against_nncf(results, OURS))]
    ours = [results[OURS] for results in runs if "error" in results[OURS]]
    print(f"\n{OURS} quantized {len(ours)} of {len(runs)}, and both it and {NNCF} {len(ratios)}.")
    if not ratios:
        return
    faster = sum(item[OURS].get("speed", 0) >= item[DYNAMIC].get("speed", 0) for item in runs)
    print(f"of {NNCF}'s error: at most {max(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")
    print(f"weights in integer kernels: at least {min(item['integer'] for item in ours):.1%}")
    print(f"speed: at least {min(item['speed'] for item in ours):.2f}x, and that of {DYNAMIC} or more in {faster}")
    print(f"size: at most {max(item['size'] for item in ours):.3f}")


def main():
    known = MODELS | UNSEEN_MODELS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", help="the path of calibscope-cli")
    parser.add_argument("folder", type=Path, help="for the exported models and the results; about 6 GB")
    parser.add_argument("--model", action="append", choices=known, help="by default all")
    parser.add_argument("--exporter", action="append", choices=EXPORTERS, help="by default both")
    arguments = parser.parse_args()
    os.environ["CALIBSCOPE_CLI"] = arguments.cli
    warnings.simplefilter("ignore")

    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    runs = []
    for name in arguments.model or known:
        model, folder = known[name], arguments.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        calibration_sets, held_out = model.inputs(model.repository)
        for exporter in arguments.exporter or EXPORTERS:
            file = folder / f"{exporter}.onnx"
            if not file.exists():
                model.export(held_out, file, exporter)
            calibration = calibration_sets[EXPORTERS.index(exporter)]
            runs.append(measure(model, file, samples(calibration), samples(held_out)))
            (folder / f"results-{exporter}.json").write_text(json.dumps(runs[-1], indent=1))
            print_rows(name, exporter, runs[-1])
    print_summary(runs)


if __name__ == "__main__":
    main()
