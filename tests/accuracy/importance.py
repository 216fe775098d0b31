"""Checks the predicted error, output-mse and the planner on pretrained models. docs/accuracy.md has the method."""

import json
import statistics
import tempfile
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from common import KNOWN, exported, kept, parser, print_headings, print_row, samples, start
from scipy.stats import spearmanr
from simulation import Simulation

import calibscope
from calibscope.io.program import find_program, run_program

EXPORTER = "dynamo"
BATCH_SIZE = 8
MOST_TENSORS = 24
# Their samples have hundreds of tokens, and take ten times as long as the others'.
SLOW_MODELS = {"vit": 8, "dinov2": 8, "whisper": 4}

METHODS, BITS = ("minmax", "mse", "output-mse"), (8, 6, 4)
PLANNED_MODEL, SHARES, RANDOM_ORDERS = "minilm", (0.1, 0.25, 0.5, 0.75), 3


def calibrate(dump, *flags):
    return json.loads(run_program(find_program(), "calibrate", dump, "--target=onnxruntime-cpu", *flags).output)


def is_rounded_itself(entry):
    return entry["type"] != "float" and not {"scale_from", "fused_into"} & entry.keys()


def first(arrays, count):
    return {name: values[:count] for name, values in arrays.items()}


class Study:
    def __init__(self, name, folder, scratch):
        self._few, self._scratch = SLOW_MODELS.get(name), Path(scratch)
        self._sets, self._held_out = KNOWN[name].inputs(KNOWN[name].repository)
        self.file = exported(folder, name, EXPORTER, self._held_out)

    def _batches(self, arrays, count=None):
        return samples(first(arrays, count), 1 if self._few else BATCH_SIZE)

    def _captured(self, name, inputs):
        path = self._scratch / f"{name}.h5"
        if not path.exists():
            calibscope.capture(self.file, path, inputs, placement="compute", importance=True)
        return path

    def _dump(self, index):
        return self._captured(index, self._batches(self._sets[index]))

    def prediction(self):
        """By tensor, the predicted and the measured error with that one alone rounded."""
        # The largest set: on few inputs with few outputs, a measurement is mostly the luck of the rounding.
        inputs = self._batches(self._held_out, self._few)
        scales = calibrate(self._captured("prediction", inputs))
        layers = {name: entry for name, entry in scales["layers"].items() if is_rounded_itself(entry)}
        chosen = np.random.default_rng(0).permutation(list(layers))[:MOST_TENSORS].tolist()
        some = {**scales, "layers": {name: layers[name] for name in chosen}}
        measured = calibscope.sensitivity(self.file, some, inputs)
        return {
            "of": len(layers),
            "pairs": {name: [layers[name]["predicted_error"], error] for name, error in measured.items()},
        }

    @cached_property
    def _simulation(self):
        return Simulation(self.file, self._batches(self._held_out, self._few and 12))

    def method(self, bits, method):
        """The held-out error of all activations together, for each calibration set."""
        flags = f"--type=uint{bits}", f"--method={method}"
        return [self._simulation.error(calibrate(self._dump(index), *flags)) for index in range(len(self._sets))]

    def _point(self, scales):
        output = self._scratch / "int8.onnx"
        calibscope.apply(self.file, scales, output, inputs=self._batches(self._sets[0]))
        measured = calibscope.verify(self.file, output, self._batches(self._held_out)).error
        return [scales["planner"]["fallback_share"], scales["predicted_error"], measured]

    def _in_random_order(self, curve, seed, most):
        """Like the planner, it takes each layer that still fits."""
        flags, share = [], 0
        for index in np.random.default_rng(seed).permutation(range(1, len(curve))):
            cost = curve[index]["fallback_share"] - curve[index - 1]["fallback_share"]
            if share + cost <= most:
                share += cost
                flags += [f"--override={name}=float" for name in curve[index]["layers"]]
        return calibrate(self._dump(0), "--max-fallback=0", *flags)

    def planner(self):
        """For each budget the planner's point and then the random ones: share, predicted and held-out error."""
        whole = calibrate(self._dump(0), "--max-fallback=0")
        rows = [[self._point(whole)] * (1 + RANDOM_ORDERS)]
        for most in SHARES:
            tables = [calibrate(self._dump(0), f"--max-fallback={most}")]
            tables += [
                self._in_random_order(whole["planner"]["curve"], seed, most) for seed in range(RANDOM_ORDERS)
            ]
            rows.append(list(map(self._point, tables)))
        return rows


def print_predictions(results):
    print_headings("Model", "Tensors", "Rank correlation", "Within 1.5x", "Measured over predicted, median")
    for name, result in results.items():
        predicted, measured = np.array(list(result["pairs"].values())).T
        ratios = measured / predicted
        print_row(
            name,
            f"{len(ratios)} of {result['of']}",
            f"{spearmanr(predicted, measured).statistic:.3f}",
            f"{np.mean(np.maximum(ratios, 1 / ratios) <= 1.5):.0%}",
            f"{np.median(ratios):.2f}",
        )


def print_methods(results, bits):
    print_headings(f"{bits} bits", *METHODS)
    for name, errors in results.items():
        print_row(name, *(", ".join(f"{error:#.3g}" for error in errors[method]) for method in METHODS))
    pooled = ([error for errors in results.values() for error in errors[method]] for method in METHODS)
    print_row("geometric mean", *(f"{statistics.geometric_mean(errors):#.3g}" for errors in pooled))


def print_planner(rows):
    print_headings("Order", "Work in float", "Predicted", "Measured")
    for planned, *others in rows:
        for order, (share, predicted, measured) in (("planner", planned), ("random", np.mean(others, 0))):
            print_row(order, f"{share:.0%}", f"{predicted:.4f}", f"{measured:.4f}")


def main():
    arguments = start(parser(__doc__))
    predictions, methods, curve = {}, {bits: {} for bits in BITS}, None
    for name in arguments.model or KNOWN:

        def result(title, measure, name=name):
            return kept(arguments.folder / name / f"{title}.json", measure, resume=arguments.resume)

        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            study = Study(name, arguments.folder, scratch)
            predictions[name] = result("prediction", study.prediction)
            for bits in BITS:
                methods[bits][name] = {
                    method: result(f"{method}-{bits}", partial(study.method, bits, method)) for method in METHODS
                }
            if name == PLANNED_MODEL:
                curve = result("planner", study.planner)
    print_predictions(predictions)
    for bits, results in methods.items():
        print_methods(results, bits)
    if curve:
        print_planner(curve)


if __name__ == "__main__":
    main()
