"""What the benchmark's programs share. Importing it puts this checkout's package on the path."""

import argparse
import json
import os
import sys
import warnings
from pathlib import Path

# First, or ONNX Runtime would load the system's libstdc++, which is too old for conda-forge's PyTorch.
import onnx  # noqa: F401
import onnxruntime
from models import MODELS, UNSEEN_MODELS

PACKAGE_FOLDER = Path(__file__).resolve().parents[2] / "python"
sys.path.insert(0, str(PACKAGE_FOLDER))

KNOWN = MODELS | UNSEEN_MODELS


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("cli", help="the path of calibscope-cli")
    result.add_argument("folder", type=Path, help="for the exported models and the results; about 8 GB")
    result.add_argument("--model", action="append", choices=KNOWN, help="by default all")
    result.add_argument("--resume", action="store_true", help="measure only what the folder has no result for")
    return result


def start(flags):
    arguments = flags.parse_args()
    os.environ["CALIBSCOPE_CLI"] = arguments.cli
    warnings.simplefilter("ignore")
    return arguments


def exported(folder, name, exporter, arrays):
    file = folder / name / f"{exporter}.onnx"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        KNOWN[name].export(arrays, file, exporter)
    return file


def kept(file, measure, *, resume):
    """The result of `measure`, which is also written to the file."""
    if not (resume and file.exists()):
        file.write_text(json.dumps(measure(), indent=1))
    return json.loads(file.read_text())


def samples(arrays, size=1):
    count = len(next(iter(arrays.values())))
    return [{name: values[row : row + size] for name, values in arrays.items()} for row in range(0, count, size)]


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings):
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")
