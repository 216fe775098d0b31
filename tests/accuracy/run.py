"""Quantizes pretrained models with calibscope and with its peers. docs/accuracy.md has the method."""

import statistics
import sys
import time
from functools import partial

import numpy as np
from common import KNOWN, exported, kept, parser, print_headings, print_row, samples, session, start
from contenders import CONTENDERS, DYNAMIC, NNCF, OURS
from models import EXPORTERS

from calibscope.onnx.kernels import integer_share
from calibscope.output_error import ErrorMeter

TIMED_ROUNDS = 9
HEADINGS = ("Model", "Exporter", "Quantizer", "Error", "Of NNCF's", "Top-1", "Speed", "Size", "Integer", "Seconds")


def size(path):
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


def seconds(work, *arguments):
    before = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - before


def latencies(sessions, feed):
    """In turns, each after a run that warms the caches."""
    times = {name: [] for name in sessions}
    for _ in range(TIMED_ROUNDS):
        for name, item in sessions.items():
            item.run(None, feed)
            times[name].append(seconds(item.run, None, feed))
    return {name: statistics.median(values) for name, values in times.items()}


def measure(model, file, calibration, held_out, name):
    """The contender's figures, or why it failed."""
    output, meter = file.with_name(f"{name}.onnx"), ErrorMeter()
    try:
        took = seconds(CONTENDERS[name], file, calibration, output, model.is_transformer)
        sessions = {"float": session(file), name: session(output)}
        for feed in held_out:
            meter.add(*({"output": item.run(None, feed)[0]} for item in sessions.values()))
    except Exception as error:
        print(f"{name} fails on {file}: {error!r}", file=sys.stderr)
        return {"failure": repr(error)}
    found, times = meter.result().outputs["output"], latencies(sessions, held_out[0])
    result = {"error": found.error, "top1": found.top1_agreement, "speed": times["float"] / times[name]}
    result |= {"size": size(output) / size(file), "integer": integer_share(output), "seconds": took}
    for written in output.parent.glob(f"{output.name}*"):
        written.unlink()
    return result


def against_nncf(results, name):
    return results.get(name, {}).get("error", np.nan) / results.get(NNCF, {}).get("error", np.nan)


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
        print_row(title, exporter, name, *cells)


def print_summary(runs):
    ratios = [ratio for results in runs if not np.isnan(ratio := against_nncf(results, OURS))]
    ours = [results[OURS] for results in runs if "error" in results.get(OURS, {})]
    print(f"\n{OURS} quantized {len(ours)} of {len(runs)}, and both it and {NNCF} {len(ratios)}.")
    if not ratios:
        return
    faster = sum(item.get(OURS, {}).get("speed", 0) >= item.get(DYNAMIC, {}).get("speed", np.inf) for item in runs)
    print(f"of {NNCF}'s error: at most {max(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")
    print(f"weights in integer kernels: at least {min(item['integer'] for item in ours):.1%}")
    print(f"speed: at least {min(item['speed'] for item in ours):.2f}x, and that of {DYNAMIC} or more in {faster}")
    print(f"size: at most {max(item['size'] for item in ours):.3f}")


def main():
    flags = parser(__doc__)
    flags.add_argument("--exporter", action="append", choices=EXPORTERS, help="by default both")
    flags.add_argument("--contender", action="append", choices=CONTENDERS, help="by default all")
    arguments = start(flags)

    print_headings(*HEADINGS)
    runs = []
    for name in arguments.model or KNOWN:
        model = KNOWN[name]
        calibration_sets, held_out = model.inputs(model.repository)
        for exporter in arguments.exporter or EXPORTERS:
            file = exported(arguments.folder, name, exporter, held_out)
            calibration = calibration_sets[EXPORTERS.index(exporter)]
            run, results = partial(measure, model, file, samples(calibration), samples(held_out)), {}
            for contender in arguments.contender or CONTENDERS:
                record = file.with_name(f"results-{exporter}-{contender}.json")
                results[contender] = kept(record, partial(run, contender), resume=arguments.resume)
            runs.append(results)
            print_rows(name, exporter, results)
    print_summary(runs)


if __name__ == "__main__":
    main()
