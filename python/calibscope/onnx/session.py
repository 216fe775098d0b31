"""Runs an ONNX model in ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from calibscope.errors import explained
from calibscope.onnx.model import Model, without_weights
from calibscope.output_error import Arrays

PROVIDERS = ["CPUExecutionProvider"]


def session_options(*, optimize: bool = True) -> Any:
    """The defaults, but with as many threads as OMP_NUM_THREADS says, if it is set."""
    options = onnxruntime.SessionOptions()
    # Errors come as exceptions.
    options.log_severity_level = 4
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


class Session:
    """Runs a file as its user would, or a model in memory with any of its tensors as further outputs."""

    def __init__(self, model: Model | Path, exposed: Sequence[str] = (), *, optimize: bool = True) -> None:
        self._path = model if isinstance(model, Path) else model.path
        options = session_options(optimize=optimize)
        # Its idle threads would spin on the cores that PyTorch, NumPy or another session needs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        with explained(f"ONNX Runtime cannot load {self._path}"):
            source = str(model) if isinstance(model, Path) else self._serialized(model, exposed, options)
            self._session = onnxruntime.InferenceSession(source, options, PROVIDERS)

    @classmethod
    def as_saved(cls, model: Model, *, optimize: bool = True) -> "Session":
        return cls(model.path if model.loads_by_path else model, optimize=optimize)

    def _serialized(self, model: Model, exposed: Sequence[str], options: Any) -> bytes:
        proto, weights = without_weights(model.content)
        present = {item.name for item in proto.graph.output}
        proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in exposed if name not in present)
        # The session may go on reading these.
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(tensor.numpy()))
            for name, tensor in weights.items()
        }
        if self._weights:
            options.add_external_initializers(list(self._weights), list(self._weights.values()))
        return bytes(proto.SerializeToString())

    def output_types(self) -> dict[str, tuple[str, list[int | str | None]]]:
        """Such as ("tensor(float)", ["batch", 3]). The shape is empty if its rank is unknown."""
        return {item.name: (item.type, item.shape) for item in self._session.get_outputs()}

    def run(self, names: Sequence[str], feed: Arrays, batch: str) -> dict[str, NDArray[Any]]:
        with explained(f"{self._path} fails on {batch}"):
            return dict(zip(names, self._session.run(list(names), dict(feed)), strict=True)) if names else {}
