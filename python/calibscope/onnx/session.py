"""Runs an ONNX model in ONNX Runtime."""

import os
from collections.abc import Sequence
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from calibscope.errors import explained
from calibscope.onnx.model import Model
from calibscope.output_error import Arrays


class Session:
    """Runs a model on the CPU, with as many threads as OMP_NUM_THREADS says, or else one for each core."""

    def __init__(self, model: Model) -> None:
        self._path = model.path
        options = onnxruntime.SessionOptions()
        # Errors come as exceptions.
        options.log_severity_level = 4
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", model.folder)
        # Without VNNI, the faster 8-bit kernels of x86 overflow, and the result would depend on the processor.
        options.add_session_config_entry("session.x64quantprecision", "1")
        with explained(f"ONNX Runtime cannot load {model.path}"):
            content = model.proto.SerializeToString()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def run(self, names: Sequence[str], feed: Arrays, batch: str) -> dict[str, NDArray[Any]]:
        with explained(f"{self._path} fails on {batch}"):
            return dict(zip(names, self._session.run(list(names), dict(feed)), strict=True)) if names else {}
