"""The part of a graph through which a small change of some tensors reaches its outputs."""

from collections.abc import Collection, Iterator

import onnx_ir as ir

from calibscope.onnx.model import Model, operator_of

# Their results do not follow a small change of their inputs.
_STEPS = {"Ceil", "EyeLike", "Floor", "Hardmax", "RandomNormalLike", "RandomUniformLike", "Round", "Sign"}


def _all_inputs(node: ir.Node) -> Iterator[ir.Value]:
    """With those that its subgraphs read."""
    graphs = [item.as_graph() for item in node.attributes.values() if item.type == ir.AttributeType.GRAPH]
    for reader in (node, *(inner for graph in graphs for inner in graph.all_nodes())):
        yield from (value for value in reader.inputs if value is not None)


def _is_continuous(value: ir.Value) -> bool:
    return (
        value.dtype is not None and value.dtype.is_floating_point() and operator_of(value.producer()) not in _STEPS
    )


class FloatPaths:
    """Shapes, indices and masks are not on these paths, so no rule is needed for what computes them."""

    def __init__(self, model: Model, sources: Collection[str], outputs: Collection[str]) -> None:
        tensors = model.tensors()
        follows = {tensors[name] for name in sources}
        for node in model.graph:
            if not follows.isdisjoint(_all_inputs(node)):
                follows.update(filter(_is_continuous, node.outputs))
        self.values = follows & {tensors.get(name) for name in outputs}
        self.nodes: list[ir.Node] = []
        for node in reversed(model.graph):
            is_needed = any(value in self.values and _is_continuous(value) for value in node.outputs)
            if is_needed and (changing := follows.intersection(_all_inputs(node))):
                self.nodes.append(node)
                self.values |= changing
        self.nodes.reverse()
        self.sources = [name for name in sources if tensors[name] in self.values]
        """Those that reach an output."""
