"""Serves one request of the window, and needs only the standard library until it has one.

The request is a line of JSON on standard input. Each answer is a line with one key: first "ready" or "missing",
then any number of "progress" and "warning", and last "result" or "error".
"""

import faulthandler
import importlib
import json
import os
import re
import select
import signal
import sys
import threading
import warnings
from typing import Any

from calibscope.errors import Error

REQUIREMENTS = {
    "numpy": "numpy>=1.22",
    "h5py": "h5py>=3.7",
    "onnx": "onnx>=1.19",
    "onnx_ir": "onnx-ir>=1.0",
    "onnxruntime": "onnxruntime>=1.24",
    "PIL": "pillow>=9.4",
}
"""By module, as pyproject.toml has them."""


def _release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:2]]


def _is_met(module: str, requirement: str) -> bool:
    try:
        version = importlib.import_module(module).__version__
    except (ImportError, AttributeError) as error:
        print(error, file=sys.stderr)
        return False
    return _release(version) >= _release(requirement.partition(">=")[2])


def _watch(answered: threading.Event, patience: float) -> None:
    """Ends the process with the window, which keeps standard input open for as long as it lives.

    The window reports a silence as long as `patience`, and by then the log shows where the work stands.
    """
    while not select.select([0], [], [], 0.4 * patience)[0] or os.read(0, 1024):
        if not answered.is_set():
            faulthandler.dump_traceback()
        answered.clear()
    os.kill(os.getpid(), signal.SIGKILL)


def serve() -> None:
    # Whatever a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    faulthandler.enable()
    request = json.loads(sys.stdin.buffer.readline())
    answered = threading.Event()
    threading.Thread(target=_watch, args=(answered, request["patience"]), daemon=True).start()

    def answer(key: str, value: Any) -> None:
        print(json.dumps({key: value}), file=answers, flush=True)
        answered.set()

    if missing := [wanted for module, wanted in REQUIREMENTS.items() if not _is_met(module, wanted)]:
        answer("missing", missing)
        return
    answer("ready", True)

    from calibscope.window.requests import Request

    warnings.showwarning = lambda message, *_, **__: answer("warning", str(message))
    try:
        served = Request(request, lambda progress: answer("progress", vars(progress)))
        answer("result", served.serve())
    except Error as error:
        answer("error", str(error))
