"""ONNX Runtime's QDQ quantizer, held to a chosen set of activations. Only this module knows its insides."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from onnx import NodeProto, TensorProto
from onnxruntime.quantization import QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import CalibrationMethod, TensorsData
from onnxruntime.quantization.quant_utils import add_infer_metadata
from onnxruntime.quantization.registry import CreateQDQQuantizer, QDQRegistry, QLinearOpsRegistry

from calibscope.errors import Error, explained, listed
from calibscope.grid import Grid
from calibscope.io.scale_file import ScaleTable
from calibscope.onnx.masks import masked_tensors
from calibscope.onnx.model import Model, graphs_within
from calibscope.onnx.shape_values import shape_values

Weights = Literal["per-channel", "per-tensor", "float"]

_TYPES = {
    "int8": QuantType.QInt8,
    "uint8": QuantType.QUInt8,
    "int16": QuantType.QInt16,
    "uint16": QuantType.QUInt16,
}


@dataclass(frozen=True)
class Layout:
    """Which activations get quantized, and whose scale each one takes."""

    tensors: list[str]
    """In execution order. Rows of a weight, such as embeddings, are not among them: they keep its scale."""
    scale_from: dict[str, str]
    fused_into: dict[str, str]
    from_weights: set[str]
    masked: set[str]
    forced: list[str]
    """Those that the quantizer would pass over only because a tensor before them is float."""

    def owner(self, name: str) -> str:
        return self.scale_from.get(name) or self.fused_into.get(name) or name


class _Quantizer(QDQQuantizer):  # type: ignore[misc]
    def __init__(
        self,
        model: Model,
        wanted: Callable[[str], bool],
        forced: list[str],
        grids: Mapping[str, Grid],
        weights: Weights,
    ) -> None:
        self._wanted = wanted
        self._float_weights = weights == "float"
        self.masked = masked_tensors(model)
        self._shape_values = shape_values(model)
        self._weights = {tensor.name for tensor in model.graph.initializer}
        overrides = {
            name: [
                {
                    "quant_type": _TYPES[grid.type],
                    "scale": grid.scale,
                    "zero_point": grid.zero_point.astype(grid.type),
                }
            ]
            for name, grid in grids.items()
        }
        # Each tensor needs a range, which its override then replaces.
        unused_range = (np.float32(0), np.float32(1))
        unsigned = sum(grid.qmin == 0 for grid in grids.values()) * 2 > len(grids)
        add_infer_metadata(model.proto)
        super().__init__(
            model.proto,
            per_channel=weights == "per-channel",
            reduce_range=False,
            weight_qType=QuantType.QInt8,
            activation_qType=QuantType.QUInt8 if unsigned else QuantType.QInt8,
            tensors_range=TensorsData(CalibrationMethod.MinMax, dict.fromkeys(grids, unused_range)),
            nodes_to_quantize=[],
            nodes_to_exclude=[],
            op_types_to_quantize=[*QLinearOpsRegistry, *QDQRegistry],
            extra_options={
                "TensorQuantOverrides": overrides,
                # Otherwise it deletes each Relu and Clip, and trusts the grid to do their work.
                "QDQKeepRemovableActivations": True,
                "ActivationSymmetric": bool(grids) and all(g.qmin < 0 == g.zero_point for g in grids.values()),
            },
        )
        for name in forced:
            self.quantize_activation_tensor(name)

    def adjust_tensor_ranges(self) -> None:
        """The ranges are not used, and a float Softmax has none to adjust."""

    def should_quantize_node(self, node: NodeProto) -> bool:
        tensors = [name for name in (*node.input, *node.output) if name]
        # A node between float tensors keeps its float weights.
        return (
            bool(super().should_quantize_node(node))
            and self.masked.isdisjoint(tensors)
            and any(name not in self._weights and self._is_tensor_quantizable(name) for name in tensors)
        )

    def _is_tensor_quantizable(self, tensor_name: str) -> bool:
        if tensor_name in self._weights:
            allowed = not self._float_weights
        else:
            allowed = self._wanted(tensor_name) and tensor_name not in self._shape_values
        return allowed and bool(super()._is_tensor_quantizable(tensor_name))

    def quantize_output_same_as_input(self, output_name: str, input_name: str, node_name: str) -> None:
        # A float input has no scale to pass on, and the quantizer would wait for one forever.
        if self.is_tensor_quantized(input_name):
            super().quantize_output_same_as_input(output_name, input_name, node_name)
        else:
            self.quantize_activation_tensor(output_name)

    def quantize_bias_tensor(self, node_name: str, bias: str, data: str, weight: str, beta: float = 1.0) -> None:
        # The scale of a bias is the product of the other two.
        if self.is_tensor_quantized(data) and self.is_tensor_quantized(weight):
            super().quantize_bias_tensor(node_name, bias, data, weight, beta)


class _Surveyor(_Quantizer):
    """Marks tensors as the quantizer would, so that its rules need no copy here, but changes no node."""

    def quantize_bias_tensor(self, *arguments: Any, **options: Any) -> None:
        """A bias is no activation, and marking one can duplicate it."""

    def providers(self) -> dict[str, str | None]:
        for node in filter(self.should_quantize_node, self.model.nodes()):
            CreateQDQQuantizer(self, node).quantize()
        return {
            name: info.quant_para_provider.input_name if info.is_shared else None
            for name, info in self.tensors_to_quantize.items()
        }


@contextmanager
def _quantizing(model: Model) -> Iterator[None]:
    # The quantizer logs advice that does not apply here, on the root logger.
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with explained(f"ONNX Runtime cannot quantize {model.path}"):
            yield
    finally:
        logging.disable(before)


def _survey(model: Model, wanted: Callable[[str], bool], forced: list[str]) -> Layout:
    with _quantizing(model):
        surveyor = _Surveyor(model, wanted, forced, {}, "per-tensor")
        providers = surveyor.providers()

    weights = {tensor.name for tensor in model.graph.initializer}
    graph = model.graph
    owners: dict[str, str] = {}
    for name in [*(item.name for item in graph.input), *(name for node in graph.node for name in node.output)]:
        if name in providers:
            provider = providers[name] or name
            owners[name] = owners.get(provider, provider)

    uses = Counter(name for part in graphs_within(graph) for node in part.node for name in node.input)
    uses.update(item.name for item in (*graph.input, *graph.output))
    fused_into: dict[str, str] = {}
    for node in reversed(graph.node):
        if node.op_type in ("Relu", "Clip"):
            before, after = node.input[0], node.output[0]
            if uses[before] == 1 and owners.get(before) == before and after in owners:
                fused_into[before] = fused_into.get(after, after)

    from_weights = {name for name, owner in owners.items() if owner in weights}
    tensors = [name for name in owners if name not in from_weights]
    scale_from = {name: owners[name] for name in tensors if owners[name] != name}
    return Layout(tensors, scale_from, fused_into, from_weights, surveyor.masked, forced)


def survey(model: Model) -> Layout:
    """What quantizing would do if every activation had a scale."""
    return _survey(model, lambda _: True, [])


def narrowed(model: Model, full: Layout, names: Set[str]) -> Layout:
    """What it would do if only these had one."""
    layout = _survey(model, names.__contains__, [])
    lost = names - {*layout.tensors, *layout.from_weights}
    forced = [name for name in full.tensors if name in lost]
    return _survey(model, names.__contains__, forced) if forced else layout


def layout_for(model: Model, table: ScaleTable) -> tuple[Layout, Layout]:
    """The full layout, and the one that the table gives. Refuses what cannot be deployed."""
    grids = table.grids
    if names := [name for name, grid in grids.items() if not grid.per_tensor]:
        raise Error(
            f"{table.origin}: {listed(names)} have a scale per channel or block, which ONNX Runtime takes for "
            "weights only; calibrate without --axis and --block"
        )
    if names := [name for name, grid in grids.items() if grid.type not in _TYPES]:
        raise Error(
            f"{table.origin}: {listed(names)} have a type, such as {grids[names[0]].type}, that ONNX Runtime "
            f"cannot run on the CPU; calibrate with {', '.join(_TYPES)} or float"
        )
    full = survey(model)
    rows = full.from_weights - (table.layers.keys() - grids.keys())
    chosen = narrowed(model, full, grids.keys() | rows)
    if not chosen.tensors:
        raise Error(
            f"{table.origin} has no scale for any tensor that can be quantized in {model.path}. It names "
            f"{listed(table.layers, 3)}, and the model has {listed(full.tensors, 3) or 'none'}. Scales for an "
            "ONNX model must come from a capture of that very file"
        )
    types = {
        item.name: item.type.tensor_type
        for item in (*model.graph.input, *model.graph.value_info, *model.graph.output)
    }
    if names := [name for name in chosen.tensors if types[name].elem_type != TensorProto.FLOAT]:
        raise Error(f"{model.path}: {listed(names)} are float16, too coarse for these scales; export as float32")
    return full, chosen


def quantize(model: Model, layout: Layout, grids: Mapping[str, Grid], weights: Weights) -> None:
    """Inserts the QuantizeLinear and DequantizeLinear nodes into the model."""
    wanted = set(layout.tensors) | (set() if weights == "float" else layout.from_weights)
    # Its bias check reads a tensor's own entry, even where it will use that of another.
    used = {name: grids[layout.scale_from.get(name, name)] for name in layout.tensors}
    with _quantizing(model):
        quantizer = _Quantizer(model, wanted.__contains__, layout.forced, used, weights)
        model.proto = quantizer.quantize_model()
        quantizer.model.topological_sort()
