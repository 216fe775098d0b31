"""SmolLM2's next-token agreement and output error under each precision of its Linear inputs."""

import json
import subprocess

import inputs
import torch
from common import parser, print_headings, print_row, samples, start
from transformers import AutoModelForCausalLM

import calibscope

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLOAT_CACHE = ["--override", "kv.*=float"]
PRECISIONS = {
    "static int8": FLOAT_CACHE,
    "static int8, `minmax`": ["--method", "minmax", *FLOAT_CACHE],
    "smoothed int8": ["--smooth", "auto", *FLOAT_CACHE],
    "smoothed int8, `minmax`": ["--smooth", "auto", "--method", "minmax", *FLOAT_CACHE],
    "per-token int8": ["--dynamic", *FLOAT_CACHE],
    "per-token int8, smoothed": ["--dynamic", "--smooth", "auto", *FLOAT_CACHE],
    "static fp8": ["--type", "fp8-e4m3", *FLOAT_CACHE],
    "MXFP8": ["--type", "mxfp8", *FLOAT_CACHE],
    "MXFP8, `--mx-scale ceil`": ["--type", "mxfp8", "--mx-scale", "ceil", *FLOAT_CACHE],
    "MXFP4": ["--type", "mxfp4", *FLOAT_CACHE],
    "NVFP4": ["--type", "nvfp4", *FLOAT_CACHE],
    "only the cache, in static fp8 from `minmax`": ["--type", "fp8-e4m3", "--method", "minmax", "--layer", "kv.*"],
}


def batches(arrays):
    return [{"input_ids": torch.from_numpy(batch["input_ids"])} for batch in samples(arrays, 8)]


def main():
    arguments = start(parser(__doc__))
    model = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)
    (calibration, _), held_out = inputs.openings(REPOSITORY)
    dump = arguments.folder / "precisions.h5"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    points = {"record": "linear-inputs", "kv_cache": True, "exclude": "lm_head"}
    with calibscope.capture(model, dump, **points, importance=True), torch.no_grad():
        for batch in batches(calibration):
            model(**batch)

    print_headings("Precision", "Next tokens that agree", "Output error", "Predicted")
    for title, flags in PRECISIONS.items():
        scales = json.loads(subprocess.check_output([arguments.cli, "calibrate", dump, *flags]))
        result = calibscope.verify(model, scales, batches(held_out))
        (logits,) = result.outputs.values()
        predicted = f"{scales['predicted_error']:.3f}" + ("?" if scales.get("prediction_unreliable") else "")
        print_row(title, f"{logits.top1_agreement:.1%}", f"{result.error:.3f}", predicted)


if __name__ == "__main__":
    main()
