"""Rounds the activations of a float model to any integer grid, and leaves its weights alone."""

import numpy as np
import onnx_ir as ir

from calibscope.io.scale_file import read_scales
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.inputs import Batch
from calibscope.onnx.placement_compute import PlacementCompute
from calibscope.onnx.switches import NONE_SELECTED, Switch, SwitchedSession
from calibscope.output_error import ErrorMeter

PARTS = ("step", "low", "high")


class Simulation:
    """The grids are inputs of the model, so one session serves every scale table of the placement `compute`."""

    def __init__(self, file, feeds):
        self._facts = Facts(load_float(file))
        placement, switches = PlacementCompute(self._facts), {}
        self._layout = placement.layout({name for name, role in placement.roles.items() if role != "table"})
        for name in self._layout.tensors:
            step, low, high = (ir.val(f"{name}/{part}", ir.DataType.FLOAT) for part in PARTS)
            self._facts.model.graph.inputs.extend([step, low, high])
            steps = [("Div", [step]), ("Round", []), ("Clip", [low, high]), ("Mul", [step])]
            switches[name] = Switch(0, steps)
        self._session = SwitchedSession(self._facts, self._layout, switches, ["output"])
        self._batches = [Batch("the held-out inputs", feed, []) for feed in feeds]
        unused = {f"{name}/{part}": np.ones((), np.float32) for name in switches for part in PARTS}
        self._expected = [self._session.run(batch, NONE_SELECTED, unused) for batch in self._batches]

    def error(self, scales):
        table, meter, grids = read_scales(scales), ErrorMeter(), {}
        for name in self._layout.tensors:
            step = table.grids[name].scale
            if (factors := table.recipe_of(name).smoothing) is not None:
                step = step * factors.reshape(-1, *[1] * self._facts.products_reading[name][0].trailing_axes)
            for part, values in zip(PARTS, (step, *table.grids[name].step_limits), strict=True):
                grids[f"{name}/{part}"] = np.asarray(values, np.float32)
        for batch, expected in zip(self._batches, self._expected, strict=True):
            meter.add(expected, self._session.run(batch, 0, grids))
        return meter.result().error
