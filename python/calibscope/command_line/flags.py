"""The commands and their flags."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress

from calibscope.command_line import commands

_PLACEMENTS = ["all", "compute"]


def _size(text: str) -> tuple[int, int]:
    height, separator, width = text.lower().replace(",", "x").partition("x")
    if not height.isdecimal() or (separator and not width.isdecimal()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 224 or 480x640")
    return int(height), int(width or height)


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number, or numbers such as 0.5,0.4,0.4") from None


def _error(text: str) -> float:
    """In the forms that calibscope-cli takes."""
    with suppress(ValueError):
        if (value := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) >= 0:
            return value
    raise argparse.ArgumentTypeError(f"'{text}' is not an error such as 0.05 or 5%")


def _add_inputs(command: argparse.ArgumentParser, count: str = "+", purpose: str = "") -> None:
    command.add_argument(
        "inputs",
        nargs=count,
        metavar="INPUT",
        help=f"a .npy or .npz file, or a folder of them or of images{purpose}",
    )
    command.add_argument("--batch-size", type=int, metavar="N", help="split each file into batches along axis 0")
    images = command.add_argument_group("images", "Each image is normalized as (pixels / 255 - mean) / std.")
    images.add_argument("--size", type=_size, metavar="HxW", help="image size; by default the model's input size")
    images.add_argument(
        "--mean", type=_numbers, metavar="R,G,B", help="the mean per channel, or one for all; 0 by default"
    )
    images.add_argument("--std", type=_numbers, metavar="R,G,B", help="the standard deviation; 1 by default")


def _add_quantize(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--target", default="onnxruntime-cpu", metavar="T", help="onnxruntime-cpu (the default), or tensorrt")
    add(
        "--placement",
        choices=_PLACEMENTS,
        help="which tensors to quantize; by default compute for onnxruntime-cpu and tensorrt, else all",
    )
    add(
        "--held-out",
        action="append",
        metavar="INPUT",
        help="measure the result on these inputs instead of the calibration inputs; repeatable",
    )
    add("--project", metavar="FILE", help="also write a project for the window, and its dump as FILE.h5")
    add("--keep-outliers", action="store_true", help="do not exclude samples that look faulty")
    add(
        "--importance",
        action=argparse.BooleanOptionalAction,
        help="record gradients to predict the output error; default with PyTorch or mixed precision",
    )
    budget = command.add_argument_group("mixed precision", "Run the most sensitive layers in float or 16 bits.")
    budget.add_argument(
        "--max-error",
        type=_error,
        metavar="E",
        help="largest output error allowed on the calibration inputs; exit with 3 if it cannot be met",
    )
    budget.add_argument(
        "--max-fallback", metavar="SHARE", help="largest share of MACs in float or 16 bits, as 0.1 or 10%%"
    )
    recipe = command.add_argument_group(
        "recipe", "As for calibscope-cli calibrate. GLOB=VALUE applies to the layers that match."
    )
    described = (
        ("M", "calibration method; output-mse by default, or minmax without importance"),
        ("off|auto|ALPHA", "SmoothQuant: move channel outliers into the weights; auto by default"),
        ("int8|int8-full|float", "weight type; int8 (the default) limits the range to avoid overflow on x86"),
        ("on|off", "compensate for the weights' rounding error; on by default"),
        ("GLOB=T", "use type T, or float, for the layers that match"),
    )
    for flag, (value, summary) in zip(commands.PASSED_ON_TO_CALIBRATE, described, strict=True):
        recipe.add_argument(f"--{flag}", action="append", metavar=value, help=summary)


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        "python -m calibscope", description="Quantize a float ONNX model, and measure the result."
    )
    subparsers = result.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        added = subparsers.add_parser(run.__name__, help=summary, description=summary)
        added.set_defaults(run=run)
        return added

    quantize = command(commands.quantize, "capture, calibrate, apply and verify in one go")
    capture = command(commands.capture, "record the model's activations as a dump")
    apply = command(commands.apply, "write the quantized model, and check that each scale took effect")
    verify = command(commands.verify, "measure the quantized model's output error, speed and size")
    sensitivity = command(commands.sensitivity, "measure the output error that each tensor causes alone")

    extract = command(commands.extract, "read the scales of a QDQ model from any toolkit")
    trace = command(commands.trace, "measure where the error of a QDQ model builds up")

    for item in (quantize, capture, apply, verify, sensitivity, trace):
        item.add_argument("model", metavar="MODEL", help="the float ONNX model")
    for item in (verify, extract, trace):
        item.add_argument("quantized", metavar="QUANTIZED", help="the quantized ONNX model")
    extract.add_argument(
        "--model", metavar="MODEL", help="the float model; its tensor names are used in the output"
    )
    for item in (apply, sensitivity):
        item.add_argument("scales", metavar="SCALES", help="the scales JSON from calibscope-cli calibrate")
    for item in (quantize, capture, apply, sensitivity, extract, trace):
        item.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
    for item in (quantize, capture, verify, sensitivity, trace):
        _add_inputs(item)
    _add_inputs(apply, "*", "; calibration inputs improve the rounding of the weights")
    for item in (capture, verify, sensitivity):
        item.add_argument(
            "--model-output", action="append", metavar="GLOB", help="use only the outputs that match"
        )
    for item in (quantize, apply, verify):
        item.add_argument("--json", action="store_true", help="print the result as JSON")
    verify.add_argument(
        "--max-error", type=_error, default=math.inf, metavar="E", help="exit with 3 if the output error exceeds E"
    )
    for item in (quantize, apply, sensitivity):
        item.add_argument(
            "--exclude-sample", action="append", type=int, metavar="N", help="leave out a sample, counted from 0"
        )
    _add_quantize(quantize)
    capture.add_argument(
        "--placement", choices=_PLACEMENTS, default="all", help="compute records only what integer kernels need"
    )
    capture.add_argument(
        "--importance", action="store_true", help="also record gradients, to predict the output error"
    )
    capture.add_argument("--include", action="append", metavar="GLOB", help="record only these tensors")
    capture.add_argument("--exclude", action="append", metavar="GLOB", help="leave out these tensors")
    capture.add_argument("--compress", action="store_true", help="compress the dump with shuffle and gzip")
    apply.add_argument(
        "--weights",
        choices=["per-channel", "per-tensor", "float"],
        default="per-channel",
        help="int8 with a scale per channel (the default) or per tensor, or unquantized",
    )
    sensitivity.add_argument(
        "--max-samples", type=int, metavar="N", help="use only the first N samples that are not excluded"
    )
    return result
