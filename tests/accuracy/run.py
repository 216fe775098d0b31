"""Compares calibscope's scales with ONNX Runtime's on pretrained models. docs/accuracy.md has the method."""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from contenders import OURS, STOCK, WIDENED, contenders, score
from inputs import batches
from models import MODELS

TARGETS = {OURS: 1.0, WIDENED: 0.7}


def measure(cli, model, folder, weights):
    """By contender, a score for each calibration set."""
    folder.mkdir(parents=True, exist_ok=True)
    calibration_sets, held_out = model.inputs(model.repository)
    file = folder / "float.onnx"
    model.export(batches(held_out)[0], file)
    scores = defaultdict(list)
    for seed, inputs in enumerate(calibration_sets):
        for name, layers in contenders(cli, file, batches(inputs), folder, seed).items():
            scores[name].append(score(file, layers, batches(held_out), folder, weights))
            print(f"{folder.name}, set {seed}, {name}: {scores[name][-1]['error']:.4f}", file=sys.stderr)
    return scores


def print_table(title, scores):
    means = {name: statistics.mean(item["error"] for item in items) for name, items in scores.items()}
    best_stock = min(means[name] for name in STOCK)
    print(f"\n{title}\n")
    print("| Scales | Tensors at 16 bits | Error | Least to greatest | Of the best stock | Top-1 | Target |")
    print("|---|---|---|---|---|---|---|")
    for name, items in scores.items():
        errors, ratio = [item["error"] for item in items], means[name] / best_stock
        wide = max(item["wide_tensors"] for item in items)
        agreement = statistics.mean(item["top1_agreement"] for item in items)
        verdict = "" if name not in TARGETS else "met" if ratio <= TARGETS[name] else "missed"
        print(
            f"| {name} | {wide} of {items[0]['tensors']} | {means[name]:.4f} | "
            f"{min(errors):.4f} to {max(errors):.4f} | {ratio:.2f} | {agreement:.0%} | {verdict} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", help="the path of calibscope-cli")
    parser.add_argument("folder", type=Path, help="for the models, dumps and results; about 3 GB")
    parser.add_argument("--model", action="append", choices=MODELS, help="by default all")
    parser.add_argument("--weights", choices=["per-channel", "per-tensor", "float"], default="per-channel")
    arguments = parser.parse_args()
    for name in arguments.model or MODELS:
        folder = arguments.folder / name
        scores = measure(arguments.cli, MODELS[name], folder, arguments.weights)
        (folder / f"scores-{arguments.weights}.json").write_text(json.dumps(scores, indent=1))
        print_table(f"{MODELS[name].repository}, {arguments.weights} weights", scores)


if __name__ == "__main__":
    main()
