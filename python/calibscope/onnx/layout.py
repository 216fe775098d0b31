"""Which tensors of a model get quantized, and whose scale each one takes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

import onnx_ir as ir

from calibscope.onnx.facts import Facts
from calibscope.onnx.model import name_of


@dataclass(frozen=True)
class Layout:
    tensors: list[str]
    """In execution order."""
    scale_from: dict[str, str]
    fused_into: dict[str, str] = field(default_factory=dict)
    from_weights: dict[str, ir.Value] = field(default_factory=dict)
    """Rows of a weight, such as embeddings, that keep its scale. They are not among `tensors`."""
    readers: dict[str, set[ir.Node]] = field(default_factory=dict)
    """For the tensors that only some nodes read rounded: those nodes."""

    def owner(self, name: str) -> str:
        return self.scale_from.get(name) or self.fused_into.get(name) or name


def resolved_ties(providers: Mapping[str, str], kept: Set[str]) -> dict[str, str]:
    """From the tensor that passes a scale on, to the first of such a chain. A float tensor breaks the chain."""
    owners: dict[str, str] = {}
    for name, provider in providers.items():
        if name in kept and provider in kept:
            owners[name] = owners.get(provider, provider)
    return owners


def fusions(facts: Facts, kept: Set[str], scale_from: Mapping[str, str]) -> dict[str, str]:
    """From the input of a Relu or Clip that has no other use, to the output whose scale serves it too."""
    fused_into: dict[str, str] = {}
    for name, value in facts.tensors.items():
        if name in kept and name not in scale_from and value.producer() is not None:
            end = name
            for later in facts.activation_functions_after(value):
                if name_of(later) not in kept:
                    break
                end = name_of(later)
            if end != name:
                fused_into[name] = end
    return fused_into
