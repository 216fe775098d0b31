"""Memory holds the activations of a whole batch, so a large one is cut if that changes no result."""

from typing import Any

import numpy as np

from calibscope.errors import Error
from calibscope.onnx.input_files import Inputs
from calibscope.onnx.inputs import Batch, Batches
from calibscope.onnx.model import Model, fixed_extents
from calibscope.onnx.session import Session
from calibscope.output_error import ErrorMeter

_BATCH_SIZE = 8


def _rows_are_independent(model: Model, batch: Batch) -> bool:
    """Axis 0 may instead be time, or the nodes of a graph."""
    session, names = Session.as_saved(model), model.float_outputs(None)

    def run(rows: slice) -> dict[str, Any]:
        feed = {name: values[rows] if values.ndim else values for name, values in batch.feed.items()}
        return session.run(names, feed, batch.label)

    together, halves, meter = run(slice(0, 4)), [run(slice(0, 2)), run(slice(2, 4))], ErrorMeter()
    meter.add(together, {name: np.concatenate([np.atleast_1d(half[name]) for half in halves]) for name in names})
    return meter.result().error < (1e-4 if all(item.dtype != np.float16 for item in together.values()) else 3e-3)


def default_batch_size(model: Model, inputs: Inputs, size: int = _BATCH_SIZE) -> int | None:
    if any(any(fixed_extents(value)[:1]) for value in model.inputs):
        return None
    large = next((batch for batch in Batches(inputs, model, None) if len(batch.samples) > max(size, 2)), None)
    try:
        return size if large and _rows_are_independent(model, large) else None
    except Error:
        return None
