"""Finds and exchanges the tensors within a model's arguments and results."""

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import torch

from calibscope.errors import Error, listed
from calibscope.name_filter import Patterns, matches


def tensors_in(value: object, suffix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield suffix, value
    elif isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors_in(item, f"{suffix}[{key}]")


def with_tensors(value: Any, new: Mapping[str, torch.Tensor], suffix: str = "") -> Any:
    """The value with the tensors at these suffixes exchanged. Its containers keep their types."""
    if isinstance(value, torch.Tensor):
        return new.get(suffix, value)
    if not any(key.startswith(f"{suffix}[") for key in new):
        return value
    if isinstance(value, Mapping):
        result = copy.copy(value) if isinstance(value, MutableMapping) else dict(value)
        for key, item in value.items():
            result[key] = with_tensors(item, new, f"{suffix}[{key}]")
        return result
    items = [with_tensors(item, new, f"{suffix}[{index}]") for index, item in enumerate(value)]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def float_outputs(result: object, patterns: Patterns | None) -> dict[str, torch.Tensor]:
    outputs = {f"output{suffix}": item for suffix, item in tensors_in(result) if item.is_floating_point()}
    if patterns is None:
        # A cache that comes as tuples would outnumber the logits.
        chosen = {name: item for name, item in outputs.items() if not name.startswith("output[past_key_values]")}
    else:
        chosen = {name: item for name, item in outputs.items() if matches(name, patterns)}
    if not chosen:
        wanted = "to compare" if patterns is None else f"matches {patterns!r}"
        raise Error(f"no floating-point output {wanted}; the model gives {listed(outputs) or 'none'}")
    return chosen
