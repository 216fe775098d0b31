"""The child process that runs a plugin file for calibscope. Each request and each answer is a line of JSON.

The other end is core/methods/plugins/protocol.cpp. This module is internal.
"""

import contextlib
import inspect
import json
import math
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from calibscope.methods import Calibrator, Histogram, Layer, Range, Scales, Scheme, Statistics, registered

Message = dict[str, Any]


def _parameters(cls: type[Calibrator]) -> dict[str, inspect.Parameter]:
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {name: item for name, item in inspect.signature(cls).parameters.items() if item.kind in named}


def _default_text(default: object) -> str:
    if default is inspect.Parameter.empty or default is None:
        return ""
    return str(default).lower() if isinstance(default, bool) else str(default)


def _argument(text: str, parameter: inspect.Parameter) -> object:
    if parameter.annotation in (str, "str") or isinstance(parameter.default, str):
        return text
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(text)
    return {"true": True, "false": False}.get(text, text)


def _load(file: Path) -> Message:
    sys.path.insert(0, str(file.parent))
    runpy.run_path(str(file), run_name="calibscope_plugin")
    if not registered:
        return {"error": 'It has no class decorated with @calibscope.method("name")'}
    return {
        "methods": [
            {
                "name": name,
                "description": (cls.__doc__ or "").strip().partition("\n")[0],
                "options": [
                    {"name": option, "default": _default_text(item.default)}
                    for option, item in _parameters(cls).items()
                ],
            }
            for name, cls in registered.items()
        ]
    }


def _layer(fields: Message) -> Layer:
    return Layer(
        name=fields["name"],
        op_type=fields["op_type"],
        shape=tuple(extent or None for extent in fields["shape"]),
        histogram=Histogram(**fields["histogram"]),
        statistics=Statistics(**fields["statistics"]),
        channel_axis=fields["channel_axis"],
        channel_ranges=[Range(*ends) for ends in fields["channel_ranges"]],
    )


def _numbers(value: Any) -> list[float]:
    """A number, a sequence or an array, as finite floats."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | None):
        raise TypeError(f"the answer holds {value!r} where a number belongs")
    numbers = [float(item) for item in (value if isinstance(value, Iterable) else [value])]
    if not all(map(math.isfinite, numbers)):
        raise ValueError("the answer holds NaN or infinity")
    return numbers


def _encode(answer: object) -> Message:
    if isinstance(answer, Scales):
        scales, zero_points = _numbers(answer.scales), _numbers(answer.zero_points)
        return {
            "scales": scales,
            "zero_points": zero_points * len(scales) if len(zero_points) == 1 else zero_points,
            "bits": None if answer.bits is None else _numbers(answer.bits)[0],
            "axis": None if answer.axis is None else _numbers(answer.axis)[0],
        }
    if isinstance(answer, tuple | list) and len(answer) == 2:
        return {"range": _numbers(answer)}
    raise TypeError(f"calibrate returned {type(answer).__name__}, not a Range or Scales")


def _answer(request: Message) -> Message:
    cls = registered[request["method"]]
    parameters = _parameters(cls)
    calibrator = cls(**{name: _argument(text, parameters[name]) for name, text in request["options"].items()})
    return _encode(calibrator.calibrate(_layer(request["layer"]), Scheme(**request["scheme"])))


def _attempt(step: Callable[[Any], Message], argument: object, file: Path) -> Message:
    try:
        return step(argument)
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        where = f" ({file.name}, line {lines[-1]})" if lines else ""
        text = f"{type(error).__name__}: {error}"[:500] + where
        return {"error": text.encode(errors="backslashreplace").decode()}


def serve(path: str) -> None:
    # Keep the protocol's streams to ourselves: the plugin prints to standard error, and has no input.
    with (
        os.fdopen(os.dup(0), encoding="utf-8") as requests,
        os.fdopen(os.dup(1), "w", encoding="utf-8") as answers,
    ):
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdout = sys.stderr
        file = Path(path)
        print(json.dumps(_attempt(_load, file, file)), file=answers, flush=True)
        for line in requests:
            print(json.dumps(_attempt(_answer, json.loads(line), file)), file=answers, flush=True)
