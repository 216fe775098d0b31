"""Lets one session round any one tensor: each gets an If, which an extra input switches on by its number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike

from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.inputs import Batch
from calibscope.onnx.layout import Layout
from calibscope.onnx.model import name_of
from calibscope.onnx.session import Session
from calibscope.output_error import Arrays

Steps = Sequence[tuple[str, Sequence[ArrayLike | ir.Value]]]
"""Each is an operator and its further inputs."""

NONE_SELECTED = -1
_SELECTOR = "calibscope/selected"


@dataclass(frozen=True)
class Switch:
    number: int
    steps: Steps


def _branch(build: Builder, value: ir.Value, steps: Steps) -> ir.Graph:
    nodes, name = [], name_of(value)
    for op_type, operands in steps:
        further = [
            item if isinstance(item, ir.Value) else build.constant(np.asarray(item, np.float32), f"{name}/operand")
            for item in operands
        ]
        output = ir.val(build.unique(f"{name}/{op_type}"), ir.DataType.FLOAT)
        nodes.append(ir.node(op_type, [value, *further], outputs=[output]))
        value = output
    return ir.Graph([], [value], nodes=nodes, name=name_of(value))


class SwitchedSession:
    """Changes the model in place."""

    def __init__(
        self, facts: Facts, layout: Layout, switches: Mapping[str, Switch], outputs: Sequence[str]
    ) -> None:
        build, graph, self._fetched = Builder(facts.model), facts.model.graph, {name: name for name in outputs}
        selector = ir.val(_SELECTOR, ir.DataType.INT64, [])
        graph.inputs.append(selector)
        for name, switch in switches.items():
            value, readers = facts.tensors[name], layout.readers.get(name)
            uses, number = list(value.uses()), build.constant(np.int64(switch.number), f"{name}/number")
            result = build.node(
                "If",
                [build.node("Equal", [selector, number], f"{name}/on")],
                f"{name}/result",
                then_branch=_branch(build, value, switch.steps),
                else_branch=_branch(build, value, [("Identity", [])]),
            )
            for node, index in uses:
                if readers is None or node in readers:
                    node.replace_input_with(index, result)
            if readers is None and name in self._fetched:
                self._fetched[name] = name_of(result)
        graph.sort()
        self._session = Session(facts.model, list(self._fetched.values()))

    def run(self, batch: Batch, number: int, more: Arrays | None = None) -> Arrays:
        feed = {**batch.feed, **(more or {}), _SELECTOR: np.array(number, np.int64)}
        results = self._session.run(list(self._fetched.values()), feed, batch.label)
        return dict(zip(self._fetched, results.values(), strict=True))
