"""Recognises the experts of a mixture, whose rows a router has picked and ordered."""

from collections.abc import Mapping

import torch
from torch import nn

from calibscope.torch.calls import Call


def holds_experts(name: str) -> bool:
    last = name.rpartition(".")[2].lower()
    return last.endswith("experts") and "shared" not in last


def _gets_new_rows(call: Call) -> bool:
    """An expert that gets the very input of its block gets all rows, in their order."""
    entry, outer = call.entry, call.parent.entry if call.parent else None
    if entry is None or entry.ndim != 2 or not entry.is_floating_point():
        return False
    if outer is None or entry.layout != torch.strided or outer.layout != torch.strided:
        return True
    return bool(entry.data_ptr() != outer.data_ptr() or entry.numel() != outer.numel())


class Routing:
    def __init__(self, modules: Mapping[str, nn.Module]) -> None:
        holders = {name: name.rpartition(".")[0] for name in modules}
        self._experts = {name for name, holder in holders.items() if holds_experts(holder)}
        lists = nn.ModuleList | nn.ModuleDict
        self._listed = {name for name, holder in holders.items() if isinstance(modules.get(holder), lists)}

    def is_routed(self, call: Call) -> bool:
        """By its name, or as one of a list that gets rows from a block that gets sequences."""
        for item in call.chain():
            if item.name in self._experts and _gets_new_rows(item):
                return True
            block = item.parent
            if item.name in self._listed and block and block.parent and _gets_new_rows(item):
                entry = block.entry
                if entry is not None and entry.ndim == 3 and entry.is_floating_point():
                    return True
        return False

    def may_be_routed(self, call: Call) -> bool:
        return any(item.name in self._listed and _gets_new_rows(item) for item in call.chain())
