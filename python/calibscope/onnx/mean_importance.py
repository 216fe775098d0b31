"""Measures one importance for all values of a tensor, where gradients cannot be had."""

import math
from collections import defaultdict
from contextlib import suppress

import numpy as np
import onnx_ir as ir

from calibscope.errors import Error
from calibscope.onnx.facts import Facts
from calibscope.onnx.inputs import Batch
from calibscope.onnx.layout import Layout
from calibscope.onnx.session import Session
from calibscope.onnx.switches import NONE_SELECTED, Switch, SwitchedSession
from calibscope.output_error import ErrorMeter
from calibscope.progress import ProgressCallback, counting

# It costs a run for each tensor and batch.
_ENOUGH_SAMPLES = 8
# From zero to the peak: enough for the error to grow with the step, and no whole number, which pixels would hit.
_STEPS = 511.7
_STEP = "calibscope/step"


class MeanImportance:
    def __init__(self, names: list[str]) -> None:
        self._names, self._samples = names, 0
        self._batches: list[Batch] = []
        self._noise: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)

    def add(self, batch: Batch) -> None:
        if self._samples < _ENOUGH_SAMPLES:
            self._batches.append(batch)
            self._samples += len(batch.samples) or 1

    def _steps_for(self, batch: Batch, session: Session) -> dict[str, np.float32]:
        computed = [name for name in self._names if name not in batch.feed]
        tensors, steps = batch.feed | session.run(computed, batch.feed, batch.label), {}
        for name in self._names:
            values = tensors[name][np.isfinite(tensors[name])]
            step = steps[name] = np.float32(np.abs(values).max(initial=0) / _STEPS) or np.float32(1)
            self._noise[name] += float(np.square(np.rint(values / step) * step - values, dtype=np.float64).sum())
            self._counts[name] += values.size
        return steps

    def measure(
        self, plain: Session, facts: Facts, layout: Layout, outputs: list[str], on_progress: ProgressCallback
    ) -> dict[str, float]:
        """Changes the model. A tensor is left out if rounding it changes an output's shape, or gives NaN."""
        trials = [(batch, self._steps_for(batch, plain)) for batch in self._batches]
        step = ir.val(_STEP, ir.DataType.FLOAT, [])
        facts.model.graph.inputs.append(step)
        steps = [("Div", [step]), ("Round", []), ("Mul", [step])]
        switches = {name: Switch(number, steps) for number, name in enumerate(self._names)}
        session, meters = (
            SwitchedSession(facts, layout, switches, outputs),
            defaultdict[str, ErrorMeter](ErrorMeter),
        )
        changed_shape = set()
        with counting("importance", len(trials) * len(switches), on_progress) as advance:
            for batch, sizes in trials:
                expected = session.run(batch, NONE_SELECTED, {_STEP: np.ones((), np.float32)})
                for name, switch in switches.items():
                    try:
                        meters[name].add(
                            expected, session.run(batch, switch.number, {_STEP: np.array(sizes[name])})
                        )
                    except Error:
                        changed_shape.add(name)
                    advance()
        found = {}
        for name in (name for name in self._names if name not in changed_shape):
            with suppress(Error):
                error = meters[name].result().error
                found[name] = error**2 * self._counts[name] / (self._noise[name] or math.inf)
        return {name: value for name, value in found.items() if math.isfinite(value)}
