"""Runs the float paths of an ONNX model again in PyTorch, to differentiate them."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from numpy.typing import NDArray
from torch import Tensor

from calibscope.errors import NoGradients
from calibscope.onnx.autograd import arithmetic, layers, moves, sampling
from calibscope.onnx.autograd.rules import require
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_paths import FloatPaths
from calibscope.onnx.layout import Layout
from calibscope.onnx.model import attributes_of, name_of
from calibscope.output_error import Arrays, ErrorMeter, OutputPower
from calibscope.torch.importance import Probes, differentiating

RULES = arithmetic.RULES | layers.RULES | moves.RULES | sampling.RULES

# Sound rules stay under a tenth of this, even through a hundred layers.
_MOST_DIFFERENCE = 1e-3
# A Where after these may discard a NaN, such as that of a row that is all masked. Its gradient is 0, not NaN.
_MAY_GIVE_NAN = {"Div", "Log", "LogSoftmax", "Pow", "Softmax", "Sqrt"}


def _operator(node: ir.Node) -> str:
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def _tensor(values: NDArray[Any]) -> Tensor:
    with warnings.catch_warnings():
        # It warns that weights are read-only, and no rule writes.
        warnings.simplefilter("ignore")
        return torch.from_numpy(np.asarray(values))


def _without_nan_gradient(tensor: Tensor | None) -> Tensor | None:
    if tensor is not None and tensor.requires_grad:
        tensor = tensor.view_as(tensor)
        tensor.register_hook(lambda gradient: gradient.nan_to_num_(0, torch.inf, -torch.inf))
    return tensor


class Replay:
    def __init__(self, facts: Facts, layout: Layout, paths: FloatPaths, outputs: list[str]) -> None:
        lacking = sorted(set(map(_operator, paths.nodes)) - RULES.keys())
        require(not lacking, " or ".join(lacking))
        self._facts, self._layout, self._paths, self._outputs = facts, layout, paths, outputs
        self._sources = set(paths.sources)
        made = {value for node in paths.nodes for value in node.outputs} & paths.values
        read = [value for node in paths.nodes for value in node.inputs if value is not None]
        self._readings = Counter(map(name_of, read))
        self._given = {name_of(value): value for value in read if value not in made}
        self.needs = [name for name, value in self._given.items() if not facts.constants.has(value)]
        """Besides the sources and outputs, the tensors whose values it takes from ONNX Runtime."""
        self._made = set(map(name_of, made))

    def _computed(self, node: ir.Node, inputs: list[Tensor | None]) -> dict[str, Tensor]:
        if node.op_type in _MAY_GIVE_NAN:
            inputs = list(map(_without_nan_gradient, inputs))
        while inputs[-1] is None:
            inputs.pop()
        attributes, names = (
            {"num_outputs": len(node.outputs)} | attributes_of(node),
            list(map(name_of, node.outputs)),
        )
        if node.op_type == "RoiAlign" and self._facts.model.opset >= 16:
            attributes.setdefault("coordinate_transformation_mode", "half_pixel")
        try:
            results = RULES[_operator(node)](attributes, *inputs)
        except NoGradients as error:
            raise NoGradients(f"{error} in {node.op_type}") from None
        except (IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise NoGradients(f"the rule for {node.op_type} fails at '{names[0]}' ({error})") from None
        computed = dict(zip(names, [results] if isinstance(results, Tensor) else results, strict=False))
        require(self._made.intersection(names) <= computed.keys(), f"the further outputs of {node.op_type}")
        return {name: tensor for name, tensor in computed.items() if name in self._made}

    @staticmethod
    def _check(name: str, found: Tensor, expected: NDArray[Any]) -> None:
        values, meter = found.detach().numpy(), ErrorMeter()
        if values.shape == expected.shape and expected.size:
            meter.add({name: np.nan_to_num(expected).ravel()}, {name: np.nan_to_num(values).ravel()})
        if values.shape != expected.shape or (expected.size and not meter.result().error <= _MOST_DIFFERENCE):
            raise NoGradients(f"PyTorch and ONNX Runtime disagree on '{name}'")

    def forward(self, runtime: Arrays, probes: Probes) -> dict[str, Tensor]:
        plain: dict[str, Tensor] = {}
        probed: dict[str, Tensor] = {}
        readings, readers = self._readings + Counter(self._outputs), self._layout.readers

        def keep(name: str, tensor: Tensor) -> None:
            plain[name] = tensor
            if name in self._sources:
                probed[name] = probes.attach(name, tensor)

        def read(name: str, reader: ir.Node | None) -> Tensor:
            if name not in plain:
                constant = self._facts.constants.get(self._given.get(name))
                keep(name, _tensor(runtime[name] if constant is None else constant))
            is_rounded = name in probed and (name not in readers or reader in readers[name])
            tensor = probed[name] if is_rounded else plain[name]
            readings[name] -= 1
            if not readings[name]:
                del plain[name]
                probed.pop(name, None)
            return tensor

        for node in self._paths.nodes:
            inputs = [read(name, node) if name else None for name in map(name_of, node.inputs)]
            for name, tensor in self._computed(node, inputs).items():
                if name in runtime:
                    self._check(name, tensor, runtime[name])
                keep(name, tensor)
        return {name: read(name, None) for name in self._outputs}

    def importance(self, runtime: Arrays, power: OutputPower) -> dict[str, NDArray[np.int16]]:
        """Of one batch. `runtime` has the values of `needs`."""
        probes = Probes()
        with differentiating():
            outputs = self.forward(runtime, probes)
        return probes.importance(outputs, power)
