"""A call of a module, and a place in it where a tensor can be recorded or rounded."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import torch
from torch import nn

from calibscope.torch.containers import tensors_in

INPUT_SUFFIX = ":input"


@dataclass(eq=False)
class Call:
    name: str
    module: nn.Module
    arguments: dict[int | str, Any]
    """By position or keyword."""
    parent: "Call | None"
    """None for the call that starts a pass."""

    def chain(self) -> Iterator["Call"]:
        """This call, and then those that it lies within."""
        call: Call | None = self
        while call is not None:
            yield call
            call = call.parent

    @cached_property
    def _positional_names(self) -> list[str]:
        with suppress(TypeError, ValueError):
            parameters = inspect.signature(self.module.forward).parameters.values()
            return [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
        return []

    def parameter(self, key: int | str) -> str:
        return (
            self._positional_names[key] if isinstance(key, int) and key < len(self._positional_names) else str(key)
        )

    @property
    def named(self) -> dict[str, Any]:
        return {self.parameter(key): value for key, value in self.arguments.items()}

    @property
    def entry(self) -> torch.Tensor | None:
        """The tokens, or else the first argument with several axes."""
        candidates = [self.arguments.get("input_ids"), self.arguments.get("inputs_embeds"), self.arguments]
        return next((item for _, item in tensors_in(candidates) if item.ndim > 1 and not item.is_nested), None)


class Point(Enum):
    MODEL_INPUT = auto()
    INPUT = auto()
    OUTPUT = auto()
    CACHE = auto()
    """Keys or values on their way into the cache."""
    RETURNED_CACHE = auto()
    """Keys or values that attention has already used, and returns as a tuple."""


@dataclass(frozen=True)
class Site:
    name: str
    """Of the layer: the module's name, "#2" for its second call, then ":input", or "[key]" for one of several."""
    point: Point
    call: Call
    suffix: str = ""
    """Where the tensor lies in the arguments or the result."""
    parameter: str = ""
    """Of the model, for its inputs."""

    @property
    def is_cache(self) -> bool:
        return self.point in (Point.CACHE, Point.RETURNED_CACHE)
