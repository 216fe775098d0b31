"""python -m calibscope: the four steps, for ONNX models."""

import argparse
import dataclasses
import json
import math
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import calibscope
from calibscope.errors import Error, listed
from calibscope.io.file_kinds import Kind
from calibscope.io.files import check_output

# As calibscope-cli has them; argparse gives 2 for wrong usage.
_DONE, _FAILED, _PARTLY_DONE, _INTERRUPTED = 0, 1, 3, 130
_MOST_HARMFUL_SHOWN = 10


def _say(kind: str, message: object) -> None:
    print(f"calibscope: {kind}: {message}", file=sys.stderr)


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers in rows:
        print(name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), sep="  ")


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print_json(fields: dict[str, object]) -> None:
    print(json.dumps(_finite(fields), indent=2))


def _capture(arguments: argparse.Namespace) -> int:
    file = calibscope.capture(
        str(arguments.model),
        arguments.output,
        arguments.inputs,
        include=arguments.include,
        exclude=arguments.exclude or (),
        compress=arguments.compress,
        batch_size=arguments.batch_size,
    )
    print(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB)")
    return _DONE


def _apply(arguments: argparse.Namespace) -> int:
    with warnings.catch_warnings():
        # The report below says the same, a line for each.
        warnings.simplefilter("ignore")
        report = calibscope.apply(
            str(arguments.model), arguments.scales, arguments.output, weights=arguments.weights
        )
    for problem in report.problems:
        _say("warning", problem)
    if report.missing:
        _say("warning", f"{arguments.scales} has no entry for {listed(report.missing)}, left in floating point")
    if arguments.json:
        _print_json(dataclasses.asdict(report))
    else:
        types = ", ".join(f"{count} {name}" for name, count in Counter(report.applied.values()).most_common())
        print(
            f"Wrote {arguments.output}: {len(report.applied)} scales took effect ({types}), "
            f"{len(report.problems)} did not, {len(report.kept_float)} tensors are kept in floating point"
        )
    return _PARTLY_DONE if report.problems else _DONE


def _verify(arguments: argparse.Namespace) -> int:
    result = calibscope.verify(
        str(arguments.model),
        arguments.quantized,
        arguments.inputs,
        outputs=arguments.model_output,
        batch_size=arguments.batch_size,
    )
    if arguments.json:
        _print_json(dataclasses.asdict(result))
    else:
        rows = [("output", "relative RMS error", "max difference", "top-1 agreement")]
        for name, item in result.outputs.items():
            agreement = "-" if item.top1_agreement is None else f"{item.top1_agreement:.1%}"
            rows.append((name, f"{item.error:.4g}", f"{item.max_difference:.4g}", agreement))
        _print_table(rows + [("all", f"{result.error:.4g}", "", "")] * (len(result.outputs) > 1))
    if not result.error <= arguments.max_error:
        _say("error", f"the error of {arguments.quantized}, {result.error:.4g}, is over {arguments.max_error:g}")
        return _PARTLY_DONE
    return _DONE


def _sensitivity(arguments: argparse.Namespace) -> int:
    inputs = arguments.inputs
    if arguments.exclude_sample or arguments.max_samples is not None:
        from calibscope.onnx.inputs import files_among, some_samples

        if arguments.max_samples is not None and arguments.max_samples < 1:
            raise Error(f"--max-samples is {arguments.max_samples}, but must be at least 1")
        check_output(Path(arguments.output), Kind.TEXT, files_among(inputs))
        inputs = list(some_samples(inputs, arguments.exclude_sample or [], arguments.max_samples))
    errors = calibscope.sensitivity(
        str(arguments.model),
        arguments.scales,
        inputs,
        arguments.output,
        outputs=arguments.model_output,
        batch_size=arguments.batch_size,
    )
    worst = sorted(errors, key=errors.__getitem__, reverse=True)[:_MOST_HARMFUL_SHOWN]
    _print_table([("most harmful", "relative RMS error"), *((name, f"{errors[name]:.4g}") for name in worst)])
    print(f"Wrote {arguments.output}: {len(errors)} tensors")
    return _DONE


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m calibscope", description="From a float ONNX model to a verified one."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        result = commands.add_parser(name, help=summary, description=summary)
        result.set_defaults(run=run)
        result.add_argument("model", metavar="MODEL", help="the float ONNX model")
        return result

    capture = command("capture", _capture, "record the model's activations as a dump")
    apply = command("apply", _apply, "write the quantized model, and check that each scale took effect")
    verify = command("verify", _verify, "measure the quantized model's output error")
    sensitivity = command("sensitivity", _sensitivity, "measure the output error that each tensor causes alone")

    verify.add_argument("quantized", metavar="QUANTIZED", help="the quantized ONNX model")
    for item in (apply, sensitivity):
        item.add_argument("scales", metavar="SCALES", help="the JSON of calibscope-cli calibrate")
    for item in (capture, apply, sensitivity):
        item.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
    for item in (capture, verify, sensitivity):
        item.add_argument("inputs", nargs="+", metavar="INPUT", help="a .npy or .npz file, or a folder of them")
        item.add_argument("--batch-size", type=int, metavar="N", help="cut each file into batches along axis 0")
    for item in (verify, sensitivity):
        item.add_argument("--model-output", action="append", metavar="GLOB", help="compare only these outputs")
    for item in (apply, verify):
        item.add_argument("--json", action="store_true", help="print the result as JSON")
    capture.add_argument("--include", action="append", metavar="GLOB", help="record only these tensors")
    capture.add_argument("--exclude", action="append", metavar="GLOB", help="leave out these tensors")
    capture.add_argument("--compress", action="store_true", help="shuffle and gzip")
    apply.add_argument(
        "--weights",
        choices=["per-channel", "per-tensor", "float"],
        default="per-channel",
        help="int8 with a scale per channel (the default) or per tensor, or unquantized",
    )
    sensitivity.add_argument("--exclude-sample", action="append", type=int, metavar="N", help="as for calibrate")
    sensitivity.add_argument("--max-samples", type=int, metavar="N", help="use only the first N of the rest")
    verify.add_argument("--max-error", type=float, default=math.inf, metavar="E", help="exit with 3 above this")
    return parser


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            return int(arguments.run(arguments))
    except Error as error:
        _say("error", error)
        return _FAILED
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return _INTERRUPTED


if __name__ == "__main__":
    # A scheduler's SIGTERM then removes drafts, and says where an interrupted capture is.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
